"""Running the checks of hare_core.checks on a study's own models and articles, for `hare check`.

Each model is checked in a worker process of its own, since it may hang or crash.
"""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from articles import Article
from articles.folder import features_path, read_features, read_texts
from hare_core import ModelName, Reading
from hare_core.checks import Finding, run_checks
from hare_core.errors import InputError
from surveys.study.design import Arm, Design
from surveys.study.file import read_study_file
from surveys.study.plugins import PinnedModel, loading_seconds, pin_as_it_is
from surveys.study.subprocesses import Crashed, Worker, report_progress

# The time after which the checks of a model end, if it has read a whole article, and about how many articles they use.
CHECK_SECONDS = 1.5
SAMPLE_ARTICLES = 12


def examine_models(folder: Path) -> tuple[list[str], list[str]]:
    """The problems and the notes found in the arms that have a plug-in or files of their own."""
    file = read_study_file(folder)
    arms = {i: arm for i, arm in enumerate(file.design.arms) if arm.files or ModelName.parse(arm.model).is_plugin}
    if not arms:
        return [], []
    by_length = sorted(_prepared_articles(folder, file.design), key=lambda article: len(article.sentences))
    if not by_length:
        return [], []
    # The shortest, the longest, and some in between, without repeats.
    step = 1 + len(by_length) // SAMPLE_ARTICLES
    sample = list(dict.fromkeys([by_length[0], by_length[-1], *by_length[::step]]))

    async def examine_all() -> list[list[Finding]]:
        return await asyncio.gather(*(_examine_arm(arm, folder, file.design, sample) for arm in arms.values()))

    problems, notes = [], []
    for (i, arm), findings in zip(arms.items(), asyncio.run(examine_all()), strict=True):
        for finding in findings:
            if finding.is_fault:
                problems.append(file.problem(("arms", file.place("arms", i), "model"), f"{arm.model} {finding.text}"))
            else:
                notes.append(f"the arm {arm.name} {finding.text}")
    return problems, notes


def _prepared_articles(folder: Path, design: Design) -> Iterator[Article]:
    """The articles that load. The others are skipped, so that one bad article does not hide a model's faults."""
    for text in read_texts(folder)[0]:
        if features := read_features(features_path(folder, text, design.encoder, design.language)):
            yield Article(text.id, text.path.stem, text.title, text.sentences, features)


async def _examine_arm(arm: Arm, folder: Path, design: Design, articles: list[Article]) -> list[Finding]:
    # A model that needs half of a long deadline when it runs alone will miss it when many people are reading.
    decision_limit = min(design.decision_seconds, max(5, design.decision_seconds / 2))
    loading_limit = loading_seconds(design.decision_seconds)
    worker = await Worker.start()
    timeout_message = f"was not imported and built within {loading_limit:g} s."
    try:
        model = pin_as_it_is(arm, folder)
        await worker.call(_load, model, articles[0], seconds=loading_limit)
        timeout_message = (
            f"gave no decision within {decision_limit:g} s, so its trials would be interrupted. If it hangs, mend it. "
            "If it loads something, do that at the top of its file. If it needs longer, raise decision_seconds."
        )
        return await worker.call(_run, model, articles, design.budget, seconds=decision_limit)
    except InputError:
        return []  # the same error is reported when the study is loaded
    except TimeoutError:
        return [Finding(timeout_message, is_fault=True)]
    except Crashed as error:
        return [Finding(f"crashed: {error}.", is_fault=True)]
    finally:
        await worker.close()


# From here on, the code runs in a worker.


def _load(model: PinnedModel, article: Article) -> None:
    """Import and build the model once, as the bot does before the first reader comes."""
    build = model.builder()
    with suppress(Exception, SystemExit):  # the checks will meet the same error, and report it
        Reading(build, article.document(), 0)


def _run(model: PinnedModel, articles: list[Article], budget: float | None) -> list[Finding]:
    documents = [article.document() for article in articles]
    findings = run_checks(model.builder(), documents, [budget], CHECK_SECONDS, on_progress=report_progress)
    if (known := model.known_labels()) and not any(map(known.of, documents)):
        findings.append(Finding("finds nobody's labels of this study's articles in its files.", is_fault=False))
    return findings
