"""The code of a model from outside treesweep: its module, and those of its author's that it imports."""

import ast
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from data_pipelines.files import digest
from models.importing import OUR_PACKAGES, is_outside_class

_SCOPES = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True)
class Module:
    file: str | None
    """None for a package that is a bare folder."""
    content: bytes
    folders: tuple[str, ...] | None
    """Where a package's modules are."""

    @property
    def is_python(self) -> bool:
        return self.file is None or self.file.endswith(".py")

    def tree(self) -> ast.Module:
        return ast.parse(self.content if self.is_python else "", self.file or "")

    def meaning(self) -> str:
        """Without comments, docstrings and layout, which can then be changed at no cost."""
        if not self.is_python:
            return self.content.hex()
        tree = self.tree()
        for node in ast.walk(tree):
            if isinstance(node, _SCOPES):
                node.body = [own for own in node.body if not _is_docstring(own)]
        return ast.unparse(tree)


@dataclass(frozen=True)
class Code:
    modules: Mapping[str, Module]
    libraries: frozenset[str]
    """The other packages that it imports, whatever happens, and that this machine has."""

    def fingerprint(self) -> str:
        return digest({name: module.meaning() for name, module in self.modules.items()})


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _imports(node: ast.AST, package: str, *, certain: bool = True) -> Iterator[tuple[str, bool]]:
    """Each name that may be a module's, and whether it is outside every `if` and `try`. Functions are read too."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, certain) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        with suppress(ImportError):  # more dots than packages, which Python reports if it ever gets there
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((f"{base}.{alias.name}", certain) for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from _imports(child, package, certain=certain and not isinstance(node, ast.If | ast.Try | ast.Match))


def find_package(name: str) -> ModuleSpec | None:
    try:
        return find_spec(name)
    except ValueError:  # a module that was made by hand
        return None


def _folder_of(package: str) -> Path | None:
    if not (spec := find_package(package)):
        return None
    places = list(spec.submodule_search_locations or ([spec.origin] if spec.has_location and spec.origin else []))
    return Path(places[0]).parent if places else None


def _read(spec: ModuleSpec) -> Module:
    loader: Any = spec.loader
    file, folders = spec.origin if spec.has_location else None, spec.submodule_search_locations
    return Module(file, loader.get_data(file) if file else b"", None if folders is None else tuple(folders))


def read_code(kind: type) -> Code:
    """By reading, not importing. An author's modules are those of the class's package, and any that lie beside it."""
    waiting = [(base.__module__, True) for base in kind.__mro__ if is_outside_class(base)]
    packages = {name.partition(".")[0] for name, _ in waiting}
    # What lies beside an installed package is other people's.
    homes = {home for home in map(_folder_of, packages) if home and not any(home.glob("*.dist-info"))}
    modules: dict[str, Module] = {}
    libraries = set()
    for name, certain in waiting:  # the list grows as it is read
        package, *parts = name.split(".")
        if package in OUR_PACKAGES or not (spec := find_package(package)):
            continue
        if package not in packages and _folder_of(package) not in homes:
            libraries |= {package} if certain and package not in sys.stdlib_module_names else set()
            continue
        own = package
        while spec:
            if own not in modules:
                modules[own] = module = _read(spec)
                waiting += _imports(module.tree(), own if module.folders else own.rpartition(".")[0])
            if not parts or not (folders := modules[own].folders):
                break
            # By its last name alone, since its package may not have been imported.
            spec, own = PathFinder.find_spec(parts[0], folders), f"{own}.{parts.pop(0)}"
    return Code(modules, frozenset(libraries))
