"""How well a configuration's seeds agree so far. No gold is involved."""

import statistics
from collections.abc import Sequence
from itertools import groupby

from pydantic import BaseModel

from data_pipelines.corpus import Corpus
from orchestrator.selection.agreement import collapse, self_f1
from orchestrator.selection.checkpoints import choose, seen_in_dev
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import SweepSettings
from orchestrator.store.layout import Store


class Standing(BaseModel):
    epochs: int
    self_f1: float | None = None
    """On dev, of the checkpoints that agreement selects; None if a seed failed."""
    collapsed: bool = False

    @property
    def is_sound(self) -> bool:
        return self.self_f1 is not None and not self.collapsed

    @property
    def merit(self) -> tuple[bool, bool, float]:
        """Collapsed parsers agree best of all, so they come after all the others that finished."""
        return self.self_f1 is not None, not self.collapsed, self.self_f1 or 0.0


def standing(trials: Sequence[Trial], store: Store, settings: SweepSettings, corpus: Corpus) -> Standing:
    """Categories and modalities count equally."""
    model, keep = trials[0].configuration.model, seen_in_dev(corpus, trials[0])
    outputs = list(model.tree_outputs.values()) if corpus.objects else [model.language_output]
    choices = [choose(list(own), store, settings, outputs, keep) for _, own in groupby(trials, lambda t: t.category)]
    if any(choice.missing for choice in choices):
        return Standing(epochs=trials[0].epochs)
    groups = [parses for choice in choices for parses in choice.dev_trees]
    return Standing(
        epochs=trials[0].epochs,
        self_f1=statistics.fmean(self_f1(parses, settings.scoring.convention) or 0.0 for parses in groups),
        collapsed=any(map(collapse, groups)),
    )
