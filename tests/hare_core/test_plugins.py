import pytest

from hare_core import Document, check_model, create, model_from_source, parameters, reading
from hare_core.errors import InputError
from tests.hare_core.documents import documented_code

METHODS = """
    def show(self, i): return True
    def observe(self, i, accepted): pass
"""


def test_the_model_in_the_docs_passes_the_checks_and_hides_repeats_after_a_reject():
    model = model_from_source(documented_code()[0], "MyModel", "my_models.py")
    document = Document([[1, 0], [1, 0], [1, 0], [0, 1]])
    assert check_model(model, {"threshold": 0.75}) == []
    assert list(reading(create(model, document), [True] * 4)) == [0, 1, 2, 3]
    assert list(reading(create(model, document), [True, False, True, True])) == [0, 1, 3]


def test_the_python_example_in_the_docs_runs():
    names = {}
    exec(documented_code()[-1], names)
    assert not names["model"].show(2)


def test_a_dataclass_with_postponed_annotations_is_a_model():
    source = """from __future__ import annotations
from dataclasses import dataclass, field
@dataclass
class Mine:
    document: object
    seed: int
    limit: int = 3
    heard: list = field(default_factory=list)
"""
    model = model_from_source(source + METHODS, "Mine", "mine.py")
    assert parameters(model, {}) == {"limit": 3}
    assert check_model(model, {"limit": 4}) == []
    with pytest.raises(InputError, match="must be a whole number"):
        parameters(model, {"limit": "four"})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\nclass Mine(", "mine.py, line 2: "),
        ("\n\nimport no_such_library", "mine.py, line 3: ModuleNotFoundError"),
        ("import sys\nsys.exit()", "mine.py, line 2: SystemExit"),
        ("class Mines: pass", "Did you mean 'Mines'"),
        ("class Mine: pass", "no method show"),
    ],
)
def test_a_file_that_gives_no_model_is_refused_with_its_line(source, message):
    with pytest.raises(InputError, match=message):
        model_from_source(source, "Mine", "mine.py")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("document", "document, seed"),
        ("document, k=2", "document, seed"),
        ("document, seed, k", "needs the parameter 'k'"),
    ],
)
def test_a_constructor_that_cannot_be_called_is_explained(arguments, message):
    model = model_from_source(f"class Mine:\n    def __init__(self, {arguments}): pass{METHODS}", "Mine", "mine.py")
    with pytest.raises(InputError, match=message):
        parameters(model, {})


def test_a_parameter_may_be_called_model_and_readings_do_not_share_a_list():
    source = "class Mine:\n    def __init__(self, document, seed, model=()): model.append(1)" + METHODS
    given = []
    create(model_from_source(source, "Mine", "mine.py"), Document([[1]]), model=given)
    assert given == []
