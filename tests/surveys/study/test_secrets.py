"""A plug-in's secrets are never stored, printed or versioned."""

import json
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from hare_core.errors import InputError
from surveys.export.variants import number_variants
from surveys.runtime.turn_runner import TurnRunner
from surveys.store import versions
from surveys.study.design import Arm
from surveys.study.plugins import pin_as_it_is
from surveys.study.version import load_study, redact_secrets
from tests.support.commands import hare

OLD, NEW = "sk-old-0123456789", "sk-new-9876543210"
PLUGIN = """
import os
from hare_core import Model

class Mine(Model):
    def __init__(self, document, seed, api_key=os.environ.get("MY_KEY"), at=os.getenv("MY_PLACE"), max_tokens=9):
        super().__init__(document, seed)
        self.api_key = api_key

    def show(self, i):
        assert self.api_key == os.environ["MY_KEY"], "the key was revoked"
        if self.document.reading.budget:
            raise ConnectionError(f"401 for ?key={self.api_key}")
        return i % 2 == 0
"""
MINE = 'arms = [{ model = "mine.py:Mine" }]'


@pytest.fixture
def location(sample_study):
    (sample_study / "mine.py").write_text(PLUGIN)
    return sample_study / "responses.db"


def stored_parameters(folder, top, default, given=None):
    source = f"""import os, pathlib\nimport hare_core\n{top}
class Mine(hare_core.Model):
    def __init__(self, document, seed, setting={default}, *, n=2): pass
"""
    (folder / "mine.py").write_text(source)
    return (
        pin_as_it_is(Arm(name="mine", model="mine.py:Mine", parameters=given or {}), folder).with_defaults().parameters
    )


@pytest.mark.parametrize(
    ("top", "default"),
    [
        ("", "os.environ.get('SETTING')"),
        ("", "os.getenv('UNSET')"),
        ("", "os.getenv('UNSET', 'fallback')"),
        ("", "int(os.environ['SETTING'])"),
        ("from os import getenv as read", "read('SETTING')"),
        ("A = os.environ['SETTING']\nB = f'https://example.org/?k={A[::-1]}'", "B"),
        ("def read():\n    return os.environ['SETTING']", "[read()]"),
        ("HEADERS = {}\nHEADERS['x'] = os.environ['SETTING']", "HEADERS"),
        ("HEADERS = {}\nHEADERS.update(x=os.environ['SETTING'])", "HEADERS"),
        ("class Config:\n    value = os.environ['SETTING']", "Config.value"),
        ("from dotenv import dotenv_values", "dotenv_values().get('SETTING')"),
        ("with open('.env') as file:\n    TEXT = file.read()", "TEXT"),
        ("from settings_of_mine import VALUE", "VALUE"),
        ("", "'Bearer ' + getattr(os, 'environ')['MY_KEY']"),
    ],
)
def test_a_default_from_the_environment_is_left_out_however_it_gets_there(tmp_path, monkeypatch, top, default):
    monkeypatch.setenv("SETTING", "42")
    monkeypatch.setenv("MY_KEY", OLD)
    Path(".env").write_text("SETTING=42")
    (tmp_path / "settings_of_mine.py").write_text("import os\nVALUE = os.environ['SETTING']")
    assert stored_parameters(tmp_path, top, default) == {"n": 2}


@pytest.fixture
def library(tmp_path_factory, monkeypatch):
    """A package outside the study folder, which reads the environment."""
    (package := tmp_path_factory.mktemp("library") / "mylib").mkdir()
    (package / "config.py").write_text("import os\nVALUE = os.environ['SETTING']")
    (package / "models.py").write_text("""
import hare_core
from .config import VALUE
class Base(hare_core.Model):
    def __init__(self, document, seed, setting=VALUE, n=2): pass
""")
    monkeypatch.setenv("SETTING", "42")
    monkeypatch.syspath_prepend(package.parent)
    yield
    for name in [name for name in sys.modules if name.startswith("mylib")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("top", "default"),
    [
        ("from mylib.config import VALUE", "VALUE"),
        ("from mylib.config import *", "int(VALUE)"),
        ("import mylib.config", "mylib.config.VALUE"),
        ("from mylib import config as c\nVALUE = c.VALUE + '0'", "VALUE"),
        ("import importlib", "importlib.import_module('mylib.config').VALUE"),
    ],
)
def test_a_default_from_a_library_is_left_out(library, tmp_path, top, default):
    assert stored_parameters(tmp_path, top, default) == {"n": 2}


@pytest.mark.parametrize("source", ["class Mine(Base): pass", "Mine = Base"])
def test_of_a_librarys_class_only_the_literal_defaults_are_stored(library, tmp_path, source):
    (tmp_path / "mine.py").write_text(f"from mylib.models import Base\n{source}")
    assert pin_as_it_is(Arm(name="mine", model="mine.py:Mine"), tmp_path).with_defaults().parameters == {"n": 2}


def test_a_constant_from_the_study_folder_or_the_standard_library_is_stored(library, tmp_path):
    (tmp_path / "constants_of_mine.py").write_text("import math\nSIZE = math.floor(7.5)")
    top = "import mylib.config\nimport constants_of_mine"
    assert stored_parameters(tmp_path, top, "constants_of_mine.SIZE") == {"setting": 7, "n": 2}


def test_other_defaults_and_given_values_are_stored_even_beside_a_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("SETTING", "the-same-text")
    top = "KEY = os.environ['SETTING']\nTEXT = 'the-same-' + 'text'"
    assert stored_parameters(tmp_path, top, "TEXT") == {"setting": "the-same-text", "n": 2}
    assert stored_parameters(tmp_path, top, "KEY", {"setting": "given"}) == {"setting": "given", "n": 2}


def test_an_inherited_default_and_a_dataclass_field_are_left_out_too(tmp_path):
    (tmp_path / "mine.py").write_text("""
import dataclasses, os, hare_core
@dataclasses.dataclass
class Base(hare_core.Model):
    document: object
    seed: int
    place: str = os.getenv("UNSET", "here")
    n: int = 2
class Mine(Base): pass
""")
    assert pin_as_it_is(Arm(name="mine", model="mine.py:Mine"), tmp_path).with_defaults().parameters == {"n": 2}


@pytest.mark.parametrize("name", ["api_key", "key", "token", "OPENAI_KEY", "hfToken", "client_secret", "password"])
def test_a_parameter_named_like_a_credential_is_refused_unseen_with_where_to_put_it(tmp_path, name):
    with pytest.raises(InputError, match=rf"{name} looks like a credential.*\.env") as refusal:
        stored_parameters(tmp_path, "", f"1, {name}=''", {name: OLD})
    assert OLD not in str(refusal.value)


@pytest.mark.parametrize("name", ["max_tokens", "keywords", "key_phrases", "sort_key", "author", "tokenizer", "monkey"])
def test_a_parameter_that_only_resembles_one_is_stored(tmp_path, name):
    assert stored_parameters(tmp_path, "", f"1, {name}=''", {name: "text"})[name] == "text"


@pytest.mark.slow
def test_a_key_in_dotenv_reaches_the_model_and_no_output_or_file(location, sample_study, tmp_path):
    Path(".env").write_text(f"MY_KEY={OLD}\nMY_PLACE=https://example.org/{OLD}")
    (sample_study / "study.toml").write_text(f"articles_per_person = 1\n{MINE}")
    printed = hare("check", HARE_STUDY=sample_study)
    assert "max_tokens=9" in printed and "api_key (not stored)" in printed
    printed += hare("rehearse", "--volunteers", 1, HARE_STUDY=sample_study)
    printed += hare("export", tmp_path / "export", "--pilot", HARE_STUDY=sample_study)
    (sample_study / "study.toml").write_text(f"budget = 0.5\n{MINE}")
    printed += hare("check", status=1, HARE_STUDY=sample_study)
    assert "401 for ?key=$MY_KEY" in printed and OLD not in printed
    assert [path for path in tmp_path.rglob("*") if path.is_file() and OLD.encode() in path.read_bytes()] == []


@pytest.mark.slow
async def test_setting_or_rotating_a_key_makes_no_new_version(run, monkeypatch):
    version = (await run.restart(MINE)).study.version
    for key in (OLD, NEW):
        monkeypatch.setenv("MY_KEY", key)
        assert (await run.restart()).study.version == version


def with_every_default(study, **defaults):
    """The study as it was stored before secrets were left out."""
    (arm,) = study.design.arms
    design = study.design.model_copy(
        update={"arms": (arm.model_copy(update={"parameters": defaults | arm.parameters}),)}
    )
    return replace(
        study, version=f"v{defaults['api_key'][3:6]}", design=design, plugins={arm.model: study.plugins[arm.model]}
    )


@pytest.mark.slow
async def test_an_older_databases_keys_are_not_logged_exported_or_used_and_its_trials_finish(run, monkeypatch):
    (run.folder / "study.toml").write_text(MINE)
    study, people = load_study(run.folder), []
    for key in ("sk-first-00000000", OLD):
        monkeypatch.setenv("MY_KEY", key)
        await run.close()
        old = with_every_default(study, api_key=key, at=f"https://example.org/{key}")
        await run.database.write(partial(versions.serve, study=old))
        run.runner = TurnRunner(run.database, old, run.folder, b"key", 0, run.clock)
        people.append(await run.reading(key[3:6]))

    monkeypatch.setenv("MY_KEY", NEW)
    assert (await run.restart()).changes == []
    for person in (*people, await run.joined("new")):
        await person.finish_trial()
    trials = await run.rows("trials")
    assert [(t["status"], t["model_variant"], json.loads(t["parameters"])) for t in trials] == [
        ("complete", "1", {"max_tokens": 9})
    ] * 3
    assert "sk-" not in (await run.export() / "study.json").read_text("utf-8")


@pytest.mark.slow
def test_without_a_newer_version_a_secret_is_told_by_its_name_or_by_the_environment(
    location, sample_study, monkeypatch
):
    (sample_study / "study.toml").write_text(MINE)
    values = {"api_key": OLD, "at": "https://example.org/x", "header": f"Bearer {NEW}", "topic": "gardening"}
    old = with_every_default(load_study(sample_study), **values)
    monkeypatch.setenv("MY_PLACE", values["at"])
    Path(".env").write_text(f"MY_KEY={NEW}")
    assert redact_secrets([old])[0].design.arms[0].parameters == {"topic": "gardening", "max_tokens": 9}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "values", "variants"),
    [
        ("at", [0.5, 0.7, 0.5], [1, 2, 1, 3]),
        ("at", ["a-long-name-of-a-model", "the-name-of-another-model"], [1, 2, 3]),
        ("key", ["title", "headline"], [1, 2, 3]),
        ("at", [0.5, 0.5], [1, 1, 1]),
        ("key", [None, OLD, NEW], [1, 1, 1, 1]),
    ],
)
def test_old_versions_that_differ_only_in_a_hidden_setting_stay_apart(location, sample_study, name, values, variants):
    (sample_study / "study.toml").write_text(MINE)
    new = load_study(sample_study)
    old = [with_every_default(new, api_key=OLD, **{name: value}) for value in values]
    studies = redact_secrets(replace(study, version=str(n)) for n, study in enumerate([*old, new]))
    assert all(study.design.arms[0].parameters == {"max_tokens": 9} for study in studies)
    assert [number for (_, part, _), number in number_variants(studies).items() if part == "arm"] == variants
