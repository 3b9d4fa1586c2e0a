"""The parses that need no training, which every table of trees is held against."""

from collections.abc import Iterator

from data_pipelines.brackets import Brackets
from models.registry import config_class
from orchestrator.workload.workload import Workload

# Of two that tie, the earlier and simpler is named. Random trees would need seeds, and are never the strongest.
_SHAPES = ("left_branching", "right_branching", "balanced", "right_branching_punctuation", "edge")


def baseline_parses(workload: Workload, output: str) -> Iterator[tuple[str, Brackets]]:
    """Yield the name and the test trees of each baseline that gives this output."""
    import torch

    test = workload.corpus.split("test")
    for config in (config_class("baseline").model_validate({"shape": shape}) for shape in _SHAPES):
        if output in config.abilities:
            with torch.random.fork_rng(devices=[]):  # building a model draws from the caller's stream
                model = config.build(workload.inputs)
            model.start(workload.train, {})
            yield config.name, model.predict(test).trees[output]
