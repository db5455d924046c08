"""Exports of real rehearsals, made once."""

import asyncio
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import analysis
from surveys.export.destination import export
from surveys.rehearsal import rehearse
from surveys.store.database import open_database
from surveys.study.folder import create_study
from surveys.study.version import load_study

HOSTILE = r"=1+1 <script>alert(1)</script> $\frac{$ 5% & \input{x}"
EDITED = """
title = '{hostile}'
articles_per_person = 3
practice_article = "{practice}"
arms = [{{name = "control"}}, {{name = "hide_next", parameters = {{n = {n}}}}}, {{name = "show_modulo"}}]
ratings = [
    {{name = "coherence"}},
    {{name = "trust", text = '{trust} {hostile}', low = "no", high = "yes", points = {points}}},
    {{name = "awake", text = "Choose 2", low = "no", high = "yes", expect = 2}},
]
choices = [{{name = "fluency", text = '{hostile}', options = ["None", "=$a_$ <b>", "Très bien"]}}]
"""
FULL = """
title = "Étude"
budget = 0.5
articles_per_person = 6
analysis = {primary_measure = "advantage", level = 0.95}
arms = [
    {name = "show_modulo"},
    {name = "show_all", model = "control"},
    {name = "swipe", model = "hide_next", feedback = "reject_only"},
    {name = "linger", model = "hide_next", feedback = "dwell"},
]
ratings = [
    {name = "enjoyment", text = "Fun?", low = "none", high = "lots", start = 0, points = 11},
    {name = "tired", text = "Tired?", low = "no", high = "yes", start = 0, points = 3, when = "end"},
]
choices = [
    {name = "fluency", text = "English?", options = ["None", "NA", "Très bien"]},
    {name = "again", text = "More?", options = ["None", "Some"], when = "article"},
]
comments = [{name = "exit", text = "Anything else?"}]
"""
TWINS = """
budget = 0.5
labelling = "all"
articles_per_person = 4
analysis = {primary_measure = "advantage"}
arms = [
    {name = "mine", model = "hide_next"},
    {name = "deaf", model = "hide_next", sham = true},
    {name = "other", model = "hide_next", parameters = {n = 1}},
    {name = "show_modulo"},
    {name = "control"},
]
"""
QUIZ = '[[quiz]]\narticle = "{}"\ntext = "Who ({})?"\noptions = ["a", "b", "c"]\ncorrect = "b"\n'
# Written by the first release: an export without its features, and the notebook.
FIRST_RELEASE = Path(__file__).with_name("first_release")


def scoring(measure, centres, usual, spread):
    """An edit of trials.csv that scatters a measure around each arm's centre."""

    def edit(trials):
        noise = np.random.default_rng(0).uniform(-spread, spread, len(trials))
        trials[measure] = trials["model"].map(centres).fillna(usual) + noise

    return edit


def rehearsed(folder, *rounds, pilot=True, articles=10, files=()):
    """Rehearse each (volunteers, study.toml or None) in turn, and return the export's folder.

    A new study keeps this many of the sample's articles, and gets `files`, a text for each name.
    """

    async def run():
        async with open_database(folder / "responses.db") as database:
            for seed, (volunteers, toml) in enumerate(rounds):
                if toml:
                    (study / "study.toml").write_text(toml, encoding="utf-8")
                await rehearse(database, load_study(study), study, volunteers, seed)
            await export(database, folder / "export", pilot)

    if not (study := folder / "study").exists():
        create_study(study, sample=True)
        for text in sorted((study / "texts").glob("*.txt"))[articles:]:
            text.unlink()
        for name, content in dict(files).items():
            (study / name).write_text(content, encoding="utf-8")
    asyncio.run(run())
    return folder / "export"


@pytest.fixture(scope="session")
def sample_export(tmp_path_factory):
    return rehearsed(tmp_path_factory.mktemp("sample"), (13, None))


@pytest.fixture(scope="session")
def empty_export(tmp_path_factory):
    return rehearsed(tmp_path_factory.mktemp("empty"), (0, None), pilot=False)


@pytest.fixture(scope="session")
def edited_export(tmp_path_factory):
    """Two scored articles, custom questions and awkward text. An arm and a rating change half way."""
    folder = tmp_path_factory.mktemp("edited")
    create_study(folder / "study", sample=True)
    for text in sorted((folder / "study" / "texts").glob("*.txt"))[3:]:
        text.unlink()
    shared = {"hostile": HOSTILE, "practice": next(iter(load_study(folder / "study").articles))}
    before = EDITED.format(n=2, trust="Do you trust it?", points=5, **shared)
    after = EDITED.format(n=4, trust="Is it true?", points=7, **shared)
    return rehearsed(folder, (9, before), (9, after))


@pytest.fixture(scope="session")
def full_export(tmp_path_factory):
    """Six articles, a budget, a quiz, implicit feedback, and questions at every time."""
    folder = tmp_path_factory.mktemp("full")
    create_study(folder / "study", sample=True)
    texts = sorted((folder / "study" / "texts").glob("*.txt"))
    for text in texts[6:]:
        text.unlink()
    return rehearsed(folder, (12, FULL + "".join(QUIZ.format(text.stem, n) for text in texts[:5] for n in (1, 2))))


@pytest.fixture(scope="session")
def twins_export(tmp_path_factory):
    return rehearsed(tmp_path_factory.mktemp("twins"), (30, TWINS), articles=4)


@pytest.fixture(scope="session")
def unlabelled_export(tmp_path_factory):
    """No labels and no ratings, and one arm with implicit feedback."""
    arms = '[{name = "control"}, {name = "hide_next", feedback = "reject_only"}]'
    toml = f'labelling = "none"\nratings = []\narms = {arms}'
    return rehearsed(tmp_path_factory.mktemp("unlabelled"), (6, toml), articles=3)


@pytest.fixture(scope="session")
def full(full_export):
    return analysis.Results(analysis.read_export(full_export))


@pytest.fixture
def altered(tmp_path_factory):
    """A copy of an export, after someone's edits.

    Each changes study.json or a file's cells, as text, in place. It may return the rows to keep.
    """

    def alter(export, study=None, **sheets):
        folder = shutil.copytree(export, tmp_path_factory.mktemp("altered") / "export")
        for name, edit in sheets.items():
            cells = pd.read_csv(folder / f"{name}.csv", dtype=str, keep_default_na=False)
            rows = edit(cells)
            (cells if rows is None else rows).to_csv(folder / f"{name}.csv", index=False)
        if study:
            study(content := json.loads((folder / "study.json").read_text("utf-8")))
            (folder / "study.json").write_text(json.dumps(content), "utf-8")
        return analysis.read_export(folder)

    return alter


@pytest.fixture
def two_channels(full_export, altered):
    """The full study as if five of its people had used a browser, one without JavaScript, and seven Telegram."""

    def place(cells):
        number = cells["participant"].rank(method="dense")
        cells["channel"], cells["simulated"] = (number <= 5).map({True: "browser", False: "telegram"}), "0"
        if "clock" in cells:
            cells["clock"] = (number <= 4).map({True: "page", False: "server"})

    return altered(full_export, lambda study: study.update(pilot=False), trials=place, participants=place)


@pytest.fixture(scope="session")
def sample(sample_export):
    return analysis.Results(analysis.read_export(sample_export))


@pytest.fixture(scope="session")
def edited(edited_export):
    return analysis.Results(analysis.read_export(edited_export))


@pytest.fixture
def export_copy(edited_export, tmp_path):
    return shutil.copytree(edited_export, tmp_path / "export")
