"""Exports of real rehearsals, made once."""

import asyncio
import shutil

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


def rehearsed(folder, *rounds, pilot=True):
    """Rehearse each (volunteers, study.toml or None) in turn, and return the export's folder."""

    async def run():
        async with open_database(folder / "responses.db") as database:
            for seed, (volunteers, toml) in enumerate(rounds):
                if toml:
                    (study / "study.toml").write_text(toml, encoding="utf-8")
                await rehearse(database, load_study(study), study, volunteers, seed)
            await export(database, folder / "export", pilot)

    if not (study := folder / "study").exists():
        create_study(study, sample=True)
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
def sample(sample_export):
    return analysis.Results(analysis.read_export(sample_export))


@pytest.fixture(scope="session")
def edited(edited_export):
    return analysis.Results(analysis.read_export(edited_export))


@pytest.fixture
def export_copy(edited_export, tmp_path):
    return shutil.copytree(edited_export, tmp_path / "export")
