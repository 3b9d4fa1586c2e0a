"""`treesweep evaluate`: score one file of trees against another."""

import gc
import json
from argparse import Namespace
from dataclasses import asdict
from typing import Any

from data_pipelines.errors import InputError
from data_pipelines.files import read_lines
from data_pipelines.gold import match_gold
from data_pipelines.trees import brackets_of, read_trees
from orchestrator.console import warn
from orchestrator.evaluation.scores import Scorer
from orchestrator.spec.conventions import LABELS, describe_method


def run(arguments: Namespace) -> int:
    # Trees are many small lists with no cycles, which the collector would search again and again.
    gc.disable()
    try:
        return _evaluate(arguments)
    finally:
        gc.enable()


def _evaluate(arguments: Namespace) -> int:
    trees, predicted = read_trees(arguments.gold), read_trees(arguments.predicted)
    gold = match_gold(trees, [tree.words for tree in predicted], path=arguments.gold, other=arguments.predicted)
    for warning in gold.warnings:
        warn(warning)
    if arguments.punctuation == "kim" and not (gold := gold.tagged(read_lines(arguments.gold))).is_tagged:
        raise InputError(f"{arguments.gold}: --punctuation kim goes by gold tags, and some of its trees have none")
    labels = [label for name in getattr(arguments, "labels", "").upper().split(",") if (label := name.strip())]
    limit = getattr(arguments, "max_length", None)
    options: dict[str, Any] = {"punctuation": arguments.punctuation, "labels": labels or LABELS, "max_length": limit}
    if not (scorer := Scorer(gold, arguments.convention, **options)).sentences:
        raise InputError(f"{arguments.gold}: these options leave no sentence to score")
    scores = scorer.score(brackets_of(predicted))
    if arguments.json:
        counts = {"sentences": scorer.sentences, "short_sentences": scorer.short_sentences, "left_out": scorer.left_out}
        method = {"convention": arguments.convention, "punctuation": arguments.punctuation}
        method |= {"max_length": limit} if limit else {}
        print(json.dumps(asdict(scores) | counts | method, indent=2))
        return 0
    figures = {"corpus F1": scores.corpus_f1, "sentence F1": scores.sentence_f1}
    for name, value in (figures | {f"{label} recall": recall for label, recall in scores.recall.items()}).items():
        print(f"{name:12} {value:6.2f}")
    print(describe_method(arguments.convention, arguments.punctuation) + (f"; up to {limit} tokens" if limit else ""))
    print(scorer.describe())
    return 0
