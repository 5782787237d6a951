"""Importing a user's own modules, and telling when they have been edited."""

import ast
import importlib
import sys
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType

from cdrl_harness.errors import UserError
from cdrl_harness.files import digest

OUR_PACKAGES = ("cdrl", "cdrl_baselines", "cdrl_harness")


def import_module(name: str, folders: Sequence[Path]) -> ModuleType:
    """Import from `folders`, the working folder or the installed packages, in that order."""
    places = [str(folder.resolve()) for folder in (*folders, Path())]
    sys.path[:0] = [place for place in places if place not in sys.path]
    importlib.invalidate_caches()
    try:
        return importlib.import_module(name)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            hint = " (leave off the .py)" if name.endswith(".py") else " (cdrl play takes its folder as --code)"
            raise UserError(f"no module {name!r} beside the study, in the working folder or installed{hint}") from None
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = "" if isinstance(error, SyntaxError) else f" ({Path(frame.filename).name}, line {frame.lineno})"
        raise UserError(f"importing {name!r} failed{where}: {type(error).__name__}: {error}") from None


def is_installed(module: ModuleType) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(module.__file__ or "").parts)


def source_digest(module: ModuleType, folders: Sequence[Path]) -> str:
    """A hash of a module and of the user's modules that it imports, blind to comments and layout."""
    if not (getattr(module, "__file__", None) or "").endswith(".py"):
        return ""
    file = Path(module.__file__ or "")
    root = file.parents[module.__name__.count(".") + (file.name == "__init__.py")]
    own_package = module.__name__.partition(".")[0]
    sources: dict[str, str] = {}
    pending = [module.__name__]
    while pending:
        name = pending.pop()
        package = name.partition(".")[0]
        if name in sources or package in OUR_PACKAGES or (is_installed(module) and package != own_package):
            continue
        parts = name.split(".")
        pending += [".".join(parts[:-1])] * (len(parts) > 1)  # importing a module runs its package too
        stems = [place.joinpath(*parts) for place in (root, *folders, Path())]
        candidates = [path for stem in stems for path in (stem / "__init__.py", stem.with_suffix(".py"))]
        if path := next(filter(Path.is_file, candidates), None):
            tree = ast.parse(path.read_bytes())
            sources[name] = ast.unparse(_without_docstrings(tree))
            pending += _imported_names(tree, parts if path.name == "__init__.py" else parts[:-1])
    return digest(sources)


def _without_docstrings(tree: ast.Module) -> ast.Module:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [
                line for line in node.body if not (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
            ]
    return tree


def _imported_names(tree: ast.Module, package: list[str]) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = [*package[: len(package) - node.level + 1]] if node.level else []
            parts += [node.module] if node.module else []
            yield from (".".join([*parts, alias.name]) for alias in node.names)
            if parts:
                yield ".".join(parts)
