"""The compiled form of Viterbi's chart. `log_chart.py` has the plain one, and both add in the same order."""

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from models.jit import Buffer, array_of, kernel
from models.structs.log_chart import IMPOSSIBLE
from models.structs.potentials import Potentials


@kernel
def _offer(cell: Buffer, pairs: Buffer, rules: Buffer, peaks: Buffer, first_left: int, first_right: int) -> None:
    """Raise each parent's score in `cell` to the best that these pairs of children give it."""
    weakest = cell.min()
    for left in range(pairs.shape[0]):
        has_changed = False
        for right in range(pairs.shape[1]):
            pair = pairs[left, right]
            # Most pairs can raise no parent, even by their likeliest rule.
            if pair + peaks[first_left + left, first_right + right] > weakest:
                parents = rules[first_left + left, first_right + right]
                for parent in range(len(cell)):
                    score = pair + parents[parent]
                    cell[parent] = score if score > cell[parent] else cell[parent]
                has_changed = True
        if has_changed:
            weakest = cell.min()


@kernel
def _raise_pairs(pairs: Buffer, lefts: Buffer, rights: Buffer) -> None:
    for left in range(len(lefts)):
        row = pairs[left]
        for right in range(len(rights)):
            score = lefts[left] + rights[right]
            row[right] = score if score > row[right] else row[right]


@kernel
def _fill(leaves: Buffer, lengths: Buffer, rules: Buffer, peaks: Buffer, chart: Buffer) -> None:
    nonterminals = chart.shape[3]
    preterminals = leaves.shape[2]
    two_leaves = np.empty((preterminals, preterminals))
    leaf_phrase = np.empty((preterminals, nonterminals))
    phrase_leaf = np.empty((nonterminals, preterminals))
    phrases = np.empty((nonterminals, nonterminals))
    for row in range(len(lengths)):
        grammar = min(row, len(rules) - 1)
        own = rules[grammar]
        peak = peaks[grammar]
        cells = chart[row]
        words = leaves[row]
        for width in range(2, lengths[row] + 1):
            for start in range(lengths[row] - width + 1):
                cell = cells[start, width]
                cell[:] = -np.inf
                if width == 2:
                    two_leaves[:] = -np.inf
                    _raise_pairs(two_leaves, words[start], words[start + 1])
                    _offer(cell, two_leaves, own, peak, nonterminals, nonterminals)
                    continue
                leaf_phrase[:] = -np.inf
                _raise_pairs(leaf_phrase, words[start], cells[start + 1, width - 1])
                _offer(cell, leaf_phrase, own, peak, nonterminals, 0)
                phrase_leaf[:] = -np.inf
                _raise_pairs(phrase_leaf, cells[start, width - 1], words[start + width - 1])
                _offer(cell, phrase_leaf, own, peak, 0, nonterminals)
                phrases[:] = -np.inf
                for split in range(2, width - 1):
                    _raise_pairs(phrases, cells[start, split], cells[start + split, width - split])
                _offer(cell, phrases, own, peak, 0, 0)


def best_chart(potentials: Potentials) -> list[Float[Tensor, "batch _start nonterminal"]]:
    """Return the best log scores for each width from 2, given potentials in double precision with no bonus."""
    batch, items, _ = potentials.emission.shape
    rules = potentials.binary.clamp_min(IMPOSSIBLE).permute(0, 2, 3, 1).contiguous()
    leaves = potentials.leaves().clamp_min(IMPOSSIBLE)
    chart = torch.full((batch, items, items + 1, potentials.nonterminals), IMPOSSIBLE, dtype=torch.float64)
    _fill(array_of(leaves), array_of(potentials.lengths), array_of(rules), array_of(rules.amax(3)), chart.numpy())
    return [chart[:, : items - width + 1, width] for width in range(2, items + 1)]
