"""Loads plug-ins: the models that experimenters write in Python files of their own."""

import sys
import traceback
from dataclasses import dataclass
from hashlib import sha256
from types import ModuleType
from typing import Self

from hare_core.credentials import hide_credentials
from hare_core.errors import InputError, suggestion

# It starts the name of each plug-in's module, by which the plug-in's frames are found in a traceback.
_MODULE_PREFIX = "hare_plugin_"


@dataclass(frozen=True)
class ModelName:
    """The value of an arm's `model` key: a built-in model's name, or a plug-in's `file:Class`.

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
    """Runs `source` as a module, and returns its class `class_name`. `filename` appears in error messages."""
    module = ModuleType(_MODULE_PREFIX + sha256(f"{filename}\n{source}".encode()).hexdigest()[:16])
    module.__file__ = filename
    sys.modules[module.__name__] = module  # dataclasses look their module up
    try:
        exec(compile(source, filename, "exec"), vars(module))
    except SyntaxError as error:
        raise syntax_error(error, error.filename or filename) from None
    except (Exception, SystemExit) as error:
        raise InputError(f"{describe_failure(error)}. Mend it so that the file can be imported.") from None
    classes = {name: value for name, value in vars(module).items() if isinstance(value, type)}
    if class_name not in classes:
        defined_here = [name for name, value in classes.items() if value.__module__ == module.__name__]
        raise InputError(f"{filename} has no class called {class_name!r}. {suggestion(class_name, defined_here)}")
    model = classes[class_name]
    for method in ("show(self, i)", "observe(self, i, accepted)"):
        if not callable(getattr(model, method.partition("(")[0], None)):
            raise InputError(f"{filename}: {class_name} has no method {method}. Add it.")
    return model


def syntax_error(error: SyntaxError, filename: str) -> InputError:
    return InputError(f"{filename}, line {error.lineno or 1}: {error.msg}. Mend that line.")


def describe_failure(error: BaseException) -> str:
    """Returns an exception as one line, starting with the file and line of its innermost plug-in frame, if any.

    Credentials are hidden, because a library's error may quote the address or the header that held one.
    """
    where = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__", "").startswith(_MODULE_PREFIX):
            where = f"{frame.f_code.co_filename}, line {line}: "
    return hide_credentials(f"{where}{type(error).__name__}: {error}").rstrip(". :")
