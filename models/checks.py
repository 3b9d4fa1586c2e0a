"""The checks of a model that cost little, so that every sweep makes them. `models.contract` has the rest."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from data_pipelines.brackets import Brackets, SpanVotes
from data_pipelines.corpus import Split
from data_pipelines.features.controls import with_images
from models.api import Model, Prediction
from models.config import ContractError, Inputs, ModelConfig
from models.samples import sample_for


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


def _losses_on(config: ModelConfig, split: Split, inputs: Inputs) -> list[float]:
    """Return all that a new model logs for its first batch."""
    assert config.training
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = config.build(inputs)
        model.start(split, {})
        with torch.no_grad():
            model.eval().settle(split)
        losses = next(model.train().losses(split, config.training, seed=0, device=torch.device("cpu")))
    check_losses(losses)
    return [value.item() for value in losses.values()]


def check_inputs_are_read(config: ModelConfig, *, has_teachers: bool) -> None:
    """Refuse a subclass whose loss ignores the images or the teachers that its settings give it."""
    is_grounded = dict(config).get("grounded") is True
    if not config.training or not (is_grounded or has_teachers):
        return
    split, inputs = sample_for(config, objects=False)
    if config.conflict(inputs):
        return
    plain = _losses_on(config, split, inputs)
    if is_grounded and _losses_on(config, with_images(split, "random", seed=1), inputs) == plain:
        raise ContractError(
            "it has grounded=true, but its loss reads no image. Leave that setting out, or have `build` return a "
            "subclass of the grounded model, such as models.pcfg.model.GroundedPCFG, and start from its `loss`"
        )
    first_pairs = Brackets.from_spans(split.sentences.lengths, [[(0, 2)]] * len(split.sentences))
    if has_teachers and _losses_on(config, replace(split, votes=SpanVotes.of([first_pairs])), inputs) == plain:
        raise ContractError("it has teachers, but its loss does not read `batch.span_bonus`, as `self.chart` does")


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
