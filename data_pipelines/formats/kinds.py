"""Recognise a file that is plainly of another kind than a command expects, and say what reads it."""

import re
from collections.abc import Callable, Sequence
from enum import Enum
from itertools import islice

from data_pipelines.errors import InputError
from data_pipelines.formats.conllu import cells_of

_LINES_SEEN = 200
_MARKUP = ("#", ";", "%%", "*x*", "<")
_NESTED = re.compile(r"\([^()]*\(")
_JSON = re.compile(r"""[\[{]\s*("[^"]*"\s*[:,]|[\[{])|[\[{]$""")
_CAPTION_COLUMN = re.compile(r"""(?i)(^|[,;\t|])[ "]*(captions?|comment|text)"?\s*([,;\t|]|$)""")
_IMAGE_COLUMN = re.compile(r"""(?i)(^|[,;\t|])[ "]*(image|image_name|file_?name|features)"?\s*([,;\t|]|$)""")
_IMAGE_FIRST = re.compile(r"(?i)\S+\.(jpe?g|png)(#\d+)?[\t,|]")
_NUMBERED = re.compile(r"\d+\t")
_CHUNK_TAG = re.compile(r"\S+(\s\S+){0,3}\s(O|[BI]-[A-Z]+)$")
_TAGGED = re.compile(r"(\S+[/_][A-Z.,:$`'#-]+\s+)+\S+[/_][A-Z.,:$`'#-]+$")


class Kind(Enum):
    """Each value completes a message to someone who gave such a file to the wrong command."""

    TREES = "bracketed trees. Read them with `treesweep prepare treebank`"
    CONLLU = "CoNLL-U, which has no phrases to score. Read its sentences with `treesweep prepare text`"
    CAPTIONS = "a table of captions. Read it with `treesweep prepare captions`"
    JSON = (
        "JSON. `treesweep prepare captions` reads captions in it, and `treesweep prepare treebank` reads trees. "
        "Otherwise, write a sentence on each line"
    )
    COLUMNS = "numbers or tags beside its words. Write only the words, with a sentence on each line"
    XML = "XML or HTML. Write only the words, with a sentence on each line"
    TEXT = "plain text. Read it with `treesweep prepare text`"

    def refusal(self, source: object) -> InputError:
        return InputError(f"{source}: this file holds {self.value}")


def is_header_of_captions(line: str) -> bool:
    return bool(_CAPTION_COLUMN.search(line) and _IMAGE_COLUMN.search(line))


def kind_of(lines: Sequence[str]) -> Kind:
    filled = (line.strip() for line in lines if line.strip())
    start = list(islice(filled, _LINES_SEEN))
    body = list(islice((line.strip() for line in lines if line.strip() and not line.startswith(_MARKUP)), _LINES_SEEN))

    def most(matches: Callable[[str], object], among: Sequence[str] = body) -> bool:
        return 2 * sum(bool(matches(line[:1000])) for line in among) > len(among)

    if 2 * sum(cells_of(line) is not None for line in body) > len(body):
        return Kind.CONLLU
    if most(lambda line: line.startswith(("(", ")"))) and _NESTED.search(" ".join(body)):
        return Kind.TREES
    if body and _JSON.match(body[0]) and most(lambda line: line.startswith(tuple('[]{}"'))):
        return Kind.JSON
    if most(_IMAGE_FIRST.match) or (body and is_header_of_captions(body[0])):
        return Kind.CAPTIONS
    if most(_NUMBERED.match) or most(_CHUNK_TAG.match) or most(_TAGGED.match):
        return Kind.COLUMNS
    if most(lambda line: line.startswith("<") and line.endswith(">"), start) and "</" in "".join(start):
        return Kind.XML
    return Kind.TEXT
