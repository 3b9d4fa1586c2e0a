"""A sample of a data set's training sentences, for a learning curve."""

from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from data_pipelines.corpus import Corpus, Images
from data_pipelines.errors import InputError
from data_pipelines.sentences import SPECIAL_WORDS, Vocabulary
from data_pipelines.sources.source import Source


def sampled_rows(total: int, size: int | None) -> NDArray[np.bool_]:
    """Flag the training sentences of a sample. It is the same for every seed, and lies inside each larger one."""
    ranks = np.random.RandomState(0).permutation(total)  # the legacy stream is the one that NumPy keeps stable
    return ranks < (size or total)


def _vocabulary(corpus: Corpus, lines: list[str]) -> Vocabulary:
    """Keep the words that the sample has as often as the whole set has its rarest known word."""
    known = corpus.vocabulary
    whole = Counter(known.encode(corpus.captions["train"]).ids.tolist())
    least = min((count for word, count in whole.items() if word >= len(SPECIAL_WORDS)), default=1)
    counts = np.bincount(known.encode(lines).ids, minlength=len(known))
    counts[: len(SPECIAL_WORDS)] = least
    return replace(known, words=tuple(word for word, count in zip(known.words, counts, strict=True) if count >= least))


def with_sample(source: Source, size: int | None) -> Source:
    """Return the data set with only `size` training sentences, and their vocabulary. Dev and test stay whole."""
    corpus = source.corpus
    total = len(corpus.captions["train"])
    if size and corpus.objects:
        raise InputError(f"train.sentences={size} is for sentences and captions, and {corpus.name} is of objects")
    if not size or size >= total:
        return source
    rows = np.flatnonzero(sampled_rows(total, size))
    lines = [corpus.captions["train"][row] for row in rows.tolist()]
    images = dict(corpus.images)
    if "train" in images:
        images["train"] = Images(images["train"].features, images["train"].rows[rows])
    captions = {**corpus.captions, "train": lines}
    sample = replace(corpus, vocabulary=_vocabulary(corpus, lines), captions=captions, images=images)
    note = f"Training reads a sample of {size:,} of the {total:,} training {corpus.noun}s, and only its vocabulary."
    return replace(source, corpus=sample, notes=[*source.notes, note])
