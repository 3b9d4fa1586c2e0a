"""One grammar of an ensemble."""

import numpy as np
import torch
from jaxtyping import Float
from numpy.typing import NDArray
from torch import Tensor

from data_pipelines.sentences import Sentences
from models.config import Inputs
from models.ensemble.config import GrammarKind
from models.low_rank.model import LowRankPCFG
from models.structs.mbr import Scores, by_row
from models.word_classes.hmm import WordClasses

_SMOOTHING = 0.05


class ClassPCFG(LowRankPCFG):
    """A low-rank PCFG whose preterminals emit as word classes do, until they learn otherwise."""

    class_logits: Float[Tensor, "preterminal word"]

    def __init__(self, kind: GrammarKind, words: int) -> None:
        super().__init__(kind.sizes.model_copy(update={"max_words": words}), Inputs(words, 0))
        self.kind = kind
        self.class_logits = torch.zeros(kind.sizes.preterminals, words)

    def start_from(self, classes: WordClasses) -> None:
        emissions = classes.emissions[:, 1:].T
        self.class_logits.copy_(emissions.lerp(emissions.mean(0), _SMOOTHING).log())

    def charts(self, sentences: Sentences, dtype: torch.dtype) -> Scores:
        """A grammar of segments gives nothing to a span that has punctuation inside."""
        if not self.kind.reads_segments:
            return super().charts(sentences, dtype)
        segments = sentences.of_segments()
        of_segments = by_row(segments.lengths, super().charts(segments, dtype), cells=self.cells)
        first_segments = segments.lengths.cumsum().searchsorted(sentences.lengths.cumsum() - sentences.lengths, "right")

        def of_rows(rows: NDArray[np.int64]) -> NDArray[np.float64]:
            length = sentences.lengths[rows[0]]
            charts = np.zeros((len(rows), length, length))
            for chart, segment in zip(charts, first_segments[rows].tolist(), strict=True):
                start = 0
                while start < length:
                    end = start + len(of_segments[segment])
                    chart[start:end, start:end] = of_segments[segment]
                    start = end
                    segment += 1
            return charts

        return of_rows
