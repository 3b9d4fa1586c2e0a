"""The other reading of a tree's attachments, for a teacher that leaves the choice to its pupil."""

import numpy as np

from data_pipelines.brackets import Brackets


def attached_high(trees: Brackets) -> Brackets:
    """Turn each `(word (phrase rest))` that ends a sentence, but is not all of it, into `((word phrase) rest)`.

    So "(on ((a table) (near it)))" becomes "((on (a table)) (near it))". Only the shapes are read, never the words.
    """
    sentence = trees.sentence
    start = trees.start.copy()
    end = trees.end.copy()
    spine = np.flatnonzero(end == trees.lengths[sentence])
    outer = spine[:-2]
    inner = spine[1:-1]
    rest = spine[2:]
    fits = (sentence[outer] == sentence[rest]) & (start[outer] > 0)
    fits &= (start[inner] == start[outer] + 1) & (start[rest] > start[inner] + 1)
    start[inner[fits]] = trees.start[outer[fits]]
    end[inner[fits]] = trees.start[rest[fits]]
    return Brackets.from_arrays(trees.lengths, sentence, start, end)
