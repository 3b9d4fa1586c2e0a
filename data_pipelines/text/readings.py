"""Read trees whose sentences are known. Where a file can be read in several ways, the words decide."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from data_pipelines.errors import InputError
from data_pipelines.formats.bracketed import Reading, TreeFile
from data_pipelines.formats.treebank.parsing import Notation, ParsedTree, TreeReader
from data_pipelines.trees import Tree

_TREES_TRIED = 50

Misfits = Callable[[Sequence[ParsedTree]], list[int]]
"""Returns the lines of the trees that are not of their sentences."""


def in_order(sentences: Sequence[Sequence[str]], fits: Callable[[Tree, Sequence[str]], object]) -> Misfits:
    """Find misfits in a file that has one tree for each sentence."""

    def misfits(parsed: Sequence[ParsedTree]) -> list[int]:
        if len(parsed) != len(sentences):
            return [entry.line for entry in parsed] or [1]
        return [entry.line for entry, words in zip(parsed, sentences, strict=True) if not fits(entry.tree, words)]

    return misfits


def best_reading(file: TreeFile, misfits: Misfits, *, may_fail: bool = False) -> Reading:
    """Return the reading with the fewest misfits. If the likeliest one fails, another must have none."""
    try:
        best = file.read(may_fail=may_fail)
    except InputError:
        for notation in file.notations():
            with suppress(InputError):
                reading = file.read(notation, may_fail=may_fail)
                if not misfits(reading.parsed):
                    return reading
        raise
    doubtful = misfits(best.parsed)
    if not doubtful:
        return best
    # A wrong guess about labels or leaves spoils most trees. A few differ only if a leaf was dropped that is a word.
    is_mostly_right = 2 * len(doubtful) < len(best.parsed)
    sample = file.at_lines(set(doubtful[:_TREES_TRIED]))
    for notation in [Notation(best.notation.labelled, literal=True)] if is_mostly_right else file.notations():
        with suppress(InputError):
            if _words(sample, notation) == _words(sample, best.notation):
                continue
            reading = file.read(notation, may_fail=may_fail)
            remaining = misfits(reading.parsed)
            if len(remaining) < len(doubtful):
                best = reading
                doubtful = remaining
        if not doubtful:
            break
    return best


def _words(file: TreeFile, notation: Notation) -> list[list[str]]:
    return [parsed.tree.words for parsed in file.parse(TreeReader(notation), may_fail=True)]
