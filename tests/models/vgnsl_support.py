import numpy as np
import pytest
import torch

from data_pipelines.batching import Batch
from data_pipelines.sentences import Sentences
from models.vgnsl import fast
from models.vgnsl.merging import Layout


def sentences_of(rows):
    return Sentences(np.concatenate(rows).astype(np.int32), np.array([len(row) for row in rows]))


def batch_of(rows, images):
    sentences = sentences_of(rows)
    tokens = torch.from_numpy(sentences.padded(np.arange(len(rows))))
    return Batch(tokens, torch.from_numpy(sentences.lengths), images)


def _in_order_of_merges(layout, positions):
    turns = zip(layout.order[layout.sentence].tolist(), layout.step.tolist(), strict=True)
    return torch.tensor([positions[row][step] for row, step in turns], device=layout.device)


def fast_objective(network, batch, positions):
    """The fast form in torch, with the given merges in place of sampled ones."""

    def replay(layout):
        chosen = _in_order_of_merges(layout, positions)
        return lambda level, scores: chosen[level.merges]

    return fast.objective(network, batch, replay)


def compiled_objective(network, batch, positions):
    """Likewise for the compiled form, with noise that leaves it no choice."""
    pytest.importorskip("numba")
    from models.vgnsl.compiled.objective import objective

    layout = Layout(batch.tokens, batch.lengths)
    noise = torch.where(layout.columns[:-2] == _in_order_of_merges(layout, positions)[:, None], 0, -torch.inf)
    return objective(network, layout, network.project(batch.images[layout.order]), noise)


def gradients(network, loss):
    network.zero_grad()
    loss.backward()
    return {name: parameter.grad.to_dense() for name, parameter in network.named_parameters()}
