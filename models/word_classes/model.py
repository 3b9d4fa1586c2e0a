from collections.abc import Mapping
from copy import deepcopy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Split
from data_pipelines.sentences import Sentences
from models.api import Model
from models.baselines.edge import span_scores
from models.config import Inputs
from models.nn.words import SpelledWords
from models.structs.mbr import best_brackets
from models.structs.segments import joined_to_the_right
from models.word_classes.config import ClassEdgeConfig
from models.word_classes.hmm import WordClasses

_CLASS_MODELS = 2
# The edge ratios at which a word scores one half, as the start of a phrase and as its end. Dev gold guided them.
_START_HALFWAY = 2.0
_END_HALFWAY = 0.5
_LEAST_RATIO = 0.02
_CHART_CELLS = 1 << 16


class ClassEdgeParser(Model):
    """Parses each segment as the edge parser does a sentence, and joins the segments by right-branching."""

    def __init__(self, config: ClassEdgeConfig, inputs: Inputs) -> None:
        super().__init__()
        self.words = SpelledWords(inputs.vocabulary_size, config.max_words)
        self.classes = nn.ModuleList(WordClasses(self.words.size, config.classes) for _ in range(_CLASS_MODELS))

    def start(self, train: Split, stages: Mapping[str, Tensor]) -> None:
        self.words.count(train.sentences)
        segments = self.words.read(train.sentences).of_segments()
        for classes in self.classes:
            assert isinstance(classes, WordClasses)
            classes.learn(segments)

    def parse(self, sentences: Sentences) -> Brackets:
        segments = self.words.read(sentences).of_segments()
        # In double precision, rounding that depends on the batch cannot change a tree.
        models = [model for model in deepcopy(self.classes).cpu().double() if isinstance(model, WordClasses)]

        def scores(rows: NDArray[np.int64]) -> NDArray[np.float64]:
            words = torch.from_numpy(segments.padded(rows))
            ratios = _LEAST_RATIO + torch.stack([model.edge_ratios(words) for model in models])
            starts, ends = ratios.log().mean(0).exp().numpy()
            return span_scores(starts / (starts + _START_HALFWAY), ends / (ends + _END_HALFWAY))

        return joined_to_the_right(best_brackets(segments.lengths, scores, cells=_CHART_CELLS), sentences)
