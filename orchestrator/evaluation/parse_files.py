"""Read the trees that another program predicted."""

from collections.abc import Sequence

from data_pipelines.errors import shorten
from data_pipelines.formats.bracketed import TreeFile
from data_pipelines.formats.treebank.parsing import ParsedTree
from data_pipelines.storage.remote import Location
from data_pipelines.text.alignment import may_be_unscored, parse_for
from data_pipelines.text.readings import best_reading, in_order
from data_pipelines.trees import Tree
from orchestrator.console import warn


def _fits(tree: Tree, words: Sequence[str]) -> bool:
    if tree.words == words:
        return True
    return parse_for(tree, words, may_be_unscored(words)) is not None


def read_parses(path: Location, sentences: Sequence[Sequence[str]]) -> list[ParsedTree]:
    """Read another program's trees of these sentences, and warn of those that it failed to parse."""
    file = TreeFile.load(path)
    filled = file.without_blank_lines()
    if len(file.texts) != len(sentences) and len(filled.texts) == len(sentences):
        file = filled
    parsed = best_reading(file, in_order(sentences, _fits), may_fail=True).parsed
    if failed := [str(entry.line) for entry in parsed if not entry.tree.words]:
        lines = f"line{'s' * (len(failed) > 1)} {shorten(', '.join(failed))}"
        warn(
            f"{path}, {lines}: no parse. It counts as a tree with no spans, since skipping it would flatter the parser"
        )
    return parsed
