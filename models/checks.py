"""The checks of a model that cost nothing, so that every sweep makes them. `models.contract` has the rest."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Split
from models.api import Model, Prediction
from models.config import ContractError, ModelConfig


def check_methods(config: ModelConfig, model: object) -> None:
    if not isinstance(model, Model):
        raise ContractError(f"{type(config).__name__}.build must return a models.api.Model, not {type(model).__name__}")

    def lacks(*methods: str) -> bool:
        return all(getattr(type(model), name) is getattr(Model, name) for name in methods)

    name = type(model).__name__
    if lacks("parse", "predict"):
        raise ContractError(f"{name} must define parse")
    if config.training and lacks("loss", "losses"):
        raise ContractError(f"{name} must define loss, unless its config has `training = None`")
    if config.training and not any(weights.requires_grad for weights in model.parameters()):
        raise ContractError(f"{name} has no parameter to train, so its config needs `training = None`")


def check_losses(losses: object) -> None:
    if not isinstance(losses, Mapping) or "loss" not in losses:
        found = f"one with the keys {list(losses)}" if isinstance(losses, Mapping) else type(losses).__name__
        raise ContractError(f"loss must return a dict with the key 'loss', not {found}")
    for name, value in losses.items():
        if not isinstance(value, Tensor) or value.numel() != 1:
            found = f"one of shape {list(value.shape)}" if isinstance(value, Tensor) else type(value).__name__
            raise ContractError(f"loss must give {name!r} as a tensor of one number, not {found}")


def check_trees(trees: object, lengths: NDArray[np.int64], method: str = "parse") -> None:
    if not isinstance(trees, Brackets):
        raise ContractError(
            f"{method} must return Brackets, not {type(trees).__name__}: "
            "use Brackets.from_spans(sentences.lengths, spans)"
        )
    if not np.array_equal(trees.lengths, lengths):
        raise ContractError(
            f"{method} must return a tree for each of the {len(lengths)} that it is given, in their order and of "
            f"their lengths. It gave {len(trees)}"
        )


def check_prediction(config: ModelConfig, prediction: object, split: Split) -> None:
    if not isinstance(prediction, Prediction):
        raise ContractError(f"predict must return a models.api.Prediction, not {type(prediction).__name__}")
    for name, trees in prediction.trees.items():
        lengths = split.objects.counts if name == "vision" and split.objects else split.sentences.lengths
        check_trees(trees, lengths, "parse" if name == "language" else f"predict, for {name!r},")
    if missing := _promised(config, split) - {*prediction.trees, *prediction.arrays}:
        raise ContractError(f"predict must give {min(missing)!r}, since the config's abilities promise it")
    if absent := [name for name in config.extra_tasks if not isinstance(prediction.arrays.get(name), np.ndarray)]:
        raise ContractError(f"predict must give {absent[0]!r} as a NumPy array, since the config's extra_tasks name it")


def _promised(config: ModelConfig, split: Split) -> set[str]:
    """Return the names that a prediction must have. Of the abilities, captions ask only for trees."""
    outputs = {"language": [config.language_output], "retrieval": ["sentences", "objects"]}
    abilities = [name for name in config.abilities if split.objects or name == "language"]
    return {name for ability in abilities for name in outputs.get(ability, [ability])}
