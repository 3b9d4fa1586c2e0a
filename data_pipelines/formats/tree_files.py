"""Find the trees in a file: one on each line, indented over many lines as in a treebank, or as JSON Lines."""

import json
import re
from collections.abc import Iterator, Sequence

from data_pipelines.errors import InputError, one_line
from data_pipelines.storage.files import read_lines
from data_pipelines.storage.remote import Location

NO_BREAK = "\u00a0\u2007\u202f"
_FAILED = re.compile(r"[\s()]*|\s*\(\s*(ROOT|TOP|S1)\s*(\(\s*\)\s*)?\)\s*")
# A bracket that is a word, under a tag: `(-LRB- ()`. A tag has no small letters, unless it names the bracket.
_BARE_BRACKET = re.compile(r"\(((?i:-?[lr][rsc]b-?|punct)|[A-Z$][A-Z$*_-]*) ([()])\)")
_TREEBANK_MARKUP = re.compile(r"\s*(\*x\*|</?[A-Za-z][^()]*>[^()]*$)")
_TreeText = tuple[int, str]


def is_failed_parse(text: str) -> bool:
    """Whether a line is a parser's mark for no parse: blank, `(())` or `(ROOT ())`."""
    return _FAILED.fullmatch(text) is not None


def with_escaped_brackets(text: str) -> str:
    if is_failed_parse(text):
        return text
    return _BARE_BRACKET.sub(lambda found: f"({found[1]} {'-LRB-' if found[2] == '(' else '-RRB-'})", text)


def _bracketed(node: object) -> str:
    if isinstance(node, list):
        return f"( {' '.join(map(_bracketed, node))} )"
    if not isinstance(node, str | int | float):
        raise ValueError("a tree is nested lists of words")
    return NO_BREAK[0].join(str(node).replace("(", "**LP**").replace(")", "**RP**").split())


def _from_json(path: Location, lines: Sequence[str]) -> Iterator[_TreeText]:
    for number, line in enumerate(lines, start=1):
        try:
            record = json.loads(line) if line.strip() else []
            tree = record["tree"] if isinstance(record, dict) else record
            if isinstance(tree, str) and tree.lstrip().startswith("("):
                yield number, tree
            else:
                yield number, _bracketed([] if tree is None else tree if isinstance(tree, list) else [tree])
        except KeyError:
            raise InputError(f'{path}, line {number}: expected the key "tree"') from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {number}: not a tree in JSON ({one_line(error, 100)})") from None


def _joined(lines: Sequence[str]) -> Iterator[_TreeText]:
    """Join the lines of each tree. One that is still open where the next begins is left for the parser to refuse."""
    first = 0
    parts = list[str]()
    depth = 0
    for number, line in enumerate(lines, start=1):
        if parts and line.startswith("(") and parts[-1].rstrip() != "(":
            yield first, " ".join(parts)
            parts = []
            depth = 0
        if line.strip() and (parts or not _TREEBANK_MARKUP.match(line)):
            first = first if parts else number
            depth = depth + line.count("(") - line.count(")")
            parts.append(line.strip())
        if parts and depth <= 0:
            yield first, " ".join(parts)
            parts = []
            depth = 0
    if parts:
        yield first, " ".join(parts)


def tree_texts(path: Location) -> list[_TreeText]:
    """Return each tree on one line, with the number of the line where it starts.

    In a file with a tree on each line, a blank line is kept, since it may be a sentence that a parser failed on.
    """
    lines = read_lines(path)
    if next((line.lstrip()[0] for line in lines if line.strip()), "") in ("{", "["):
        return list(_from_json(path, lines))
    lines = [with_escaped_brackets(line) if "()" in line or " ))" in line else line for line in lines]
    is_double_spaced = len(lines) > 3 and not any(map(str.strip, lines[1::2]))
    if is_double_spaced or any(line.count("(") != line.count(")") or _TREEBANK_MARKUP.match(line) for line in lines):
        return list(_joined(lines))
    return list(enumerate(lines, start=1))
