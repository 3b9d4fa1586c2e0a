"""What the orchestrator relies on in a model. `check_model` needs neither pytest, Ray nor data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import torch
from torch import Tensor

from data_pipelines.brackets import Brackets, Span
from data_pipelines.corpus import Split
from data_pipelines.sentences import Sentences
from models.api import Model, Parser, Prediction
from models.checks import check_inputs_are_read, check_losses, check_methods, check_prediction, check_trees
from models.config import ContractError, Inputs, ModelConfig, check_settings
from models.importing import describe
from models.registry import config_class, family_named
from models.samples import sample_for

__all__ = ["ContractError", "check_model"]

_CPU = torch.device("cpu")
_ROWS = [[4], [5, 6], [7, 3, 8], list(range(4, 30)), [9, 9, 9, 9], [9] * 7, [10, 20, 30, 40, 50]]
_AWKWARD = Sentences(np.concatenate(_ROWS).astype(np.int32), np.array(list(map(len, _ROWS))))
_ITEMS_ALONE = 8


@dataclass(frozen=True)
class _Case:
    config: ModelConfig
    split: Split
    inputs: Inputs

    def build(self) -> Model:
        """Build the model as a trial does before its first epoch."""
        torch.manual_seed(0)
        model = self.config.build(self.inputs)
        check_methods(self.config, model)
        model.start(self.split, {})
        with torch.no_grad():
            model.eval().settle(self.split)
        return model

    @property
    def awkward(self) -> Sentences:
        rng = np.random.default_rng(0)
        features = rng.standard_normal((len(_ROWS), self.inputs.text_size), dtype=np.float32)
        return replace(_AWKWARD, features=features if self.config.parses_with_text_features else None)

    def loss(self, model: Model) -> Tensor:
        assert self.config.training
        torch.manual_seed(1)
        losses = next(model.train().losses(self.split, self.config.training, seed=0, device=_CPU))
        check_losses(losses)
        return losses["loss"]


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ContractError(otherwise)


def _parse(parser: Parser, sentences: Sentences) -> Brackets:
    with torch.no_grad():
        trees = parser.parse(sentences)
    check_trees(trees, sentences.lengths)
    return trees


def _check_binary(spans: Sequence[Span], length: int) -> None:
    crossing = any(a < c < b < d for a, b in spans for c, d in spans)
    _require(
        len(spans) == length - 1 and not crossing,
        f"a tree must be binary: {length} items have {length - 1} spans, the whole included, and none crosses another. "
        f"This one has {list(spans)}. A span ends one past its last item",
    )


def _differing(first: Mapping[str, Tensor], second: Mapping[str, Tensor]) -> str | None:
    return next((name for name in first if name not in second or not torch.equal(first[name], second[name])), None)


def _settings_survive_the_store(case: _Case) -> None:
    check_settings(case.config)
    stored = case.config.model_validate(case.config.model_dump(mode="json"))
    _require(stored.model_dump() == case.config.model_dump(), "the settings must come back from JSON as they were")


def _every_setting_is_in_the_id_unless_it_is_declared(case: _Case) -> None:
    config = case.config
    for key, value in ((key, value) for key, value in config if key not in config.settings_not_trained()):
        others = (
            [not value] if isinstance(value, bool) else [value + 1, value / 2] if isinstance(value, int | float) else []
        )
        for other in [*others, *get_args(type(config).model_fields[key].annotation), f"{value}x"]:
            with suppress(ValueError):
                changed = config.model_validate(config.model_dump() | {key: other})
                _require(
                    getattr(changed, key) == value
                    or changed.as_trained().model_dump() != config.as_trained().model_dump(),
                    f"as_trained() drops the setting {key}, so rows that differ in it would share one trial. "
                    "If training reads it, keep it. If not, name it in settings_not_trained()",
                )


def _a_seed_decides_the_weights(case: _Case) -> None:
    name = _differing(case.build().state_dict(), case.build().state_dict())
    _require(name is None, f"build must draw only from torch's global random stream: {name} differs for one seed")


def _each_parse_is_a_binary_tree_that_ignores_its_batch_mates(case: _Case) -> None:
    if "language" not in case.config.abilities:
        return
    model = case.build()
    together = _parse(model, case.awkward)
    _require(
        _parse(model, case.awkward) == together, "parse must not depend on chance, but two calls gave different trees"
    )
    for row, spans in enumerate(together.spans()):
        _check_binary(spans, len(_ROWS[row]))
        _require(
            _parse(model, case.awkward.select(np.array([row]))).spans() == [spans],
            f"parse must not depend on the other sentences, but the word ids {_ROWS[row]} get another tree alone",
        )


def _stored_weights_parse_as_the_model_does(case: _Case) -> None:
    if "language" not in case.config.abilities:
        return
    model = case.build()
    parser = case.config.load_parser(model.parser_weights(), Inputs.of_sizes(**case.inputs.sizes()))
    _require(
        _parse(parser, case.awkward) == _parse(model, case.awkward),
        "load_parser must parse as the model does. All that parse reads must be in parser_weights, as parameters and "
        "buffers are",
    )


@torch.no_grad()
def _a_prediction_has_what_is_promised_and_ignores_batch_mates(case: _Case) -> None:
    model = case.build()
    items = len(case.split.sentences)

    def predict(split: Split) -> Prediction:
        prediction = model.predict(split)
        check_prediction(case.config, prediction, split)
        return prediction

    whole = predict(case.split)
    # An array has a row for each item, word or part.
    sizes = [
        np.ones(items, int),
        case.split.sentences.lengths,
        *([case.split.objects.counts] if case.split.objects else []),
    ]
    firsts = {int(size.sum()): np.cumsum([0, *size]) for size in sizes}
    for row in range(0, items, -(-items // _ITEMS_ALONE)):
        alone = predict(case.split.select(np.array([row])))
        fault = f"predict must not depend on chance or on the other items, but item {row} alone gets other"
        for name, trees in alone.trees.items():
            _check_binary(trees.spans()[0], int(trees.lengths[0]))
            _require(trees.spans() == [whole.trees[name].spans()[row]], f"{fault} {name!r} trees")
        for name, values in alone.arrays.items():
            _require(len(whole.arrays[name]) in firsts, f"{name!r} must have a row for each item, word or part")
            rows = whole.arrays[name][slice(*firsts[len(whole.arrays[name])][row : row + 2])]
            _require(
                values.shape == rows.shape and np.allclose(values, rows, rtol=1e-7, atol=1e-5), f"{fault} {name!r}"
            )


def _the_loss_reaches_every_parameter(case: _Case) -> None:
    model = case.build()
    if not case.config.training:
        _require(not list(model.parameters()), "a model whose config has `training = None` must have no parameters")
        return
    loss = case.loss(model)
    _require(loss.isfinite(), f"the loss must be finite, and is {loss.item()}")
    _require(loss.requires_grad, "the loss must have a gradient, but depends on no parameter")
    loss.backward()
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            if parameter.grad is None:
                raise ContractError(f"the loss must reach every parameter that requires a gradient, but misses {name}")
            _require(parameter.grad.to_dense().isfinite().all(), f"the gradient of {name} must be finite")


def _a_seed_decides_the_loss(case: _Case) -> None:
    _require(
        not case.config.training or torch.equal(case.loss(case.build()), case.loss(case.build())),
        "loss must draw only from torch's global random stream, or a resumed trial would differ from an unbroken one",
    )


def _the_loss_reads_what_the_settings_give_it(case: _Case) -> None:
    check_inputs_are_read(case.config, has_teachers=case.config.is_teachable)


_CHECKS: tuple[Callable[[_Case], None], ...] = (
    _settings_survive_the_store,
    _every_setting_is_in_the_id_unless_it_is_declared,
    _a_seed_decides_the_weights,
    _each_parse_is_a_binary_tree_that_ignores_its_batch_mates,
    _stored_weights_parse_as_the_model_does,
    _a_prediction_has_what_is_promised_and_ignores_batch_mates,
    _the_loss_reaches_every_parameter,
    _a_seed_decides_the_loss,
    _the_loss_reads_what_the_settings_give_it,
)


def _samples(config: ModelConfig) -> Iterator[tuple[Split, Inputs]]:
    """Yield captions if the model takes them, and objects if it works on parts or takes no captions."""
    split, inputs = sample_for(config, objects=False)
    of_parts = config.part_side or set(config.abilities) - {"language"}
    takes_captions = ("language" in config.abilities or not of_parts) and not config.conflict(inputs)
    if takes_captions:
        yield split, inputs
    if not takes_captions or of_parts:
        yield sample_for(config, objects=True)


@contextmanager
def _naming(config: ModelConfig, check: Callable[[_Case], None]) -> Iterator[None]:
    name = type(config).__name__
    try:
        yield
    except ContractError as error:
        raise ContractError(f"{name}: {error}") from None
    except Exception as error:
        raise ContractError(f"{name}: in checking that{check.__name__.replace('_', ' ')}: {describe(error)}") from error


def check_model(model: ModelConfig | type[ModelConfig | Model] | str, data: tuple[Split, Inputs] | None = None) -> None:
    """Raise `ContractError` at the first thing that the model does wrong.

    `model` is a config, or else a class or what `model=` takes, for the default settings. `data` is a training set
    with at least 51 word ids, in place of a small one of noise.
    """
    if isinstance(model, type) and issubclass(model, Model):
        model = f"{model.__module__}:{model.__qualname__}"
    kind = config_class(family_named(model)) if isinstance(model, str) else model
    config = kind() if isinstance(kind, type) and issubclass(kind, ModelConfig) else kind
    if not isinstance(config, ModelConfig):
        raise ContractError(f"expected a ModelConfig, its class or its name, not {model!r}")
    for split, inputs in [data] if data else _samples(config):
        if config.parses_with_text_features:  # a caller's own data may have them only as `texts`
            split = replace(split, sentences=replace(split.sentences, features=split.texts))
        case = _Case(config, split, inputs.for_model(config))
        if conflict := config.conflict() or config.conflict(case.inputs):
            raise ContractError(f"{type(config).__name__}: {conflict}")
        for check in _CHECKS:
            with _naming(config, check), torch.random.fork_rng(devices=[]):
                check(case)
