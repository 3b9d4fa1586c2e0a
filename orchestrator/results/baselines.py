"""The parses that need no training, which every table of trees is held against."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Split
from models.registry import config_class
from orchestrator.spec.settings import Configuration, Staging
from orchestrator.workload.workload import Workload

# Of two that tie, the earlier and simpler is named. Random trees would need seeds, and are never the strongest.
_SHAPES = (
    "left_branching",
    "right_branching",
    "balanced",
    "left_branching_punctuation",
    "right_branching_punctuation",
    "edge",
)


def _baseline(shape: str) -> Configuration:
    model = config_class("baseline").model_validate({"shape": shape})
    staging = Staging(direction="auto" if model.finds_direction else "right")
    return Configuration(shape, "baseline", model, None, staging)


def _beside_the_rows(workload: Workload, output: str, imported: Collection[str]) -> Iterator[Configuration]:
    """Yield the baselines. A name means one thing in a table, so one that differs from its namesake gets another."""
    rows = {row.name: row for row in workload.spec.configurations}
    for baseline in map(_baseline, _SHAPES):
        row = rows.get(baseline.name)
        if row and row.model == baseline.model:
            yield row
            theirs = row.text_input(workload.text)
            ours = baseline.text_input(workload.text)
            if output == "language" and theirs != ours:
                difference = "over all tokens" if theirs.tokens != ours.tokens else f"read to the {ours.direction}"
                yield replace(baseline, name=f"{baseline.name} {difference}")
        elif row or baseline.name in imported:
            yield replace(baseline, name=f"built-in {baseline.name}")
        else:
            yield baseline


def baseline_parses(
    workload: Workload, output: str, imported: Collection[str] = (), *, test: Split | None = None
) -> Iterator[tuple[str, Brackets]]:
    """Yield the name and the test trees of each baseline that gives this output."""
    import torch

    test = test or workload.corpus.split("test")
    for baseline in _beside_the_rows(workload, output, imported):
        if output not in baseline.model.abilities:
            continue
        text = baseline.text_input(workload.text)
        with torch.random.fork_rng(devices=[]):  # building a model draws from the caller's stream
            model = baseline.model.build(workload.inputs)
        model.start(text.read_split(workload.train), {})
        trees = model.predict(text.read_split(test)).trees[output]
        yield baseline.name, text.restore(trees, test.sentences) if output == "language" else trees
