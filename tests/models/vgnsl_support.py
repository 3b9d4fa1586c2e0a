import numpy as np
import torch

from data_pipelines.batching import Batch
from data_pipelines.sentences import Sentences
from models.vgnsl import fast


def sentences_of(rows):
    return Sentences(np.concatenate(rows).astype(np.int32), np.array([len(row) for row in rows]))


def batch_of(rows, images):
    sentences = sentences_of(rows)
    tokens = torch.from_numpy(sentences.padded(np.arange(len(rows))))
    return Batch(tokens, torch.from_numpy(sentences.lengths), images)


def fast_objective(network, batch, positions):
    """Training's own objective, with the given merges in place of sampled ones."""

    def replay(layout):
        turns = zip(layout.order[layout.sentence].tolist(), layout.step.tolist(), strict=True)
        chosen = torch.tensor([positions[row][step] for row, step in turns], device=layout.device)
        return lambda level, scores: chosen[level.merges]

    return fast.objective(network, batch, replay)


def gradients(network, loss):
    network.zero_grad()
    loss.backward()
    return {name: parameter.grad.to_dense() for name, parameter in network.named_parameters()}
