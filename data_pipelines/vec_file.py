"""fastText's text format: a word and its numbers on each line, after an optional line of counts."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_pipelines.errors import InputError
from data_pipelines.files import open_input, text_encoding
from data_pipelines.sentences import Vocabulary, fold

_MAX_LINE = 1 << 20


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Streamed, since the published files are gigabytes. They hold a few words that are not UTF-8."""
    with open_input(path) as file:
        encoding = text_encoding(file.read(4))
        file.seek(0)
        text = io.TextIOWrapper(file, encoding, errors="replace")
        for number, line in enumerate(iter(lambda: text.readline(_MAX_LINE), ""), start=1):
            if len(line) == _MAX_LINE:
                raise InputError(f"{path}, line {number}: longer than the limit of {_MAX_LINE:,} characters")
            if line := line.replace("\t", " ").strip(" \n\x1a"):
                yield number, line


def read_vec(path: Path, vocabulary: Vocabulary) -> NDArray[np.float32]:
    """A row for each word, zero where the file lacks it. Another letter case stands in for a missing word."""
    found: dict[int, NDArray[np.float32]] = {}
    promised = width = None
    count = 0
    for number, line in _lines(path):
        word, _, rest = line.partition(" ")
        if width is None:
            if word.isdecimal() and rest.strip().isdecimal():
                promised, width = int(word), int(rest)
                continue
            width = len(rest.split())
        count += 1
        index = vocabulary.ids.get(fold(word))
        if index is None or (index in found and word != fold(word)):
            continue
        try:
            with np.errstate(over="ignore"):
                found[index] = np.array(rest.split(), dtype=np.float32)
        except ValueError as error:
            raise InputError(f"{path}, line {number}: expected a word, then numbers: {error}") from None
        if not width or len(found[index]) != width or not np.isfinite(found[index]).all():
            raise InputError(f"{path}, line {number}: expected a word, then {width or 'some'} finite numbers")
    if promised is not None and count < promised:
        raise InputError(f"{path}: cut short: line 1 promises {promised:,} words, and {count:,} follow")
    if not found or width is None:
        raise InputError(f"{path}: has a vector for no word of the vocabulary")
    vectors = np.zeros((len(vocabulary), width), dtype=np.float32)
    vectors[list(found)] = list(found.values())
    return vectors
