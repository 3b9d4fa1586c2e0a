"""fastText's text format: a word and its numbers on each line, after an optional line of counts."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_pipelines.errors import InputError
from data_pipelines.sentences import Vocabulary
from data_pipelines.storage.files import open_unpacked, text_encoding

_MAX_LINE = 1 << 20


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Stream numbered lines, since the published files are gigabytes. A few of their words are not UTF-8."""
    with open_unpacked(path) as file:
        encoding = text_encoding(file.read(4))
        file.seek(0)
        text = io.TextIOWrapper(file, encoding, errors="replace")
        for number, line in enumerate(iter(lambda: text.readline(_MAX_LINE), ""), start=1):
            if len(line) == _MAX_LINE:
                raise InputError(f"{path}, line {number}: longer than the limit of {_MAX_LINE:,} characters")
            if line := line.replace("\t", " ").strip(" \n\x1a"):
                yield number, line


def read_vec(path: Path, vocabulary: Vocabulary) -> NDArray[np.float32]:
    """Read a vector for each word, zero where the file lacks it. Another letter case stands in for a missing word."""
    vector_by_id: dict[int, NDArray[np.float32]] = {}
    declared_count = width = None
    count = 0
    for number, line in _lines(path):
        word, _, rest = line.partition(" ")
        if width is None:
            if word.isdecimal() and rest.strip().isdecimal():
                declared_count = int(word)
                width = int(rest)
                continue
            width = len(rest.split())
        count += 1
        index = vocabulary.ids.get(vocabulary.form(word))
        if index is None or (index in vector_by_id and word != vocabulary.form(word)):
            continue
        try:
            with np.errstate(over="ignore"):
                vector_by_id[index] = np.array(rest.split(), dtype=np.float32)
        except ValueError as error:
            raise InputError(f"{path}, line {number}: expected a word, then numbers: {error}") from None
        if not width or len(vector_by_id[index]) != width or not np.isfinite(vector_by_id[index]).all():
            raise InputError(f"{path}, line {number}: expected a word, then {width or 'some'} finite numbers")
    if declared_count is not None and count < declared_count:
        raise InputError(f"{path}: cut short: line 1 promises {declared_count:,} words, and {count:,} follow")
    if not vector_by_id or width is None:
        raise InputError(f"{path}: has a vector for no word of the vocabulary")
    vectors = np.zeros((len(vocabulary), width), dtype=np.float32)
    vectors[list(vector_by_id)] = list(vector_by_id.values())
    return vectors
