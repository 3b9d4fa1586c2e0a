"""Keeps the names of commit 60954af importable. `names.py` says where each went, and the other modules adapt the few
that the one results pipeline dissolved. Only `orchestrator/__init__.py` imports this package, to install it."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial, wraps
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from operator import attrgetter
from types import ModuleType
from typing import Any

from orchestrator._released.names import MOVED

_ROOT = "orchestrator."
_FIRST_VALUES: dict[tuple[str, str], Any] = {}


def _taking_old_arguments(function: Callable[..., Any], renamed: Mapping[str, str]) -> Any:
    from inspect import signature

    if isinstance(function, type):
        fields = {old: property(attrgetter(new)) for old, new in renamed.items()}
        init = _taking_old_arguments(function.__init__, renamed)  # type: ignore[misc]
        return type(function.__name__, (function,), {**fields, "__init__": init})

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **{renamed.get(name, name): value for name, value in keywords.items()})

    old_names, current = {new: old for old, new in renamed.items()}, signature(function)
    parameters = [parameter.replace(name=old_names.get(name, name)) for name, parameter in current.parameters.items()]
    call.__signature__ = current.replace(parameters=parameters)  # type: ignore[attr-defined]
    return call


@cache
def _renamed(entry: str) -> Any:
    place, *arguments = entry.split()
    module, _, name = place.partition(":")
    target = getattr(import_module(_ROOT + module), name)
    return _taking_old_arguments(target, dict(pair.split("=") for pair in arguments)) if arguments else target


def _home(module: str, name: str) -> ModuleType | None:
    """Find the module that holds an old module's name today. Each is imported only when it has to be searched."""
    homes = (import_module(_ROOT + home) for home in MOVED[module].split())
    return None if name.startswith("__") else next((home for home in homes if name in vars(home)), None)


def _find(module: str, name: str) -> Any:
    if entry := MOVED.get(f"{module}:{name}"):
        return _renamed(entry)
    if home := _home(module, name):
        return getattr(home, name)
    raise AttributeError(f"module '{_ROOT}{module}' has no attribute {name!r}")


class _MovedModule(ModuleType):
    """Stands where a module was. A name is read from its present home, and set there."""

    def __getattr__(self, name: str) -> Any:
        module = self.__name__.removeprefix(_ROOT)
        if name != "__all__":
            return _find(module, name)
        names = [name for home in MOVED[module].split() for name in vars(import_module(_ROOT + home))]
        names += [key.partition(":")[2] for key in MOVED if key.startswith(f"{module}:")]
        return [name for name in names if not name.startswith("_")]

    def __setattr__(self, name: str, value: Any) -> None:
        home = _home(self.__name__.removeprefix(_ROOT), name)
        if home:
            _FIRST_VALUES.setdefault((self.__name__, name), getattr(home, name))
        vars(home or self)[name] = value

    def __delattr__(self, name: str) -> None:
        """A patch of an inherited name is undone by deleting it, so that puts back the home's first value."""
        if (self.__name__, name) in _FIRST_VALUES:
            setattr(self, name, _FIRST_VALUES[self.__name__, name])
        else:
            super().__delattr__(name)


class _MovedLoader:
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _MovedModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """A moved module has no code of its own."""


class _ShrunkLoader(SourceFileLoader):
    """Loads a module that is still there, and lets it give the names that have left it."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = partial(_find, module.__name__.removeprefix(_ROOT))


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith(_ROOT) or (module := name.removeprefix(_ROOT)) not in MOVED:
            return None
        if (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _ShrunkLoader(name, spec.origin)
            return spec
        is_package = any(key.startswith(f"{module}.") for key in MOVED)
        return ModuleSpec(name, _MovedLoader(), is_package=is_package)  # type: ignore[arg-type]


def install() -> None:
    sys.meta_path.insert(0, _Finder())
