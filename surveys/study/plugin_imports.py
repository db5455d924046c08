"""The modules that a plug-in imports from the study folder. Like its own source, they are part of a study's version."""

import ast
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from articles import read_text
from hare_core.plugins import syntax_error

# The study folder may contain a Python environment, or this program. Their modules are not the experimenter's.
_INSTALLED = {"site-packages", "dist-packages"}
_OUR_PACKAGES = [Path(__file__).resolve().parents[2] / name for name in ("hare_core", "articles", "surveys", "bot")]


def located(path: Path) -> Path:
    """The file's absolute path. If the file itself is a link, it stays the link, which is what the study folder has."""
    return path.parent.resolve() / path.name


def loaded_modules() -> Iterator[tuple[str, Path]]:
    """The name and the file of each module that this process has imported."""
    for name, module in list(sys.modules.items()):
        # `vars` is used because some libraries' modules import more when they are asked for an attribute.
        if isinstance(module, ModuleType) and (file := vars(module).get("__file__")):
            yield name, located(Path(file))


def imported_modules(plugin: Path, folder: Path) -> dict[Path, str]:
    """The source of each module in the study folder, or beside the plug-in, that it imports directly or indirectly.

    Call this after running the plug-in's file, which may extend the import path. The modules that are loaded by then
    are found in `sys.modules`, and those that a function would import later are found by reading the source.
    """

    def is_own(path: Path) -> bool:
        in_study = path.is_relative_to(folder) or path.is_relative_to(plugin.parent)
        is_library = _INSTALLED.intersection(path.parts) or any(map(path.is_relative_to, _OUR_PACKAGES))
        return path.suffix == ".py" and in_study and not is_library and path.is_file()

    unread, sources = [plugin, *(path for _, path in loaded_modules())], dict[Path, str]()
    while unread:
        if (path := located(unread.pop())) not in sources and is_own(path):
            sources[path] = read_text(path)
            unread += _possible_imports(path, sources[path])
    return {path: source for path, source in sorted(sources.items()) if path != plugin}


def _possible_imports(path: Path, source: str) -> Iterator[Path]:
    """Every file that the imports in this source could refer to, whether or not it exists."""
    import_path = [Path(entry) for entry in sys.path]
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise syntax_error(error, str(path)) from None
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                roots, names = import_path, [alias.name for alias in aliases]
            case ast.ImportFrom(module=module, names=aliases, level=level):
                roots = list(path.parents[level - 1 : level]) if level else import_path
                names = [f"{module or ''}.{alias.name}".lstrip(".") for alias in aliases]
            case ast.Call(
                func=ast.Name(id="import_module" | "__import__") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str(name)), *_],
            ):
                roots, names = import_path, [name]
            case _:
                continue
        for place, name in ((root, name) for root in roots for name in names):
            for part in name.split("."):
                yield place / f"{part}.py"
                place /= part
                yield place / "__init__.py"


class PinnedImports(MetaPathFinder):
    """An entry for `sys.meta_path` that runs these sources in place of whatever their files hold by now."""

    def __init__(self, sources: Mapping[Path, str]) -> None:
        self._sources = sources

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if not (spec and spec.origin and (file := located(Path(spec.origin))) in self._sources):
            return None
        spec.loader = _PinnedLoader(name, spec.origin, self._sources[file])
        return spec


class _PinnedLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, source: str) -> None:
        super().__init__(name, path)
        self._source = source

    def get_code(self, name: str) -> CodeType:
        return compile(self._source, self.path, "exec", dont_inherit=True)
