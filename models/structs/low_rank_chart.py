"""The inside and outside passes of `low_rank.py` on arrays: a matrix product and a compiled loop for each width.

`low_rank_loops.py` has the loops, and the layout of the tables. A name such as `of_cells` is a gradient.
"""

import math
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from models.jit import Buffer
from models.structs.low_rank_loops import add_rows, fill_marginals, sum_parents, sum_splits

# A sum this many times the smallest normal float has lost nothing visible to underflow.
_HEADROOM = 1e11
_CACHE_LINE = 64

Multiply = Callable[[Buffer, Buffer, Buffer], object]
"""Writes the product of two matrices into a third."""


class Grammar(NamedTuple):
    words: Buffer
    """Each distinct word's weights as a left child and as a right one."""
    word_scales: Buffer
    """The log of what those weights were divided by."""
    phrases: Buffer
    root: Buffer


def _aligned(rows: int, columns: int, dtype: np.dtype[np.floating]) -> Buffer:
    """Return an empty table that starts at a cache line, where the loops' vector loads are quickest."""
    size = rows * columns * dtype.itemsize
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    first = -memory.__array_interface__["data"][0] % _CACHE_LINE
    return memory[first : first + size].view(dtype).reshape(rows, columns)


class Chart:
    def __init__(
        self, grammar: Grammar, words: Buffer, lengths: Buffer, bonus: Buffer | None, multiply: Multiply
    ) -> None:
        """`words` has a row of `grammar.words` for each sentence and position, and at least two positions."""
        self._grammar = grammar
        self._multiply = multiply
        self._words = words.T.ravel()
        batch, self._items = words.shape
        offsets = list(accumulate([0, 0, *range(batch * self._items, 0, -batch)]))
        self._offsets = np.array(offsets)
        self._rows = [slice(*ends) for ends in pairwise(offsets)]
        """The rows of each width."""
        self._dtype = grammar.root.dtype
        self._rank = len(grammar.root)
        self._children = _aligned(offsets[-1], 2 * self._rank, self._dtype)
        self._cells = _aligned(offsets[-1], self._rank, self._dtype)
        self._scales, self._divisors = np.empty((2, offsets[-1]))
        least = self._inside(np.zeros((batch, self._items, self._items), np.float32) if bonus is None else bonus)
        self._has_tree = lengths > 1
        self._lengths = np.maximum(lengths, 2)
        self._whole_rows = self._offsets[self._lengths] + np.arange(batch)
        self._wholes = self._cells[self._whole_rows]
        self._totals = np.vecdot(self._wholes, grammar.root)
        self.is_accurate = bool(self._totals.min(initial=least) >= np.finfo(self._dtype).tiny * _HEADROOM)

    def _inside(self, bonus: Buffer) -> float:
        """Fill the tables, and return the least sum that a cell was divided by."""
        grammar = self._grammar
        grammar.words.take(self._words, 0, self._children[self._rows[1]], mode="clip")  # "raise" would copy twice
        self._scales[self._rows[1]] = grammar.word_scales[self._words]
        tables = self._children, self._cells, self._scales, self._divisors
        least = math.inf
        for width, rows in enumerate(self._rows[2:], start=2):
            least = min(least, sum_splits(width, self._offsets, bonus, *tables))
            if width < self._items:
                self._multiply(self._cells[rows], grammar.phrases, self._children[rows])
        return least

    def log_z(self) -> Buffer:
        log_z = np.log(self._totals) + self._scales[self._whole_rows]
        return np.where(self._has_tree, log_z, 0).astype(self._dtype)

    def _outside(self, of_totals: Buffer, of_phrases: Buffer | None) -> tuple[Buffer, Buffer]:
        """Return the gradients of the cells and, if there is an `of_phrases` to add to, of the words' weights."""
        of_cells = _aligned(len(self._cells), self._rank, self._dtype)
        of_cells[self._rows[-1]] = 0
        # One width's gradients as children are used up before the next's, so they share memory that stays in the cache.
        scratch = _aligned(len(self._words), 2 * self._rank, self._dtype)
        product = np.empty_like(self._grammar.phrases)
        tables = self._children, self._scales, self._divisors, of_cells
        transposed = self._grammar.phrases.T.copy()
        of_wholes = of_totals[:, None] * self._grammar.root
        lengths = set(self._lengths.tolist())
        for width in range(self._items, 1, -1):
            rows = self._rows[width]
            if width < self._items:
                of_children = scratch[: rows.stop - rows.start]
                sum_parents(width, self._offsets, *tables, of_children)
                self._multiply(of_children, transposed, of_cells[rows])
                if of_phrases is not None:
                    self._multiply(self._cells[rows].T, of_children, product)
                    of_phrases += product
            if width in lengths:
                is_whole = self._lengths == width
                of_cells[self._whole_rows[is_whole]] = of_wholes[is_whole]
        if of_phrases is not None:
            sum_parents(1, self._offsets, *tables, scratch)
        return of_cells, scratch

    def gradients(self, of_log_z: Buffer) -> tuple[Buffer, Buffer, Buffer]:
        """Return the gradients of the words' weights, of the rules of phrases, and of the root."""
        of_totals = of_log_z * self._has_tree / self._totals
        of_phrases = np.zeros_like(self._grammar.phrases)
        of_words = np.zeros_like(self._grammar.words)
        add_rows(self._outside(of_totals, of_phrases)[1], self._words, of_words)
        return of_words, of_phrases, np.vecdot(self._wholes.T, of_totals)

    def marginals(self) -> Buffer:
        """Return each span's probability, indexed by sentence, first word and last word."""
        of_cells = self._outside(self._has_tree / self._totals, None)[0]
        marginals = np.zeros((len(self._lengths), self._items, self._items), self._dtype)
        fill_marginals(self._offsets, self._cells, of_cells, marginals)
        return marginals
