"""Send trials to a worker with the code of their models and teachers, which its node may lack or have edited.

Ray's `py_modules` would send the files as they are when Ray starts, and whole folders. This sends what was hashed.
"""

import pickle
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from data_pipelines.errors import InputError
from models.importing import import_class
from models.own_code import Module, find_package
from models.registry import code_of, is_outside, path_of
from orchestrator.spec.plan import Trial, with_stages
from orchestrator.spec.teachers import OutsideTeacher

_REMEDY = "Install what it needs on every node"


class _Loader(SourceLoader):
    def __init__(self, file: str, content: bytes) -> None:
        self._file = file
        self._content = content

    def get_filename(self, fullname: str) -> str:
        return self._file

    def get_data(self, path: str) -> bytes:
        return self._content if path == self._file else Path(path).read_bytes()


class _Finder(MetaPathFinder):
    def __init__(self, modules: Mapping[str, Module]) -> None:
        self._modules = modules

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        module = self._modules.get(name)
        if not module or not module.is_python:
            return None
        # Where the node has the package too, its data files and compiled modules are found there.
        local = PathFinder.find_spec(name, path)
        local = local if local and local.has_location else None
        file = module.file and ((local and local.origin) or module.file)
        spec = ModuleSpec(name, _Loader(file, module.content) if file else None, origin=file)
        spec.has_location = file is not None
        if module.folders is not None:
            spec.submodule_search_locations = list((local and local.submodule_search_locations) or module.folders)
        return spec


class CodeBundle:
    def __init__(self, trials: Iterable[Trial]) -> None:
        by_id = {trial.id: trial for trial in trials}
        rows = {trial.configuration for trial in with_stages(by_id.values())}
        teachers = (teacher for row in rows for teacher in row.staging.teachers)
        self._teachers = {teacher.family for teacher in teachers if isinstance(teacher, OutsideTeacher)}
        families = {row.family for row in rows} | self._teachers
        self._code = {family: code_of(family) for family in sorted(families) if is_outside(family)}
        # Pickled, since a worker can load the trials only once their model classes are importable.
        self._trials = pickle.dumps(by_id)

    def why_unusable(self) -> str | None:
        """Make the models importable on the calling node, and return the reason if that fails."""
        modules = {name: module for code in self._code.values() for name, module in code.modules.items()}
        if modules:
            sys.meta_path.insert(0, _Finder(modules))
        for family, code in self._code.items():
            role = "teacher" if family in self._teachers else "model"
            if missing := [name for name in sorted(code.libraries) if not find_package(name)]:
                return f"lacks {', '.join(missing)}, which the {role} {path_of(family)} imports. {_REMEDY}"
            try:
                import_class(path_of(family), role)
            except InputError as error:
                return f"reports that {error}. {_REMEDY}"
        return None

    def trials(self) -> dict[str, Trial]:
        """Return the trials by id. Call it only after `why_unusable` has found no fault."""
        by_id: dict[str, Trial] = pickle.loads(self._trials)
        return by_id
