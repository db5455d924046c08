"""The report: one page, and each of its figures and tables as files for a paper."""

import re
from base64 import b64encode
from importlib.resources import files
from pathlib import Path

import jinja2
from markupsafe import Markup

from analysis import prose
from analysis.report.drawing import drawn
from analysis.report.sections import article_sections, sections
from analysis.report.tables import latex
from analysis.statistics.results import Results
from surveys.outputs import output_folder

PAGE = "report.html"


def write_report(results: Results, folder: str | Path) -> Path:
    """Write everything into `folder`, in place of an earlier report there. Returns the path of the page."""
    folder, main, articles = Path(folder), sections(results), article_sections(results)
    figures = {name: draw for section in (*main, *articles) for name, draw in section.figures.items()}
    output = output_folder(folder, "report", unlisted=_first_releases(folder), study=results.export.real_study)
    with output as aside, drawn(figures) as pictures:
        methods, verdict, notes = prose.methods(results), prose.verdict(results), prose.notes(results)
        written = {"methods.txt": f"{methods}\n".encode(), "methods.tex": f"{latex(methods)}\n".encode()}
        for section in (*main, *articles):
            for table in section.tables:
                written |= table.files()
        source = files("analysis.report").joinpath("report.html.jinja").read_text(encoding="utf-8")
        template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
        for picture in pictures:
            written |= picture
        written[PAGE] = template.render(
            results=results,
            verdict=verdict,
            notes=notes,
            sections=main,
            articles=articles,
            image=lambda name: Markup(f"data:image/png;base64,{b64encode(written[f'{name}.png']).decode()}"),
            methods=methods,
            r_code=prose.r_code(results),
        ).encode()
        for name, content in written.items():
            (aside / name).parent.mkdir(exist_ok=True)
            (aside / name).write_bytes(content)
    return folder / PAGE


def _first_releases(folder: Path) -> list[str]:
    """A report of the first release has no list of its files. Its page names them, and was written after them."""
    page = folder / PAGE
    text = page.read_text("utf-8", "replace") if page.is_file() else ""
    named = dict(re.findall(r'class="file">([\w/-]+)\.(csv|txt), \.tex<', text))
    if "coverage_bounds" not in named:
        return []
    figures = {"figure4", "figure4_wide", "differences_wide", "coverage_against_reading"}
    figures |= named.keys() - {"summary", "flow", "attrition", "coverage_bounds", "labelling", "methods"}
    names = [f"{stem}.{kind}" for stem, first in named.items() for kind in (first, "tex")]
    names += [f"{stem}.{kind}" for stem in figures for kind in ("png", "pdf")]
    written = page.stat().st_mtime
    return [PAGE, *(name for name in names if (folder / name).is_file() and (folder / name).stat().st_mtime <= written)]
