"""Ratings of how concrete words are, as Brysbaert et al. (2014) and Turney et al. (2011) publish them."""

import csv
import math
import re
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from data_pipelines.errors import InputError, shorten
from data_pipelines.formats.tables import delimiter_of
from data_pipelines.sentences import fold
from data_pipelines.storage.files import read_lines

_MAX_BYTES = 64 << 20
_RATING = re.compile(r"conc\.m|concreteness|abstractness|rating|score")
_WORD = re.compile(r"words?|terms?|tokens?|lemmas?|items?")


def _number(cell: str, *, decimal_comma: bool) -> float | None:
    try:
        value = float(cell.replace(",", ".") if decimal_comma else cell)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def read_norms(path: Path) -> dict[str, float]:
    """Read each word's rating; higher is more concrete. A column named `abstractness` is negated."""
    numbered = [(number, line) for number, line in enumerate(read_lines(path, limit=_MAX_BYTES), start=1)]
    numbered = [(number, line) for number, line in numbered if line.strip(" \t,;") and not line.startswith("#")]
    if not numbered:
        raise InputError(f"{path}: no ratings in the file")
    delimiter = delimiter_of(numbered[0][1], f"{path}, line {numbered[0][0]}", "\t;, ")
    try:
        rows = [
            (number, [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))])
            for number, line in numbered
        ]
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from None
    first = [cell.lower() for cell in rows[0][1]]
    comma = delimiter != ","
    while first and not first[-1]:  # a spreadsheet may end each line with a separator
        first.pop()
    word = 0
    rating = 1
    sign = 1
    if len(first) != 2 or _number(first[1], decimal_comma=comma) is None:  # a header
        named = [column for column, name in enumerate(first) if _RATING.fullmatch(name)]
        if len(named) > 1 or (not named and len(first) != 2):
            raise InputError(
                f"{path}, line {rows[0][0]}: expected a word and its rating, or a header with Word and one of "
                "Conc.M, concreteness, abstractness, rating and score"
            )
        if not named and not _WORD.fullmatch(first[0]):
            fault = f"the rating {shorten(rows[0][1][1], 30)!r} is not a number"
            raise InputError(
                f"{path}, line {rows[0][0]}: {fault}. If this line is a header, call its first column Word"
            )
        rating = named[0] if named else 1
        word = first.index("word") if "word" in first else int(rating == 0)
        sign = -1 if first[rating] == "abstractness" else 1
        rows = rows[1:]
    ratings: dict[str, list[float]] = defaultdict(list)
    for number, cells in rows:
        if len(cells) < len(first) or any(cells[len(first) :]):
            raise InputError(f"{path}, line {number}: {len(cells)} cells, where the first line has {len(first)}")
        value = _number(cells[rating], decimal_comma=comma)
        if value is None:
            raise InputError(f"{path}, line {number}: the rating {shorten(cells[rating], 30)!r} is not a number")
        ratings[fold(cells[word])].append(sign * value)
    if not ratings:
        raise InputError(f"{path}: no ratings in the file")
    return {word: fmean(values) for word, values in ratings.items()}
