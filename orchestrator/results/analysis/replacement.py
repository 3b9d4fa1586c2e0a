"""Table 4: F1 after every noun of a test caption is replaced with the most concrete one."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from data_pipelines.sentences import Sentences
from orchestrator.evaluation.scores import Scorer
from orchestrator.results.analysis.study import Study
from orchestrator.results.rows import TrialResult
from orchestrator.results.tables import Number, Table
from orchestrator.selection.agreement import pairwise_f1
from orchestrator.spec.conventions import describe_method

_LEAST_SEEDS_TO_DISAGREE = 3


def with_nouns_replaced(sentences: Sentences, tags: Sequence[Sequence[str]], noun: int) -> Sentences:
    """Replace every noun with `noun`. A sentence with no tags stays as it is."""
    is_noun = [tag == "NOUN" for line, size in zip(tags, sentences.lengths, strict=True) for tag in line or [""] * size]
    word_ids = None if sentences.word_ids is None else np.where(is_noun, noun, sentences.word_ids).astype(np.int32)
    return Sentences(np.where(is_noun, noun, sentences.ids).astype(np.int32), sentences.lengths, word_ids)


def _least_agreeing(study: Study, seeds: Sequence[TrialResult]) -> tuple[int, str]:
    table = pairwise_f1([study.trees(seed, "dev") for seed in seeds], study.convention)
    np.fill_diagonal(table, np.nan)
    means = np.nanmean(table, axis=1)
    odd = int(means.argmin())
    rest = np.nanmean(np.delete(np.delete(table, odd, 0), odd, 1))
    seed = seeds[odd].trial.seed
    return odd, f"seed {seed}, whose dev F1 with the rest is {means[odd]:.1f}, where theirs is {rest:.1f}"


def replacement_table(study: Study) -> Table:
    settings = study.sweep.spec.settings
    gold = study.sweep.source.gold["test"]
    scorer = Scorer(gold, study.convention, punctuation=settings.scoring.punctuation)
    sentences = study.corpus.split("test").sentences

    def change(seeds: Sequence[TrialResult], replaced: Sentences) -> list[Number]:
        if not seeds:
            return [Number()] * 2
        after = fmean(scorer.score(study.parse(seed, replaced)).corpus_f1 for seed in seeds)
        before = study.results[seeds[0].trial.configuration.name].row().by_seed
        return [Number(fmean(before[seed.trial.seed]["f1"] for seed in seeds)), Number(after)]

    rows = list[list[str | Number]]()
    notes = []
    for row in settings.analysis.rows:
        seeds = list(study.seeds(row.variants[0]))
        tags = study.word_tags(row.variants[0])
        if row.without_outlier and len(tags) >= _LEAST_SEEDS_TO_DISAGREE:
            odd, why = _least_agreeing(study, seeds)
            del seeds[odd], tags[odd]
            notes.append(f"{row.name} leaves out {row.variants[0]}'s {why}.")
        elif row.without_outlier:
            tags = []
        if not tags or not (nouns := study.nouns_by_concreteness(tags)):
            rows.append([row.name, "-", *[Number()] * 4])
            continue
        replaced = with_nouns_replaced(sentences, gold.tags, nouns[0])
        cells = [*change(seeds, replaced), *change(study.seeds(row.reference), replaced)]
        rows.append([row.name, study.corpus.vocabulary.words[nouns[0]], *cells])
    notes += [
        f"A cell is the mean corpus F1 on test: {describe_method(study.convention, settings.scoring.punctuation)}.",
        "The noun has the best mean rank among the variant's tags. The nouns that it replaces are told by "
        "the gold tags, so 'after' is an analysis, and no unsupervised result.",
    ]
    models = [f"{name}, {when}" for name in (settings.analysis.columns[0], "reference") for when in ("before", "after")]
    return Table("noun replacement", ["setting", "noun", *models], rows, notes)
