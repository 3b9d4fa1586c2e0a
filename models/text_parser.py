"""A model together with the way in which it reads text."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from data_pipelines.brackets import Brackets, Span
from data_pipelines.sentences import Sentences
from data_pipelines.text.text_input import TextInput
from models.api import Generative, LabelledTree, Parser, Probabilistic


@dataclass(frozen=True)
class TextParser:
    """A parser that takes sentences with every token, and whose trees have every token."""

    model: Parser
    text: TextInput

    def parse(self, sentences: Sentences) -> Brackets:
        return self.text.restore(self.model.parse(self.text.read(sentences)), sentences)

    def labelled(self, sentences: Sentences) -> list[LabelledTree]:
        assert isinstance(self.model, Generative)
        return self.text.restore_nodes(self.model.labelled(self.text.read(sentences)), sentences)

    def generate(self, *, max_length: int) -> tuple[list[str], LabelledTree] | None:
        assert isinstance(self.model, Generative)
        drawn = self.model.generate(max_length=max_length)
        return drawn and self.text.as_written(*drawn)

    def log_probs(self, sentences: Sentences) -> NDArray[np.float64]:
        assert isinstance(self.model, Probabilistic)
        return self.model.log_probs(self.text.read(sentences))

    def marginals(self, sentences: Sentences) -> list[dict[Span, float]]:
        """Return the probability of each span that starts and ends at a word that the model sees."""
        assert isinstance(self.model, Probabilistic)
        charts = self.model.marginals(self.text.read(sentences))
        found = []
        for chart, places in zip(charts, self.text.places(sentences), strict=True):
            spans = {}
            for first, last in combinations(range(len(places)), 2):
                start, end = sorted(places[[first, last]].tolist())
                spans[start, end + 1] = float(chart[first, last])
            found.append(dict(sorted(spans.items())))
        return found
