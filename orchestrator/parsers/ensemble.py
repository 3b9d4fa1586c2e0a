"""An ensemble of parsers that vote on spans."""

from collections.abc import Sequence
from dataclasses import dataclass

from data_pipelines.brackets import Brackets
from data_pipelines.sentences import Sentences
from models.api import Parser
from orchestrator.selection.consensus import consensus


@dataclass(frozen=True)
class Ensemble:
    members: Sequence[Parser]
    weights: Sequence[float]

    def parse(self, sentences: Sentences) -> Brackets:
        return consensus([member.parse(sentences) for member in self.members], self.weights)
