"""Load the checkpoint that a sweep selected."""

from dataclasses import dataclass

from data_pipelines.errors import InputError, shorten, unknown
from data_pipelines.remote import Location
from data_pipelines.sentences import Vocabulary
from data_pipelines.shards import Shards
from models.api import Generative, Parser
from models.config import Inputs
from orchestrator.console import say
from orchestrator.places import open_sweep
from orchestrator.results.record import DataRecord
from orchestrator.stored_models import stored_config


@dataclass(frozen=True)
class Selected:
    name: str
    parser: Parser
    vocabulary: Vocabulary
    data: DataRecord

    def grammar(self) -> Generative:
        if not isinstance(self.parser, Generative):
            raise InputError(f"{self.name} is not a grammar: it has no labels, and cannot be sampled from")
        return self.parser


def load_selected(folder: Location, name: str, seed: int | None) -> Selected:
    store, record = open_sweep(folder)
    if name not in record.selected:
        raise InputError(unknown("configuration", name, record.selected))
    if not (seeds := record.selected[name]):
        raise InputError(f"{name}: none of its trials finished")
    seed = min(seeds) if seed is None else seed
    if seed not in seeds:
        raise InputError(f"{name} has no finished seed {seed}. Choose from: {', '.join(map(str, seeds))}")
    trial, epoch = store.trial(seeds[seed].trial), seeds[seed].epoch
    description = trial.description()
    # Two configurations that share a trial differ in how they decode.
    settings = record.models.get(name.partition("/")[0], description["model"])
    config = stored_config(description["family"], settings)
    inputs = Inputs.of_sizes(**description["inputs"])
    if "language" not in config.abilities:
        raise InputError(f"{name} does not parse sentences")
    if conflict := config.conflict(inputs):
        raise InputError(f"{name}: {conflict}")
    say(f"{name}, seed {seed}, epoch {epoch}; trained on {record.data.name}")
    try:
        parser = config.load_parser(trial.parser(epoch), inputs)
    except (KeyError, RuntimeError) as error:  # as when a user's model has been edited
        cause = shorten(" ".join(str(error).split()), 300)
        raise InputError(f"{trial.parser_file(epoch)}: these weights do not fit {name} ({cause})") from None
    return Selected(name, parser, Shards(store.data(description["data"])).vocabulary(), record.data)
