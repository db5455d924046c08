"""The report: one page, and each of its figures and tables as files for a paper."""

import re
from base64 import b64encode
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import jinja2

from analysis import figures
from analysis.figures import style
from analysis.report import prose
from analysis.report.tables import Table, latex
from analysis.statistics import accounting, breakdowns
from analysis.statistics.estimates import LEVEL
from analysis.statistics.results import Results


@dataclass(frozen=True)
class Section:
    """`image` is a PNG in base64. The tables of a section with an image start folded."""

    heading: str
    text: str
    tables: list[Table]
    name: str = ""
    image: str = ""
    wide: bool = False


def write_report(results: Results, folder: str | Path) -> Path:
    """Write everything into `folder`. Returns the path of report.html."""
    folder = Path(folder)
    # Read first, so that a faulty export leaves an earlier report as it was.
    articles = breakdowns.articles(results)
    style.make_folder(folder / "articles")
    _clear_earlier_report(folder)
    sections = [*_findings(results, folder), *_choices(results, folder), *_accounts(results)]
    by_article = [_article(results, answers, folder) for answers in articles]
    for section in (*sections, *by_article):
        for table in section.tables:
            table.save(folder)

    methods = prose.methods(results)
    (folder / "methods.txt").write_text(methods + "\n", encoding="utf-8")
    (folder / "methods.tex").write_text(latex(methods) + "\n", encoding="utf-8")
    source = files("analysis.report").joinpath("report.html.jinja").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = template.render(
        title=results.export.study["title"],
        mark=results.mark,
        people=results.trials["participant"].nunique(),
        trials=len(results.trials),
        verdict=prose.verdict(results),
        notes=prose.notes(results),
        sections=sections,
        articles=by_article,
        methods=methods,
        r_code=prose.r_code(results),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
    return folder / "report.html"


def _clear_earlier_report(folder: Path) -> None:
    """These files depend on the data, so a rehearsal's could otherwise stay on among a real study's."""
    if (folder / "report.html").exists():
        for figure in (*folder.glob("articles/*.png"), *folder.glob("choice_*.png")):
            if figure.with_suffix(".tex").exists():
                for suffix in (".png", ".pdf", ".csv", ".tex"):
                    figure.with_suffix(suffix).unlink(missing_ok=True)


def _findings(results: Results, folder: Path) -> list[Section]:
    mark, baseline = results.mark, results.baseline
    summary = Table(
        "summary", f"Each model's mean, with its {LEVEL:.0%} interval.", results.summary, mark, ("se", "df")
    )
    differences = Table(
        "differences",
        f"Each model minus {baseline}. The {LEVEL:.0%} intervals and p are Bonferroni-corrected within each measure.",
        results.differences,
        mark,
        ("baseline", "p_uncorrected", "se", "df"),
    )
    ratings = Table("ratings", "Trials that gave each answer.", breakdowns.ratings(results), mark)
    missed = Table("missed", "Accepted but unread sentences per complete trial.", breakdowns.missed(results), mark)
    style.save(figures.figure4(results), folder, "figure4")
    style.save(figures.differences(results), folder, "differences")
    return [
        _illustrated(
            "Each model",
            f"The paper's Figure 4 for this study. The intervals allow for the same people and articles recurring. "
            f"Up to {figures.MAX_POINTS} trials a model are drawn, ratings with a little jitter. To compare two "
            "models, use the differences below: overlapping intervals can hide a real one.",
            figures.figure4(results, wide=True),
            folder / "figure4_wide",
            summary,
        ),
        _illustrated(
            "Differences",
            f"Each model minus {baseline}. A filled point's interval leaves out zero. The primary measure is "
            f"{results.primary.label.lower()}; treat what the others show as a lead for another study.",
            figures.differences(results, wide=True),
            folder / "differences_wide",
            differences,
        ),
        _illustrated(
            "Ratings",
            " ".join(f"{measure.label}: {measure.question}." for measure in results.measures if measure.question),
            figures.ratings(results),
            folder / "ratings",
            ratings,
        ),
        _illustrated(
            "Coverage and reading",
            "Reading more raises coverage by itself. A model that showed sentences blindly would lie on the "
            "diagonal; height above it is coverage gain.",
            figures.coverage_against_reading(results),
            folder / "coverage_against_reading",
        ),
        _illustrated(
            "Missed sentences",
            "Sentences that people accepted only when labelling: hidden by the model, or unreached because the "
            "reader had stopped.",
            figures.missed(results),
            folder / "missed",
            missed,
        ),
    ]


def _choices(results: Results, folder: Path) -> list[Section]:
    sections = []
    for answers in breakdowns.choices(results):
        name, rows = f"choice_{_file_name(answers.name)}", answers.summary.rename(columns={"model": "answer"})
        rows.insert(2, "people", rows["answer"].map(answers.people))
        caption = f"Each measure by the answer to “{answers.question}”, over all models. Exploratory."
        table = Table(name, caption, rows, results.mark, ("se", "df"))
        plot = figures.choice(results, answers)
        sections.append(_illustrated(f"By {answers.name}", caption, plot, folder / name, table))
    return sections


def _accounts(results: Results) -> list[Section]:
    primary = results.primary.label.lower()
    contents = {
        "flow": (accounting.flow, "From consent to analysis. One person can be in several rows."),
        "attrition": (
            accounting.attrition,
            f"Trials by arm; measured are those that count and have {primary}. Withdrawals are people who withdrew "
            "during a trial of that arm: their trials were erased and are in no other column.",
        ),
        "coverage_bounds": (
            accounting.coverage_bounds,
            "Plain means of coverage: as measured, and at worst and at best had the unfinished trials been finished.",
        ),
        "labelling": (
            accounting.labelling,
            "Unread sentences to label per trial; the share accepted and the median seconds a sentence, while "
            "labelling and while reading.",
        ),
    }
    flow, *by_arm = (Table(name, caption, make(results), results.mark) for name, (make, caption) in contents.items())
    burden = (
        "An arm that hides more leaves more to label. That may drive people away, or make them hurry and reject, "
        "which would flatter its coverage."
    )
    return [Section("Who counts", "", [flow]), Section("Drop-out by arm", burden, by_arm)]


def _article(results: Results, answers: breakdowns.ArticleAnswers, folder: Path) -> Section:
    name = f"articles/{_file_name(answers.name)}"
    caption = f"“{answers.title}”: how often each sentence was accepted, and how often each model hid it."
    table = Table(name, caption, answers.sentences.join(answers.hidden.add_prefix("hidden_")), results.mark)
    heading = answers.title + "".join(answers.name.partition(" ")[1:])
    return _illustrated(heading, "", figures.article(results, answers), folder / name, table)


def _illustrated(heading: str, text: str, plot: style.Plot, path: Path, *tables: Table) -> Section:
    image = b64encode(style.save(plot, path.parent, path.name)).decode()
    return Section(heading, text, list(tables), path.name, image, plot.get_figwidth() > style.COLUMN)


def _file_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_")
