"""Greedy parsing. It needs a tag for each word and the scorer, and nothing else of the model."""

import copy
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Self

import numpy as np
import torch
from jaxtyping import Float
from numpy.typing import NDArray
from torch import Tensor

from data_pipelines.brackets import Brackets
from data_pipelines.sentences import Sentences
from models.vgnsl.config import VGNSLConfig
from models.vgnsl.layers import MergeScorer, MLPScorer, make_scorer
from models.vgnsl.merging import Layout, Merges, greedy, merge_all
from models.vgnsl.nodes import OriginalNodes, TagNodes
from models.vgnsl.spans import SpanVectors

_WORDS_PER_BATCH = 4096
_TIE_TOLERANCE = 1e-11


def _batches_by_length(lengths: NDArray[np.int64]) -> Iterator[NDArray[np.int64]]:
    remaining = np.argsort(-lengths, kind="stable")
    while len(remaining):
        size = max(1, _WORDS_PER_BATCH // (lengths[remaining[0]] + 2))
        yield remaining[:size]
        remaining = remaining[size:]


class GreedyParser(torch.nn.Module):
    tags: Tensor

    def __init__(self, config: VGNSLConfig, tags: Float[Tensor, "word dim"], scorer: MergeScorer) -> None:
        super().__init__()
        self.config = config
        self.scorer = scorer
        self.register_buffer("tags", tags)

    @classmethod
    def from_weights(cls, config: VGNSLConfig, weights: Mapping[str, Tensor]) -> Self:
        scorer = make_scorer(config)
        scorer.load_state_dict({name: weights[f"scorer.{name}"] for name in scorer.state_dict()})
        return cls(config, weights["tags"], scorer)

    def weights(self) -> dict[str, Tensor]:
        return {"tags": self.tags, **self.scorer.state_dict(prefix="scorer.")}

    @torch.no_grad()
    def word_tags(self) -> NDArray[np.float32]:
        """Return each word's tag. A 1-d tag is negated if need be, so that a pair's score rises with it.

        The reward is for merging concrete spans, so a higher tag then means a more concrete word.
        """
        tags = self.tags
        if tags.shape[1] == 1:
            high = tags.amax(0)
            low = tags.amin(0)
            tags = tags if self.scorer(high, high) >= self.scorer(low, low) else -tags
        return tags.cpu().numpy()

    @torch.no_grad()
    def merges(self, layout: Layout) -> Merges:
        tags = self.tags[layout.words]
        if self.config.is_original and isinstance(self.scorer, MLPScorer):
            # Matrix products round differently from batch to batch, which would decide the ties of a repeated word.
            nodes = OriginalNodes(SpanVectors(layout, tags.double()), copy.deepcopy(self.scorer).double())
            return merge_all(layout, nodes, partial(greedy, tolerance=_TIE_TOLERANCE))
        return merge_all(layout, TagNodes(layout, tags, self.scorer, self.config.combine), greedy)

    def parse(self, sentences: Sentences) -> Brackets:
        span_rows = [np.empty((0, 3), dtype=np.int64)]
        for rows in _batches_by_length(sentences.lengths):
            tokens = torch.from_numpy(sentences.padded(rows)).to(self.tags.device)
            layout = Layout(tokens, torch.from_numpy(sentences.lengths[rows]))
            sentence_rows = rows[layout.order[layout.sentence].cpu().numpy()]
            # Deleting the markers moves every edge one to the left, within the sentence.
            spans = np.clip(self.merges(layout).spans.cpu().numpy() - 1, 0, sentences.lengths[sentence_rows, None])
            span_rows.append(np.column_stack([sentence_rows, spans]))
        return Brackets.from_arrays(sentences.lengths, *np.concatenate(span_rows).T)
