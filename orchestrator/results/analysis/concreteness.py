"""Table 3: how well 1-d tags correlate with other estimates of concreteness."""

import statistics
from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from data_pipelines.sentences import fold
from models.api import RewardsWords
from orchestrator.results.analysis.neighbours import MOST_IMAGES, NEIGHBOURS, hessel_scores
from orchestrator.results.analysis.study import Study
from orchestrator.results.tables import Number, Table
from orchestrator.spec.plan import inputs_of

_Estimate = NDArray[np.float64]
"""A value for each word of the vocabulary, or NaN where there is none."""


def _model_estimate(study: Study, name: str | None) -> _Estimate:
    """Average each word's reward over the seeds, at the last epoch: only that keeps the image projection."""
    rewards = []
    for seed in study.seeds(name):
        model = seed.trial.configuration.model.build(inputs_of(seed.trial, study.sweep.inputs))
        if isinstance(model, RewardsWords) and (state := study.sweep.store.trial(seed.trial.id).state()):
            model.load_state_dict(state[1])
            rewards.append(model.word_rewards(study.sweep.train))
    return np.mean(rewards, axis=0) if rewards else np.full(len(study.counts), np.nan)


def _correlation(tags: Sequence[NDArray[np.float32]], estimate: _Estimate, words: NDArray[np.int64]) -> Number:
    try:
        values = [statistics.correlation(seed[words, 0].tolist(), estimate[words].tolist()) for seed in tags]
        return Number(statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else None, ".2f")
    except statistics.StatisticsError:  # no seed, under two words, or no variation
        return Number()


def concreteness_table(study: Study) -> Table:
    analysis = study.sweep.spec.settings.analysis
    vocabulary = study.corpus.vocabulary.words
    ratings = study.sweep.norms
    folded = list(map(fold, vocabulary))
    shared = {name: np.array([ratings[name].get(word, np.nan) for word in folded]) for name in ratings}
    hessel = np.full(len(vocabulary), np.nan)
    widest = study.commonest(max(analysis.word_sets))
    deque(study.corpus.feature_blocks("train"), maxlen=0)  # refuses features that have changed since training
    scores = hessel_scores(study.sweep.train, widest)
    hessel[widest] = np.log(np.where(scores > 0, scores, np.nan))
    estimates = {name: [words] * len(analysis.rows) for name, words in (shared | {"Hessel et al.": hessel}).items()}
    estimates["the reference model"] = [_model_estimate(study, row.reference) for row in analysis.rows]
    tags = [study.word_tags(row.variants[0]) for row in analysis.rows]
    rows: list[list[str | Number]] = []
    for name, by_row in estimates.items():
        for limit in analysis.word_sets:
            commonest = study.commonest(limit)
            known = [commonest[np.isfinite(estimate[commonest])] for estimate in by_row]
            cells = map(_correlation, tags, by_row, known)
            rows.append([name, f"{max(map(len, known)):,} of {len(commonest):,}", *cells])
    notes = [
        f"A cell is Pearson's r between the tags of {analysis.columns[0]} and an estimate: the seeds' mean, ± their "
        "standard deviation (n-1). A tag's sign is set by the scorer's weights alone.",
        "The words are the commonest of the training captions that have a letter, less those that the estimate lacks.",
        f"Hessel et al.'s is the log of their score, from the {NEIGHBOURS} nearest of up to {MOST_IMAGES:,} images.",
        "The reference model's estimate is a word's reward as a span in the last epoch, averaged over seeds.",
        *([] if shared else ["No norms were given: norms=FILE adds a row."]),
    ]
    return Table("concreteness", ["estimate", "words", *(row.name for row in analysis.rows)], rows, notes)
