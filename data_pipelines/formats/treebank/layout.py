"""Find the trees in a file: one on each line, indented over many lines as in a treebank, or as JSON Lines."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from data_pipelines.errors import InputError, one_line, shorten
from data_pipelines.formats.treebank.repairs import depth_change, with_escaped_brackets
from data_pipelines.trees import NO_BREAK

_FAILED = re.compile(r"[\s()]*|\s*\(\s*(ROOT|TOP|S1)\s*(\(\s*\)\s*)?\)\s*")
_SGML_TAG = re.compile(r"</?[A-Za-z?!][^<>]*>")
_SGML_CLOSING_TAG = re.compile(r"</[A-Za-z]+>\s*$")
_SGML_AROUND_TREE = re.compile(r"^\s*(?:<[A-Za-z][^<>()]*>\s*)+(?=\()|(?<=\))(?:\s*</[A-Za-z]+>)+\s*$")
# A mark that stands alone is a sentence of one token.
_COMMENT = re.compile(r"\*x\*|(?:#|;|%%|//).*\s\S|<[A-Za-z?!][^<>]*[\s/][^<>]*>")
_BLOCK_COMMENTS = {"/*": "*/", "/~*": "*~/"}
_LIST_OF_RECORDS = re.compile(r"\s*\[\s*\{")
_ONLY_OPENS = re.compile(r"\(\s*(ROOT|TOP|S1)?")


class TreeText(NamedTuple):
    line: int
    """The number of the line on which the tree starts."""
    text: str
    sentence: str = ""
    """The sentence, if a `;` line above the tree gives it."""


def is_failed_parse(text: str) -> bool:
    """Whether a line is a parser's mark for no parse: blank, `(())` or `(ROOT ())`."""
    return _FAILED.fullmatch(text) is not None


def _bracketed(node: object) -> str:
    if isinstance(node, list):
        return f"( {' '.join(map(_bracketed, node))} )"
    if not isinstance(node, str | int | float):
        raise ValueError("a tree is nested lists of words")
    return NO_BREAK[0].join(str(node).replace("(", "**LP**").replace(")", "**RP**").split())


def _json_tree(record: Any) -> str:
    tree = record["tree"] if isinstance(record, dict) else record
    if tree is None:
        return "( )"
    if isinstance(tree, str) and tree.lstrip().startswith("("):
        return tree
    return _bracketed(tree if isinstance(tree, list) else [tree])


def _from_json(lines: Sequence[str], source: object) -> Iterator[TreeText]:
    """Read a tree on each line, or one list of records that each have a tree."""
    where = "line 1"
    try:
        if _LIST_OF_RECORDS.match("".join(lines[:3])):
            for number, record in enumerate(json.loads("\n".join(lines)), start=1):
                where = f"item {number}"
                yield TreeText(number, _json_tree(record))
            return
        for number, line in enumerate(lines, start=1):
            where = f"line {number}"
            yield TreeText(number, _json_tree(json.loads(line)) if line.strip() else "")
    except KeyError:
        raise InputError(f'{source}, {where}: expected the key "tree"') from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}, {where}: not a tree in JSON ({one_line(error, 100)})") from None


def _is_json(lines: Sequence[str]) -> bool:
    """Whether the lines are JSON. A bracketed file too may have a line `[`, as a sentence of one token."""
    firsts = {line.lstrip()[:1] for line in lines}
    return "(" not in firsts and not firsts.isdisjoint("[{")


def _with_plain_spaces(line: str) -> str:
    """If a line has no other spaces, as when it was pasted from a web page, its no-break spaces separate words."""
    is_pasted = line.lstrip().startswith("(") and " " not in line.strip() and "\t" not in line.strip()
    return line.replace(NO_BREAK[0], " ") if is_pasted else line


def _comment_lines(lines: Sequence[str]) -> set[int]:
    """Return the numbers of the lines that are comments or SGML."""
    has_sgml = any(_SGML_CLOSING_TAG.search(line) for line in lines if "</" in line)
    numbers = set()
    block_end = ""
    for number, line in enumerate(map(str.strip, lines), start=1):
        if line.startswith("(") and not block_end:
            continue
        block_end = block_end or next((end for start, end in _BLOCK_COMMENTS.items() if line.startswith(start)), "")
        is_tag = _SGML_TAG.match(line) and (has_sgml or (number == 1 and line != "<unk>"))
        if block_end or ((is_tag or _COMMENT.match(line)) and not _ends_tree(line)):
            numbers.add(number)
        if line.endswith(block_end):
            block_end = ""
    return numbers


def _ends_tree(line: str) -> bool:
    """Whether a line that begins like a comment is the rest of a tree, which was wrapped before a word such as `;`."""
    return line.endswith("))") and line.count(")") > line.count("(")


def _joined(lines: Sequence[str], comments: set[int]) -> Iterator[TreeText]:
    """Join the lines of each tree. One that is still open where the next begins is refused later, as unbalanced."""
    first = 0
    depth = 0
    parts: list[str] = []
    sentence = ""
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        starts_anew = line.startswith("(") and not (parts and _ONLY_OPENS.fullmatch(parts[-1]))
        if parts and (depth <= 0 or starts_anew):
            yield TreeText(first, " ".join(parts), sentence)
            parts = []
            sentence = ""
        if number in comments and not (parts and line[0].isspace()):
            sentence = line.lstrip("; ") if line.startswith(";") else sentence
            continue
        if not parts:
            first = number
            depth = 0
        depth += depth_change(line)
        parts.append(line.strip())
    if parts:
        yield TreeText(first, " ".join(parts), sentence)


def _found(lines: Sequence[str], source: object) -> list[TreeText]:
    lines = [_SGML_AROUND_TREE.sub("", line) if "<" in line else line for line in lines]
    lines = [_with_plain_spaces(line) if NO_BREAK[0] in line else line for line in lines]
    comments = _comment_lines(lines)
    is_double_spaced = len(lines) > 3 and not any(map(str.strip, lines[1::2]))
    is_indented = any(depth_change(line) for number, line in enumerate(lines, start=1) if number not in comments)
    if not (comments or is_double_spaced or is_indented):
        return [TreeText(number, line) for number, line in enumerate(lines, start=1)]
    trees = list(_joined(lines, comments))
    # A word with no brackets is a sentence only among trees that have a line each.
    stray = next((tree for tree in trees if not tree.text.startswith(("(", ")"))), None)
    if stray and is_indented:
        raise InputError(f"{source}, line {stray.line}: {shorten(stray.text, 40)!r} lies outside every tree")
    return trees


def tree_texts(lines: Sequence[str], source: object) -> list[TreeText]:
    """Return each tree on one line.

    In a file with a tree on each line, a blank line is kept, since it may be a sentence that a parser failed on.
    """
    if _is_json(lines):
        return list(_from_json(lines, source))
    return [
        found if is_failed_parse(found.text) else found._replace(text=with_escaped_brackets(found.text))
        for found in _found(lines, source)
    ]
