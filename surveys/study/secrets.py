"""Keeping a plug-in's secrets, such as an API key, out of a study's versions.

A version stores each arm's parameters with their defaults, and exports, reports and `hare check` print them. So a
parameter that is named like a credential is refused in study.toml, and a default that comes from the environment is
left out: the model gets it from its own constructor, and changing it makes no new version.

Where a default comes from is read from the plug-in's source, since its value cannot tell: the variable may be unset
today, or its value may have been converted or joined to other text. What a library does cannot be followed in that
way, so a default that depends on a library is taken to come from the environment.
"""

import ast
import inspect
import io
import os
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from dotenv.parser import Binding, parse_stream

from articles import read_text
from hare_core.credentials import MIN_SECRET_LENGTH, hide_credentials, is_credential
from hare_core.errors import InputError
from surveys.study.plugin_imports import loaded_modules

DOTENV = Path(".env")
# The names by which Python reads environment variables, or imports a library that may do so.
_ENVIRONMENT_READERS = {"environ", "environb", "getenv", "getenvb", "expandvars", "import_module", "__import__"}
# A text that is named like a credential but is shorter than this may be a setting, such as key = "headline".
_MIN_KEY_LENGTH = 16


def dotenv_entries() -> Iterator[Binding]:
    """The entries of .env in the current folder, faulty ones included. A ${NAME} within a value is not expanded."""
    return parse_stream(io.StringIO(read_text(DOTENV) if DOTENV.is_file() else ""))


def environment() -> dict[str, str]:
    """The environment variables, and those in .env. The environment wins."""
    return {entry.key: entry.value for entry in dotenv_entries() if entry.key and entry.value} | dict(os.environ)


def refuse_credentials(parameters: Mapping[str, Any]) -> None:
    """Raise InputError if any of these given parameters is named like a credential."""
    problems = [
        f"{name} looks like a credential, and parameters are stored and exported. Put MY_KEY=... in .env or in the "
        'environment, and read it in the model with os.environ["MY_KEY"]. If it is no secret, rename it.'
        for name, value in parameters.items()
        if is_credential(name, value)
    ]
    if problems:
        raise InputError(*problems)


def without_credentials(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters, less those that are named like a credential or contain one from the environment."""
    variables = environment()
    return {
        name: value
        for name, value in parameters.items()
        if not is_credential(name, value) and hide_credentials(str(value), variables) == str(value)
    }


def equals_a_variable(value: object) -> bool:
    """Whether this is the value of an environment variable, and too long to be so by coincidence."""
    return isinstance(value, str) and len(value) >= MIN_SECRET_LENGTH and value in environment().values()


def holds_a_key(name: str, parameters: Mapping[str, Any]) -> bool:
    """Whether this parameter surely is or contains a credential, so that changing it does not change the model."""
    text, others = str(parameters[name]), {other: str(value) for other, value in parameters.items()}
    keys = {key: value for key, value in (environment() | others).items() if len(value) >= _MIN_KEY_LENGTH}
    return hide_credentials(text, keys) != text or (name in keys and is_credential(name, parameters[name]))


def defaults_from_environment(model: type, sources: Mapping[Path, str]) -> set[str]:
    """The names of the model's parameters whose defaults may depend on the environment. Call it after importing.

    `sources` are those of the plug-in and of the modules that it imports from the study folder. Scopes are ignored:
    once a name is set from the environment or from a library anywhere, every use of that name counts.
    """
    own = {name.partition(".")[0] for name, path in loaded_modules() if path in sources}

    def is_library(module: str) -> bool:
        return module.partition(".")[0] not in {*own, *sys.stdlib_module_names, "hare_core"}

    nodes = [node for source in sources.values() for node in ast.walk(ast.parse(source))]
    definitions = [definition for node in nodes for definition in _definitions(node)]
    from_libraries = (name for node in nodes for name in _imported_names(node, is_library))
    dependent = {*_ENVIRONMENT_READERS, DOTENV.name, *from_libraries}
    while more := {name for name, uses in definitions if uses & dependent} - dependent:
        dependent |= more
    class_names = {each.__name__ for each in model.__mro__}
    classes = [node for node in nodes if isinstance(node, ast.ClassDef) and node.name in class_names]
    found = {name for each in classes for name, default in _defaults(each) if _names_in(default) & dependent}
    inherited = (each for each in model.__mro__ if is_library(each.__module__) and "__init__" in vars(each))
    return found.union(*map(_computed_defaults, inherited))


def _imported_names(node: ast.AST, is_library: Callable[[str], bool]) -> Iterator[str]:
    """The names that this statement imports from a library."""
    match node:
        case ast.Import(names=aliases):
            yield from (alias.asname or alias.name.partition(".")[0] for alias in aliases if is_library(alias.name))
        case ast.ImportFrom(module=str(module), names=aliases, level=0) if is_library(module):
            is_star = aliases[0].name == "*"
            yield from dir(sys.modules.get(module)) if is_star else (alias.asname or alias.name for alias in aliases)


def _computed_defaults(library_class: type) -> set[str]:
    """The parameters of a library's class, less those whose defaults are written out in its source, such as `n=2`."""
    names = set[str]()
    with suppress(OSError, TypeError, ValueError, SyntaxError):  # a compiled class has no source to read
        names |= inspect.signature(library_class).parameters.keys()
        definition = ast.parse(textwrap.dedent(inspect.getsource(library_class))).body[0]
        if isinstance(definition, ast.ClassDef):
            names -= {name for name, default in _defaults(definition) if not _names_in(default)}
    return names


def _definitions(node: ast.AST) -> Iterator[tuple[str, set[str]]]:
    """Each name that this statement sets, with the names that its value is made from."""
    match node:
        case ast.Assign(targets=targets, value=value):
            yield from ((name, _names_in(value)) for target in targets for name in _assigned_names(target))
        case (
            ast.AnnAssign(target=target, value=ast.expr() as value)
            | ast.AugAssign(target=target, value=value)
            | ast.NamedExpr(target=target, value=value)
            | ast.For(target=target, iter=value)
            | ast.withitem(optional_vars=ast.expr() as target, context_expr=value)
            | ast.Expr(ast.Call(func=ast.Attribute(value=target, attr="update" | "append" | "extend")) as value)
        ):
            yield from ((name, _names_in(value)) for name in _assigned_names(target))
        case ast.FunctionDef(name=name):
            yield name, _names_in(node)
        case ast.ClassDef(name=name, bases=bases):
            yield name, _names_in(*bases)
        case ast.ImportFrom(module=module, names=aliases):
            yield from ((alias.asname or alias.name, {alias.name, module or ""}) for alias in aliases)


def _assigned_names(target: ast.expr) -> Iterator[str]:
    """The names that an assignment changes: `a`, `b` and `d` for `a, x.b, d[k] = ...`."""
    match target:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            yield name
        case ast.Subscript(value=inner) | ast.Starred(value=inner):
            yield from _assigned_names(inner)
        case ast.Tuple(elts=parts) | ast.List(elts=parts):
            yield from (name for part in parts for name in _assigned_names(part))


def _names_in(*nodes: ast.AST) -> set[str]:
    """The variables and attributes that this code mentions, and ".env" if it names that file."""
    names = set()
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name):
                names.add(name)
            case ast.Constant(value=str(text)) if text.endswith(DOTENV.name):
                names.add(DOTENV.name)
    return names


def _defaults(definition: ast.ClassDef) -> Iterator[tuple[str, ast.expr]]:
    """The name and the default of each argument of a class's constructor, and of each field if it is a dataclass."""
    for statement in definition.body:
        match statement:
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as default):
                yield name, default
            case ast.FunctionDef(name="__init__", args=arguments):
                positional = zip(reversed(arguments.args), reversed(arguments.defaults), strict=False)
                by_keyword = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
                yield from ((argument.arg, value) for argument, value in (*positional, *by_keyword) if value)
