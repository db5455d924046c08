"""The report: one page, and each of its figures and tables as files for a paper."""

import re
from base64 import b64encode
from importlib.resources import files
from pathlib import Path

import jinja2
from markupsafe import Markup

from analysis import prose
from analysis.prose.findings import findings
from analysis.report.drawing import draw_all
from analysis.report.sections import article_sections, sections
from analysis.report.tables import Table, latex
from analysis.statistics.results import Results
from surveys.outputs import output_folder
from surveys.release import RELEASE

PAGE = "report.html"


def write_report(results: Results, folder: str | Path) -> Path:
    """Write everything into `folder`, in place of an earlier report there. Returns the path of the page."""
    folder, main, articles = Path(folder), sections(results), article_sections(results)
    figures = {name: draw for section in (*main, *articles) for name, draw in section.figures.items()}
    output = output_folder(folder, "report", unlisted=_files_named_by_page, study=results.export.real_study)
    with output as staging:
        methods = prose.methods(results)
        written = {"methods.txt": f"{methods}\n".encode(), "methods.tex": f"{latex(methods)}\n".encode()}
        for section in (*main, *articles):
            for table in section.tables:
                written |= table.files()
        if results.has_labels:
            gains = results.trials[["trial", "personal_gain", "others_gain"]]
            written["personal_gain.csv"] = Table("personal_gain", "", gains, results.mark).csv()
        source = files("analysis.report").joinpath("report.html.jinja").read_text(encoding="utf-8")
        template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
        written |= draw_all(figures)
        written[PAGE] = template.render(
            results=results,
            findings=findings(results),
            notes=prose.notes(results),
            release=RELEASE,
            sections=main,
            articles=articles,
            image=lambda name: Markup(f"data:image/png;base64,{b64encode(written[f'{name}.png']).decode()}"),
            methods=methods,
            r_code=prose.r_code(results),
        ).encode()
        for name, content in written.items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_bytes(content)
    return folder / PAGE


def _files_named_by_page(folder: Path) -> list[str]:
    """The unedited files of a report that has no manifest, as release 0.1.0 wrote it.

    Its page names the tables, and was written last, so a file that is newer than the page has been edited.
    """
    page = folder / PAGE
    html = page.read_text("utf-8", "replace") if page.is_file() else ""
    suffix_by_table = dict(re.findall(r'class="file">([\w/-]+)\.(csv|txt), \.tex<', html))
    if "coverage_bounds" not in suffix_by_table:  # Every such report has this table.
        return []
    tables_without_figure = {"summary", "flow", "attrition", "coverage_bounds", "labelling", "methods"}
    figures_without_table = {"figure4", "figure4_wide", "differences_wide", "coverage_against_reading"}
    figures = figures_without_table | (suffix_by_table.keys() - tables_without_figure)
    names = [f"{table}.{suffix}" for table, first in suffix_by_table.items() for suffix in (first, "tex")]
    names += [f"{figure}.{suffix}" for figure in figures for suffix in ("png", "pdf")]
    written = page.stat().st_mtime
    return [PAGE, *(name for name in names if (folder / name).is_file() and (folder / name).stat().st_mtime <= written)]
