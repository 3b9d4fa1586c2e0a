"""`treesweep evaluate`: score one file of trees against another."""

import json
from argparse import Namespace
from dataclasses import asdict
from typing import Any

from data_pipelines.errors import InputError
from data_pipelines.formats.bracketed import TreeFile
from data_pipelines.sources.gold import Gold, match_gold
from data_pipelines.text.alignment import parse_for
from data_pipelines.text.tags import universal_tags
from data_pipelines.tokens import as_scored, is_punctuation
from data_pipelines.trees import Tree, brackets_of
from orchestrator.console import warn
from orchestrator.evaluation.labels import labels_to_show, labels_to_store
from orchestrator.evaluation.parse_files import read_parses
from orchestrator.evaluation.scores import Scorer
from orchestrator.spec.conventions import COMMONEST, describe_method


def _matched(arguments: Namespace) -> tuple[Gold, list[Tree]]:
    """Read both files, and fit each predicted tree to its gold tree's words where it can be."""
    file = TreeFile.load(arguments.gold).without_blank_lines()
    parsed = file.read(file.notation(brackets=arguments.brackets, leaves=arguments.leaves)).parsed
    tags = universal_tags(parsed)
    by_tag = arguments.punctuation == "kim"
    untagged = [entry.line for entry, line in zip(parsed, tags, strict=True) if not line]
    if by_tag and untagged:
        raise InputError(
            f"{arguments.gold}, line {untagged[0]}: --punctuation kim goes by gold tags, and this tree lacks some. "
            "Use --punctuation drop"
        )
    sentences = [entry.tree.words for entry in parsed]
    predicted = [entry.tree for entry in read_parses(arguments.predicted, sentences)]
    hint = ""
    for row, (words, parse) in enumerate(zip(sentences, predicted, strict=False)):
        if parse.words != words:
            marks = [tag == "." for tag in tags[row]] if by_tag else [is_punctuation(as_scored(word)) for word in words]
            fitted = parse_for(parse, words, () if arguments.punctuation == "keep" else marks)
            if not fitted and parse_for(parse, words, marks):
                hint = ". If the parser never saw punctuation, add --punctuation drop"
            predicted[row] = fitted or parse
    try:
        gold = match_gold(parsed, [tree.words for tree in predicted], path=arguments.gold, other=arguments.predicted)
    except InputError as error:
        raise InputError(f"{error}{hint}") from None
    return gold, predicted


def run(arguments: Namespace) -> int:
    gold, predicted = _matched(arguments)
    for warning in gold.warnings:
        warn(warning)
    labels = [label for name in arguments.labels.upper().split(",") if (label := name.strip())]
    labels = labels_to_show(labels, gold) if labels else labels_to_store([COMMONEST], gold)
    limit = arguments.max_length
    options: dict[str, Any] = {"punctuation": arguments.punctuation, "labels": labels, "max_length": limit}
    scorer = Scorer(gold, arguments.convention, **options)
    if not scorer.sentences:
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
