"""The battery on a study's own models and articles, each model in a process of its own, since it may hang."""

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
from surveys.study.subprocesses import Crashed, Worker

SECONDS = 1.5
MOST_ARTICLES = 12


def examine_models(folder: Path) -> tuple[list[str], list[str]]:
    """The problems and the notes of the arms that have code or files of their own."""
    file = read_study_file(folder)
    arms = {i: arm for i, arm in enumerate(file.design.arms) if arm.files or ModelName.parse(arm.model).is_plugin}
    if not arms or not (prepared := sorted(_prepared(folder, file.design), key=lambda each: len(each.sentences))):
        return [], []
    # The shortest, the longest, and some in between.
    tried = list(dict.fromkeys([prepared[0], prepared[-1], *prepared[:: 1 + len(prepared) // MOST_ARTICLES]]))

    async def examine_all() -> list[list[Finding]]:
        return await asyncio.gather(*(_examine(arm, folder, file.design, tried) for arm in arms.values()))

    problems, notes = [], []
    for (i, arm), findings in zip(arms.items(), asyncio.run(examine_all()), strict=True):
        for finding in findings:
            if finding.is_fault:
                problems.append(file.problem(("arms", file.place("arms", i), "model"), f"{arm.model} {finding.text}"))
            else:
                notes.append(f"the arm {arm.name} {finding.text}")
    return problems, notes


def _prepared(folder: Path, design: Design) -> Iterator[Article]:
    """One article that does not load must not hide the models' faults."""
    for text in read_texts(folder)[0]:
        if features := read_features(features_path(folder, text, design.encoder, design.language)):
            yield Article(text.id, text.path.stem, text.title, text.sentences, features)


async def _examine(arm: Arm, folder: Path, design: Design, articles: list[Article]) -> list[Finding]:
    # What takes half of a long deadline alone will miss it in company.
    patience = min(design.decision_seconds, max(5, design.decision_seconds / 2))
    loading = loading_seconds(design.decision_seconds)
    worker, late = await Worker.start(), f"was not imported and built within {loading:g} s."
    try:
        model = pin_as_it_is(arm, folder)
        await asyncio.wait_for(worker.call(_load, model, articles[0]), loading)
        late = (
            f"gave no decision within {patience:g} s, so its trials would be interrupted. If it hangs, mend it. If it "
            "loads something, do that at the top of its file. If it needs longer, raise decision_seconds."
        )
        return await asyncio.wait_for(worker.call(_run, model, articles, design.budget), SECONDS + patience)
    except InputError:
        return []  # loading the study reports it
    except TimeoutError:
        return [Finding(late, is_fault=True)]
    except Crashed as error:
        return [Finding(f"crashed: {error}.", is_fault=True)]
    finally:
        await worker.close()


# From here on, the code runs in a worker.


def _load(model: PinnedModel, article: Article) -> None:
    """As the bot does before the first reader comes."""
    build = model.builder()
    with suppress(Exception, SystemExit):  # the battery will meet it again
        Reading(build, article.document(), 0)


def _run(model: PinnedModel, articles: list[Article], budget: float | None) -> list[Finding]:
    documents = [article.document() for article in articles]
    findings = run_checks(model.builder(), documents, [budget], SECONDS)
    if (known := model.known_labels()) and not any(map(known.of, documents)):
        findings.append(Finding("finds nobody's labels of this study's articles in its files.", is_fault=False))
    return findings
