"""An experimenter's own model: how it is named, and its class from its source text."""

import sys
import traceback
from dataclasses import dataclass
from hashlib import sha256
from types import ModuleType
from typing import Self

from hare_core.errors import InputError, suggestion

_PREFIX = "hare_plugin_"


@dataclass(frozen=True)
class ModelName:
    """An arm's `model`: a built-in's name, or a file and a class in it.

    >>> ModelName.parse("C:/my_models.py:MyModel"), ModelName.parse("lr").is_plugin
    (ModelName(file='C:/my_models.py', name='MyModel'), False)
    """

    file: str | None
    name: str

    @classmethod
    def parse(cls, text: str) -> Self:
        file, colon, name = text.rpartition(":")
        return cls(file if colon else None, name)

    @property
    def is_plugin(self) -> bool:
        return self.file is not None

    def __str__(self) -> str:
        return f"{self.file}:{self.name}" if self.is_plugin else self.name


def model_from_source(source: str, class_name: str, filename: str) -> type:
    """Run `source` as a module and take the class from it. `filename` is for messages."""
    module = ModuleType(_PREFIX + sha256(f"{filename}\n{source}".encode()).hexdigest()[:16])
    module.__file__ = filename
    sys.modules[module.__name__] = module  # dataclasses look their module up
    try:
        exec(compile(source, filename, "exec"), vars(module))
    except SyntaxError as error:
        raise InputError(f"{filename}, line {error.lineno or 1}: {error.msg}. Mend that line.") from None
    except (Exception, SystemExit) as error:
        raise InputError(f"{describe_failure(error)}. Mend it so that the file can be imported.") from None
    classes = {name: value for name, value in vars(module).items() if isinstance(value, type)}
    if class_name not in classes:
        own = [name for name, value in classes.items() if value.__module__ == module.__name__]
        raise InputError(f"{filename} has no class called {class_name!r}. {suggestion(class_name, own)}")
    model = classes[class_name]
    for method in ("show(self, i)", "observe(self, i, accepted)"):
        if not callable(getattr(model, method.partition("(")[0], None)):
            raise InputError(f"{filename}: {class_name} has no method {method}. Add it.")
    return model


def describe_failure(error: BaseException) -> str:
    """An exception in one line, with the innermost place in a plug-in that it passed through."""
    where = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__", "").startswith(_PREFIX):
            where = f"{frame.f_code.co_filename}, line {line}: "
    return f"{where}{type(error).__name__}: {error}".rstrip(". :")
