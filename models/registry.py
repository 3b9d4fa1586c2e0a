"""The families of models that a grid can name.

An outside model's family is `MODULE:CLASS@HASH`, with a hash of its code. The family is part of a trial's id and is
stored with it, so an edited model is trained anew, and a stored sweep still finds its trials.
"""

import ast
import inspect
import re
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import entry_points
from types import ModuleType

from data_pipelines.errors import InputError, unknown
from data_pipelines.storage.files import digest
from models.config import ModelConfig
from models.importing import blaming, import_class, is_outside_class
from models.own_code import Code, read_code
from models.teacher import Teacher

FAMILIES = {
    "vgnsl": "models.vgnsl.config:VGNSLConfig",
    "baseline": "models.baselines.config:BaselineConfig",
    "pcfg": "models.pcfg.config:PCFGConfig",
    "vc_pcfg": "models.vcpcfg.config:VCPCFGConfig",
    "lc_pcfg": "models.vcpcfg.config:LCPCFGConfig",
    "low_rank_pcfg": "models.low_rank.config:LowRankConfig",
    "pcfg_ensemble": "models.ensemble.config:EnsembleConfig",
    "class_edge": "models.word_classes.config:ClassEdgeConfig",
    "onlstm": "models.onlstm.config:ONLSTMConfig",
    "simclr": "models.scan.config:SimCLRConfig",
    "scan": "models.scan.config:SCANConfig",
    "vision_pcfg": "models.vlgrammar.config:VisionPCFGConfig",
    "vlgrammar": "models.vlgrammar.config:VLGrammarConfig",
    "retrieval": "models.vlgrammar.config:RetrievalConfig",
}
ENTRY_POINTS = "treesweep.models"
_HASH_DIGITS = 12
_CODE: dict[str, Code] = {}


def is_outside(family: str) -> bool:
    return family not in FAMILIES


def path_of(family: str) -> str:
    """Return a family's `MODULE:CLASS`, without its hash."""
    return family.partition("@")[0]


def config_class(family: str) -> type[ModelConfig]:
    """Return the config class of a family, as `family_named` returns it or a stored sweep records it."""
    if family in FAMILIES:
        module, _, name = FAMILIES[family].partition(":")
        built_in: type[ModelConfig] = getattr(import_module(module), name)
        return built_in
    if ":" not in family:
        raise InputError(f"{unknown('model', family, FAMILIES)}. A later treesweep may have it")
    path = path_of(family)
    _, kind = import_class(path)
    if not issubclass(kind, ModelConfig):
        raise InputError(f"the model {path} is not a subclass of models.config.ModelConfig")
    if inspect.isabstract(kind):
        raise InputError(f"the model {path} must define {' and '.join(sorted(kind.__abstractmethods__))}")
    return kind


def model_names() -> list[str]:
    return list(dict.fromkeys([*FAMILIES, *sorted(name.lower() for name in entry_points(group=ENTRY_POINTS).names)]))


def _path_of_entry_point(name: str) -> str:
    paths = sorted({entry.value for entry in entry_points(group=ENTRY_POINTS) if entry.name.lower() == name.lower()})
    if not paths:
        raise InputError(f"{unknown('model', name, model_names())}, or give MODULE:CLASS")
    if len(paths) > 1:
        raise InputError(f"several installed models are named {name!r}. Choose from: {', '.join(paths)}")
    return "".join(paths[0].split())


def _names_in(method: Callable[..., object]) -> tuple[str, ...]:
    function = inspect.unwrap(method)
    return function.__code__.co_names if inspect.isfunction(function) else ()


def _config_that_builds(model: type, module: ModuleType, path: str) -> type:
    """Return the config class beside a `Model` class whose `build` refers to that class."""
    configs = {
        config: None
        for namespace in (module, sys.modules[model.__module__])
        for config in vars(namespace).values()
        if isinstance(config, type) and issubclass(config, ModelConfig) and is_outside_class(config)
        if model.__name__ in _names_in(config.build)
    }
    if len(configs) != 1:
        paths = ", ".join(f"{config.__module__}:{config.__name__}" for config in configs)
        remedy = f"Choose from: {paths}" if configs else "Name the subclass of models.config.ModelConfig that builds it"
        raise InputError(f"the model {path} is a Model, and a grid needs its config. {remedy}")
    return next(iter(configs))


def _defining_path(path: str) -> str:
    """Return the `MODULE:CLASS` at which a config is defined, whichever alias or `Model` class `path` names."""
    module, kind = import_class(path)
    if not issubclass(kind, ModelConfig):
        from models.api import Model

        kind = _config_that_builds(kind, module, path) if issubclass(kind, Model) else kind
    if not issubclass(kind, ModelConfig):
        return path  # which `config_class` refuses
    if getattr(sys.modules.get(kind.__module__), kind.__qualname__, None) is not kind:
        raise InputError(f"the model {path} must be defined by a class statement at the top level of a module")
    return f"{kind.__module__}:{kind.__qualname__}"


def family_named(name: str) -> str:
    """Return the family for a built-in name, an entry point's name, or `MODULE:CLASS`.

    An outside model's hash is that of its current code, unless the name ends in `@HASH`.
    """
    if name.lower() in FAMILIES:
        return name.lower()
    name, at, pinned = name.partition("@")
    path = _defining_path(name if ":" in name else _path_of_entry_point(name))
    if built_in := next((family for family, class_path in FAMILIES.items() if class_path == path), None):
        return built_in
    if at and not re.fullmatch(f"[0-9a-f]{{{_HASH_DIGITS}}}", pinned):
        raise InputError(f"the model {path}: after @ come the {_HASH_DIGITS} digits of a hash, as in its trial.json")
    return hashed_path(path, config_class(path), pinned)


def hashed_path(path: str, kind: type[ModelConfig | Teacher], pinned: str = "") -> str:
    """Return MODULE:CLASS@HASH for a user's class. The hash is that of its code, unless one is `pinned`."""
    with blaming(f"{path} cannot be read"):
        code = read_code(kind)
    family = f"{path}@{pinned or _hash(code.fingerprint(), kind)}"
    _CODE[family] = code
    return family


def _hash(fingerprint: str, kind: type[ModelConfig | Teacher]) -> str:
    return digest(fingerprint, kind.revision)[:_HASH_DIGITS]  # a revision may be inherited from a class of ours


def as_first_hashed(family: str) -> str:
    """Return the name that 0.1.0 gave the same code on this Python. A hash of other code is left alone."""
    if not is_outside(family):
        return family
    code = code_of(family)
    kind = config_class(family)
    if not family.endswith(_hash(code.fingerprint(), kind)):
        return family
    first = f"{path_of(family)}@{_hash(code.fingerprint(ast.unparse), kind)}"
    _CODE[first] = code
    return first


def code_of(family: str) -> Code:
    """Return a family's code as `family_named` read it, so that a later edit cannot change what is trained."""
    return _CODE[family] if family in _CODE else read_code(import_class(path_of(family))[1])
