from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout, linear, pad

from data_pipelines.batching import Batch
from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Split
from data_pipelines.sentences import END, START, Sentences
from models.api import Model, Prediction
from models.config import Inputs
from models.nn.layers import real_positions
from models.nn.words import CommonWords
from models.onlstm.config import ONLSTMConfig
from models.onlstm.decoders import original, unbiased
from models.onlstm.layer import OrderedLayer

_DECODERS = {"language": original, "unbiased": unbiased}
_ROWS_AT_ONCE = 128


class ONLSTM(Model):
    def __init__(self, config: ONLSTMConfig, inputs: Inputs) -> None:
        super().__init__()
        self.config = config
        self.words = CommonWords(inputs.vocabulary_size, config.max_words)
        # The output layer shares these weights.
        self.embedding = nn.Embedding(self.words.size, config.word_size)
        nn.init.uniform_(self.embedding.weight, -0.1, 0.1)
        self.bias = nn.Parameter(torch.zeros(self.words.size))
        sizes = [config.word_size, *[config.lstm_size] * (config.layers - 1), config.word_size]
        self.layers = nn.ModuleList(
            OrderedLayer(*pair, chunk=config.chunk_size, weight_dropout=config.weight_dropout)
            for pair in pairwise(sizes)
        )

    def start(self, train: Split, stages: Mapping[str, Tensor]) -> None:
        self.words.count(train.sentences)
        super().start(train, stages)

    def _locked_dropout(self, states: Tensor, rate: float) -> Tensor:
        """Apply dropout to the same units at every position."""
        return states * dropout(torch.ones_like(states[:, :1]), rate, self.training)

    def _run(self, words: Tensor, layers: int) -> tuple[Tensor, Tensor]:
        states = self.embedding(pad(words, (1, 0), value=START))
        for number in range(layers):
            rate = self.config.hidden_dropout if number else self.config.input_dropout
            states, distances = self.layers[number](self._locked_dropout(states, rate))
        return states, distances[:, 1:]

    def _next_words(self, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits over the vocabulary at each position, and the word that comes next."""
        words = self.words(tokens)
        states = self._locked_dropout(self._run(words, self.config.layers)[0], self.config.output_dropout)
        targets = pad(words, (0, 1))
        targets[torch.arange(len(words)), lengths] = END
        real = real_positions(lengths + 1, targets)
        return linear(states[real], self.embedding.weight, self.bias), targets[real]

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        return {"loss": cross_entropy(*self._next_words(batch.tokens, batch.lengths))}

    def _batches(self, sentences: Sentences) -> Iterator[tuple[NDArray[np.int64], Tensor]]:
        order = sentences.lengths.argsort(kind="stable")
        for rows in filter(len, np.split(order, range(_ROWS_AT_ONCE, len(order), _ROWS_AT_ONCE))):
            yield rows, torch.from_numpy(sentences.padded(rows)).to(self.bias.device)

    @torch.no_grad()
    def log_likelihood(self, sentences: Sentences) -> float:
        return -sum(
            cross_entropy(*self._next_words(tokens, torch.from_numpy(sentences.lengths[rows])), reduction="sum").item()
            for rows, tokens in self._batches(sentences)
        )

    @torch.no_grad()
    def _distances(self, sentences: Sentences) -> list[list[float]]:
        # Double precision makes the rounding that depends on the rest of the batch too small to change a tree.
        double_model = deepcopy(self).double().eval()
        distances: list[list[float]] = [[] for _ in sentences.lengths]
        for rows, tokens in self._batches(sentences):
            words = double_model.words(tokens)
            for row, padded in zip(rows, double_model._run(words, self.config.parsing_layer)[1].tolist(), strict=True):
                distances[row] = padded[: sentences.lengths[row]]
        return distances

    def parse(self, sentences: Sentences) -> Brackets:
        decoder = _DECODERS[self.config.language_output]
        return Brackets.from_spans(sentences.lengths, map(decoder, self._distances(sentences)))

    def predict(self, split: Split) -> Prediction:
        distances = self._distances(split.sentences)
        lengths = split.sentences.lengths
        return Prediction(
            {name: Brackets.from_spans(lengths, map(decoder, distances)) for name, decoder in _DECODERS.items()}
        )
