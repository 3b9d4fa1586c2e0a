"""Hard word classes by the exchange algorithm: each word in turn moves to the class that best predicts the text."""

import numpy as np
from numpy.typing import NDArray

from models.jit import Buffer, kernel

_PASSES = 10


@kernel
def _gains(pairs: Buffer, sizes: Buffer, before: Buffer, after: Buffer, repeats: int, x_log_x: Buffer) -> Buffer:
    """Return what the log likelihood of class bigrams gains if a word that has no class joins each class.

    `before` and `after` count the classes of its neighbours, and `repeats` the times that it follows itself.
    """
    classes = len(sizes)
    gains = np.zeros(classes)
    for other in range(classes):
        if after[other]:
            for own in range(classes):
                gains[own] += x_log_x[pairs[own, other] + after[other]] - x_log_x[pairs[own, other]]
        if before[other]:
            for own in range(classes):
                gains[own] += x_log_x[pairs[other, own] + before[other]] - x_log_x[pairs[other, own]]
    count = after.sum() + repeats
    for own in range(classes):
        # The loops above took the pairs within one class as two separate changes.
        within = pairs[own, own]
        counted_apart = x_log_x[within + after[own]] + x_log_x[within + before[own]] - x_log_x[within]
        gains[own] += x_log_x[within + after[own] + before[own] + repeats] - counted_apart
        gains[own] -= 2 * (x_log_x[sizes[own] + count] - x_log_x[sizes[own]])
    return gains


@kernel
def _count(pairs: Buffer, sizes: Buffer, own: int, before: Buffer, after: Buffer, repeats: int, sign: int) -> None:
    """Add a word's bigrams to a class or, with a sign of -1, take them away."""
    for other in range(len(sizes)):
        pairs[own, other] += sign * after[other]
        pairs[other, own] += sign * before[other]
    pairs[own, own] += sign * repeats
    sizes[own] += sign * (after.sum() + repeats)


@kernel
def _exchange(stream: Buffer, places: Buffer, bounds: Buffer, classes: Buffer, pairs: Buffer, x_log_x: Buffer) -> None:
    """Move each word to its best class, once. Word w is at `places[bounds[w] : bounds[w + 1]]` of the stream."""
    sizes = pairs.sum(1)
    for word in range(len(classes) - 1):
        before = np.zeros(len(sizes), np.int64)
        after = np.zeros(len(sizes), np.int64)
        repeats = 0
        for place in places[bounds[word] : bounds[word + 1]]:
            if stream[place + 1] == word:
                repeats += 1
            else:
                after[classes[stream[place + 1]]] += 1
            if stream[place - 1] != word:
                before[classes[stream[place - 1]]] += 1
        _count(pairs, sizes, classes[word], before, after, repeats, -1)
        classes[word] = 1 + _gains(pairs, sizes, before, after, repeats, x_log_x)[1:].argmax()
        _count(pairs, sizes, classes[word], before, after, repeats, 1)


def cluster(stream: NDArray[np.int64], start: NDArray[np.int64], classes: int) -> tuple[Buffer, Buffer]:
    """Improve the classes, from 1 to `classes`, that `start` gives the words. Also return the counts of class bigrams.

    `stream` is the text, with the number `len(start)` before and after each sentence. That edge has class 0.
    """
    of_words = np.append(start, 0)
    pairs = np.zeros((classes + 1, classes + 1), np.int64)
    np.add.at(pairs, (of_words[stream[:-1]], of_words[stream[1:]]), 1)
    places = stream.argsort(kind="stable")
    bounds = stream[places].searchsorted(np.arange(len(of_words)))
    counts = np.arange(len(stream) + 1)
    x_log_x = counts * np.log(counts.clip(1))
    for _ in range(_PASSES):
        _exchange(stream, places, bounds, of_words, pairs, x_log_x)
    return of_words[:-1], pairs
