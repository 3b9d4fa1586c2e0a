"""Signs in the data that a sweep's figures will mean nothing. They are said before training, and under the table."""

from collections.abc import Iterator

import numpy as np

from data_pipelines.corpus import Corpus
from data_pipelines.sentences import UNKNOWN
from orchestrator.workload.workload import Workload

# Features of unit length have a root mean square near 0.02, and a ResNet's have one near 1.
_USUAL_SCALE = (1e-4, 100.0)
_MOST_UNKNOWN = 0.5
_MOST_SEEN = 0.2


def _of_features(corpus: Corpus) -> Iterator[str]:
    sample = corpus.feature_sample
    if not sample.size:
        return
    scale = float(np.sqrt(np.square(sample, dtype=np.float64).mean()))
    if not scale:
        yield "the image features are all zero, so a grounded model learns nothing from them"
    elif len(sample) > 1 and not np.ptp(sample, axis=0).any():
        yield "every image has the same features, so a grounded model learns nothing from them"
    elif not _USUAL_SCALE[0] < scale < _USUAL_SCALE[1]:
        yield f"the image features are far out of scale: their root mean square is {scale:.2g}, where about 1 is usual"


def doubts(workload: Workload) -> Iterator[str]:
    corpus = workload.corpus
    rows = workload.spec.with_stages()
    if any(row.model.is_grounded for row in rows):
        yield from _of_features(corpus)
    unknown = np.mean(workload.train.sentences.ids == UNKNOWN)
    if unknown > _MOST_UNKNOWN:
        yield f"{unknown:.0%} of the training words are outside the vocabulary, so the models read them all as one word"
    if not corpus.generated:  # a small grammar repeats itself, and its tables are marked already
        trained_on = set(map(str.lower, corpus.captions["train"]))
        seen = np.mean([text.lower() in trained_on for text in corpus.captions["test"]])
        if seen > _MOST_SEEN:
            yield f"{seen:.0%} of the test sentences are also in training, so the scores are not of unseen text"
