import random

import torch
from torch import Tensor

from data_pipelines.brackets import Brackets, Span
from data_pipelines.corpus import Split
from data_pipelines.sentences import Sentences
from models.api import Model, Prediction
from models.baselines.config import Shape


def _balanced(start: int, end: int) -> list[Span]:
    if end - start < 2:
        return []
    middle = (start + end + 1) // 2
    return [(start, end), *_balanced(start, middle), *_balanced(middle, end)]


def _random_merges(length: int, rng: random.Random) -> list[Span]:
    edges = list(range(length + 1))
    spans = []
    while len(edges) > 2:
        left = rng.randrange(len(edges) - 2)
        del edges[left + 1]
        spans.append((edges[left], edges[left + 1]))
    return spans


class Baseline(Model):
    salt: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.register_buffer("salt", torch.randint(2**31, (1,)))

    def _spans(self, words: list[int]) -> list[Span]:
        length = len(words)
        match self.shape:
            case "left_branching" | "left_branching_punctuation":
                return [(0, end) for end in range(2, length + 1)]
            case "right_branching" | "right_branching_punctuation":
                return [(start, length) for start in range(length - 1)]
            case "balanced":
                return _balanced(0, length)
            case _:
                # Seeded by the sentence, so that its tree does not depend on what else is parsed.
                return _random_merges(length, random.Random(f"{self.salt.item()}{words}"))

    def parse(self, sentences: Sentences) -> Brackets:
        spans = (self._spans(sentences[row].tolist()) for row in range(len(sentences)))
        return Brackets.from_spans(sentences.lengths, spans)

    def predict(self, split: Split) -> Prediction:
        trees = {"language": self.parse(split.sentences)}
        if objects := split.objects:
            trees["vision"] = self.parse(Sentences(objects.images().astype("int32"), objects.counts))
        return Prediction(trees)
