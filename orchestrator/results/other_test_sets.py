"""Score a sweep's selected parsers on another treebank, with no training."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Split
from data_pipelines.sources.gold import Gold
from data_pipelines.storage.files import digest
from data_pipelines.text.text_input import as_line
from orchestrator.console import say
from orchestrator.evaluation.scores import Scorer
from orchestrator.results.baselines import baseline_parses
from orchestrator.results.rows import Numbers, TrialResult
from orchestrator.results.sweep import Sweep
from orchestrator.spec.plan import inputs_of
from orchestrator.store.tensor_files import read_tensors, write_arrays


class OtherTestSet:
    def __init__(self, sweep: Sweep, name: str, gold: Gold) -> None:
        self._sweep = sweep
        self.name = name
        self.gold = gold
        scoring = sweep.spec.settings.scoring
        self.scorer = Scorer(gold, scoring.convention, punctuation=scoring.punctuation)
        self._tokens: Sequence[Sequence[str]] = [tree.words for tree in gold.trees if tree]

    def metric(self, measure: str) -> str:
        return f"on_{self.name}_{measure}"

    @cached_property
    def baseline(self) -> tuple[str, float]:
        """The name and the F1 of the strongest baseline, which counts the words of the sweep's training text."""
        test = Split(self._sweep.corpus.vocabulary.encode(map(as_line, self._tokens)))
        scores = [
            (name, self.scorer.corpus_f1(trees)) for name, trees in baseline_parses(self._sweep, "language", test=test)
        ]
        return max(scores, key=lambda pair: pair[1])

    def _parse(self, seed: TrialResult) -> Brackets:
        import torch

        from models.text_parser import TextParser

        trial = seed.trial
        say(f"Parsing {self.name} with {trial.label}...")
        weights = self._sweep.store.trial(trial.id).parser(seed.epoch)
        with torch.no_grad(), torch.random.fork_rng(devices=[]):  # building a model draws from the caller's stream
            model = trial.configuration.model.load_parser(weights, inputs_of(trial, self._sweep.inputs))
            return TextParser(model, trial.text).parse(trial.text.encode(self._tokens))

    def trees(self, seed: TrialResult) -> Brackets:
        """Return a checkpoint's trees. They are kept with its trial, so each is parsed once."""
        # Two rows that share a trial may decode it differently.
        key = digest(self._tokens, seed.epoch, seed.trial.configuration.model.model_dump(mode="json"))
        file = self._sweep.store.trial(seed.trial.id).path / f"trees-{key}.safetensors"
        if not file.exists():
            write_arrays(file, {"keys": self._parse(seed).keys}, {})
        return Brackets(np.array(list(map(len, self._tokens))), read_tensors(file, "numpy")[0]["keys"])

    def score(self, seed: TrialResult) -> Numbers:
        scores = self.scorer.score(self.trees(seed))
        return {self.metric("f1"): scores.corpus_f1, self.metric("sentence_f1"): scores.sentence_f1}
