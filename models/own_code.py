"""The source code of a model from outside treesweep: its module, and the author's modules that it imports."""

import ast
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from data_pipelines.storage.files import digest
from models.importing import OUR_PACKAGES, is_outside_class
from models.stable_source import stable_source

_SCOPES = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True)
class Module:
    file: str | None
    """The path of the module's file, or None for a namespace package."""
    content: bytes
    folders: tuple[str, ...] | None
    """The folders that hold a package's submodules, or None if the module is not a package."""

    @property
    def is_python(self) -> bool:
        return self.file is None or self.file.endswith(".py")

    def tree(self) -> ast.Module:
        return ast.parse(self.content if self.is_python else "", self.file or "")

    def meaning(self, unparse: Callable[[ast.AST], str]) -> str:
        """Return the source without comments, docstrings and layout, so that editing those keeps the hash."""
        if not self.is_python:
            return self.content.hex()
        tree = self.tree()
        for node in ast.walk(tree):
            if isinstance(node, _SCOPES):
                node.body = [statement for statement in node.body if not _is_docstring(statement)]
        return unparse(tree)


@dataclass(frozen=True)
class Code:
    modules: Mapping[str, Module]
    libraries: frozenset[str]
    """The third-party packages that the code imports unconditionally and that this machine has."""

    def fingerprint(self, unparse: Callable[[ast.AST], str] = stable_source) -> str:
        return digest({name: module.meaning(unparse) for name, module in self.modules.items()})


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _imported_names(node: ast.AST, package: str, *, certain: bool = True) -> Iterator[tuple[str, bool]]:
    """Yield each imported name that may be a module, and whether its import is outside every `if` and `try`.

    Imports inside functions are included.
    """
    if isinstance(node, ast.Import):
        yield from ((alias.name, certain) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        with suppress(ImportError):  # more dots than packages, which Python reports if it ever gets there
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((f"{base}.{alias.name}", certain) for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from _imported_names(
            child, package, certain=certain and not isinstance(node, ast.If | ast.Try | ast.Match)
        )


def find_package(name: str) -> ModuleSpec | None:
    try:
        return find_spec(name)
    except ValueError:  # a module that was made by hand
        return None


def _folder_of(package: str) -> Path | None:
    spec = find_package(package)
    if not spec:
        return None
    locations = list(spec.submodule_search_locations or ([spec.origin] if spec.has_location and spec.origin else []))
    return Path(locations[0]).parent if locations else None


def _read(spec: ModuleSpec) -> Module:
    loader: Any = spec.loader
    file = spec.origin if spec.has_location else None
    folders = spec.submodule_search_locations
    return Module(file, loader.get_data(file) if file else b"", None if folders is None else tuple(folders))


def read_code(kind: type) -> Code:
    """Collect a class's source code by following its import statements, without running them.

    The author's modules are those of the class's package, and any that lie beside that package.
    """
    pending = [(base.__module__, True) for base in kind.__mro__ if is_outside_class(base)]
    packages = {name.partition(".")[0] for name, _ in pending}
    # The packages beside an installed package are third-party code.
    source_roots = {root for root in map(_folder_of, packages) if root and not any(root.glob("*.dist-info"))}
    modules: dict[str, Module] = {}
    libraries = set()
    for name, certain in pending:  # the list grows as it is read
        package, *parts = name.split(".")
        if package in OUR_PACKAGES or not (spec := find_package(package)):
            continue
        if package not in packages and _folder_of(package) not in source_roots:
            libraries |= {package} if certain and package not in sys.stdlib_module_names else set()
            continue
        module_name = package
        while spec:
            if module_name not in modules:
                modules[module_name] = module = _read(spec)
                pending += _imported_names(
                    module.tree(), module_name if module.folders else module_name.rpartition(".")[0]
                )
            if not parts or not (folders := modules[module_name].folders):
                break
            # Find the submodule by its last name alone, since its package may not have been imported.
            spec = PathFinder.find_spec(parts[0], folders)
            module_name = f"{module_name}.{parts.pop(0)}"
    return Code(modules, frozenset(libraries))
