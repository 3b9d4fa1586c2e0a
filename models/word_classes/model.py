from collections.abc import Mapping

import numpy as np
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
from models.word_classes.edges import CLASS_MODELS, edge_scores
from models.word_classes.hmm import WordClasses


class ClassEdgeParser(Model):
    """Parses each segment as the edge parser does a sentence, and joins the segments by right-branching."""

    def __init__(self, config: ClassEdgeConfig, inputs: Inputs) -> None:
        super().__init__()
        self.words = SpelledWords(inputs.vocabulary_size, config.max_words)
        self.classes = nn.ModuleList(WordClasses(self.words.size, config.classes) for _ in range(CLASS_MODELS))

    def start(self, train: Split, stages: Mapping[str, Tensor]) -> None:
        self.words.count(train.sentences)
        segments = self.words.read(train.sentences).of_segments()
        for classes in self.classes:
            assert isinstance(classes, WordClasses)
            classes.learn(segments)

    def parse(self, sentences: Sentences) -> Brackets:
        segments = self.words.read(sentences).of_segments()
        edges = edge_scores(self.classes, segments)

        def scores(rows: NDArray[np.int64]) -> NDArray[np.float64]:
            return span_scores(*edges[:, segments.places(rows)])

        return joined_to_the_right(best_brackets(segments.lengths, scores), sentences)
