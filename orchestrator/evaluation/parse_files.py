"""Read the trees that another program predicted."""

from data_pipelines.errors import shorten
from data_pipelines.formats.bracketed import parse_trees
from data_pipelines.formats.tree_files import tree_texts
from data_pipelines.storage.remote import Location
from data_pipelines.trees import Tree
from orchestrator.console import warn


def read_parses(path: Location, count: int) -> list[Tree]:
    """Read another program's trees of `count` sentences, and warn of those that it failed to parse."""
    texts = tree_texts(path)
    if len(texts) != count and len(filled := [entry for entry in texts if entry[1].strip()]) == count:
        texts = filled
    trees = parse_trees(texts, path, may_fail=True)
    if failed := [str(number) for (number, _), tree in zip(texts, trees, strict=True) if not tree.words]:
        lines = f"line{'s' * (len(failed) > 1)} {shorten(', '.join(failed))}"
        warn(
            f"{path}, {lines}: no parse. It counts as a tree with no spans, since skipping it would flatter the parser"
        )
    return trees
