"""Soft word classes: a hidden Markov model, whose state 0 is the edge of a sentence."""

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from data_pipelines.sentences import Sentences

_STEPS = 100
_MOST_PASSES = 20
_BATCH_SIZE = 256
# A batch is padded to its longest sentence, so EM leaves the longest out.
_MOST_WORDS = 25
# Step t of stepwise EM moves the counts by (t + delay) ** -power. The delay keeps most of the clustering at first.
_DELAY = 20
_POWER = 0.6
_OUTSIDE_ITS_CLUSTER = 0.2
_LEAST_EMISSION = 1e-5
_LEAST_TRANSITION = 1e-4
_Words = Int[Tensor, "batch word"]
_Real = Bool[Tensor, "batch word"]


def _normalised(weights: Tensor) -> Tensor:
    return weights / weights.sum(-1, keepdim=True)


class WordClasses(nn.Module):
    transitions: Float[Tensor, "state next_state"]
    emissions: Float[Tensor, "word state"]
    shares: Float[Tensor, " state"]
    """How common each state is."""

    def __init__(self, words: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("transitions", torch.zeros(classes + 1, classes + 1))
        self.register_buffer("emissions", torch.zeros(words, classes + 1))
        self.register_buffer("shares", torch.zeros(classes + 1))

    def _forward_and_backward(self, words: _Words, real: _Real) -> tuple[Tensor, Tensor]:
        """Return p(state | words so far) from the opening edge on, and p(words from here | state) to the closing one.

        So each has one place more than the words. The second is known only up to a scale.
        """
        edge = torch.zeros_like(self.shares).expand(len(words), -1).clone()
        edge[:, 0] = 1
        emitted = self.emissions[words]
        forward = [edge]
        for place in range(words.shape[1]):
            forward.append(_normalised(forward[-1] @ self.transitions * emitted[:, place]))
        backward = [edge]
        for place in reversed(range(words.shape[1])):
            weights = _normalised(backward[-1] @ self.transitions.T * emitted[:, place])
            backward.append(torch.where(real[:, place, None], weights, edge))
        return torch.stack(forward, 1), torch.stack(backward[::-1], 1)

    def expected_counts(self, words: _Words, real: _Real) -> tuple[Tensor, Tensor]:
        """Return the expected counts of each pair of states, and of each word in each state."""
        forward, backward = self._forward_and_backward(words, real)
        # There is a transition into each word, and one into the closing edge.
        is_transition = nn.functional.pad(real, (1, 0), value=True)
        before = forward[is_transition]
        after = backward[is_transition]
        reached = before @ self.transitions * after
        totals = reached.sum(1, keepdim=True)
        of_pairs = self.transitions * (before.T @ (after / totals))
        into_word = nn.functional.pad(real, (0, 1))[is_transition]
        return of_pairs, torch.zeros_like(self.emissions).index_add_(0, words[real], (reached / totals)[into_word])

    def _estimate(self, of_pairs: Tensor, of_words: Tensor) -> None:
        transitions = of_pairs + _LEAST_TRANSITION
        transitions[0, 0] = 0
        self.transitions.copy_(_normalised(transitions))
        emissions = of_words + _LEAST_EMISSION
        self.emissions.copy_(emissions / emissions.sum(0))
        self.emissions[:, 0] = 0
        self.shares.copy_(_normalised(of_pairs.sum(1)))

    def learn(self, sentences: Sentences) -> None:
        """Cluster the words, and refine the clusters by stepwise EM. It draws from torch's global random stream."""
        from models.word_classes.clustering import cluster  # it loads Numba, which parsing a line can do without

        words, states = self.emissions.shape
        device = self.emissions.device
        stream = np.insert(sentences.ids.astype(np.int64), [0, *sentences.lengths.cumsum()], words)
        classes, pairs = cluster(stream, torch.randint(1, states, (words,)).numpy(), states - 1)
        memberships = _normalised(torch.eye(states)[classes] + _OUTSIDE_ITS_CLUSTER / states)
        counts = torch.from_numpy(np.bincount(sentences.ids, minlength=words)) + 0.1
        batch_share = _BATCH_SIZE / len(sentences)
        of_words = (batch_share * counts[:, None] * memberships).to(device)
        of_pairs = (batch_share * torch.from_numpy(pairs + 1)).to(device)
        usable = np.flatnonzero(sentences.lengths <= max(_MOST_WORDS, np.median(sentences.lengths)))
        for step in range(min(_STEPS, _MOST_PASSES * len(usable) // _BATCH_SIZE)):
            self._estimate(of_pairs, of_words)
            rows = usable[torch.randint(len(usable), (_BATCH_SIZE,)).numpy()]
            batch = torch.from_numpy(sentences.padded(rows))
            real = torch.arange(batch.shape[1]) < torch.from_numpy(sentences.lengths[rows, None])
            new_pairs, new_words = self.expected_counts(batch.to(device), real.to(device))
            rate = (step + _DELAY) ** -_POWER
            of_pairs.lerp_(new_pairs, rate)
            of_words.lerp_(new_words, rate)
        self._estimate(of_pairs, of_words)

    def edge_ratios(self, words: _Words) -> Float[Tensor, "2 batch word"]:
        """For sentences of one length, say how much likelier than chance an edge is before each word, and after it.

        The first reads the words from there on, and the second the words up to there.
        """
        forward, backward = self._forward_and_backward(words, torch.ones_like(words, dtype=torch.bool))
        starts = backward[:, :-1] @ self.transitions[0] / (backward[:, :-1] @ self.shares)
        ends = forward[:, 1:] @ self.transitions[:, 0] / self.shares[0]
        return torch.stack([starts, ends])
