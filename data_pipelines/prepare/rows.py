"""The rows of a table of captions: CSV, TSV, JSON Lines or Parquet, or one of Flickr's or Karpathy's files."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from data_pipelines.errors import InputError, shorten
from data_pipelines.sources.shards import read_table
from data_pipelines.storage.files import MAX_TEXT_BYTES, read_lines

_Rows = Iterator[tuple[str, list[tuple[str, Any]]]]
_FLICKR_TOKENS = re.compile(r"(?P<image>[^\t]+)#\d+\t(?P<caption>[^\t]*)\s*")
_OTHER_NAMES = {"image": ("image_name", "filename", "file_name"), "caption": ("captions", "comment", "sentence", "raw")}


def _flickr_tokens(path: Path, lines: Sequence[str]) -> _Rows:
    for number, line in enumerate(lines, start=1):
        if found := _FLICKR_TOKENS.fullmatch(line):
            yield f"line {number}", list(found.groupdict().items())
        elif line.strip():
            raise InputError(f"{path}, line {number}: expected IMAGE#NUMBER, a tab and a caption, as on the first line")


def _cells(path: Path, lines: Sequence[str], delimiter: str, quoting: Any) -> list[tuple[int, list[str]]]:
    """Split the rows, each with its first line. Quotes that swallow whole rows are stray, and not a long cell."""
    text = io.StringIO("\n".join(lines))
    rows = list[tuple[int, list[str]]]()
    first = 1
    reader = csv.reader(text, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True)
    try:
        for cells in reader:
            spanned = lines[first - 1 : reader.line_num]
            separators = len(rows[0][1]) - 1 if rows else 0
            if separators and len(spanned) > 1 and all(line.count(delimiter) >= separators for line in spanned if line):
                raise csv.Error(f"a quote runs on to line {reader.line_num}")
            rows += [(first, cells)] if any(map(str.strip, cells)) else []
            first = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {first}: its quotes do not pair up ({error})") from None
    return rows


def _delimited(path: Path) -> _Rows:
    lines = read_lines(path)
    header = next((line for line in lines if line.strip()), "")
    if _FLICKR_TOKENS.fullmatch(header):
        yield from _flickr_tokens(path, lines)
        return
    delimiter = max(",;\t|", key=header.count)
    csv.field_size_limit(MAX_TEXT_BYTES)
    try:
        rows = _cells(path, lines, delimiter, csv.QUOTE_MINIMAL)
    except InputError:
        # Spreadsheets quote a TSV's fields as a CSV's; programs do not, and their captions may begin with a quote.
        if delimiter in ",;":
            raise
        rows = _cells(path, lines, delimiter, csv.QUOTE_NONE)
    for line, cells in rows[1:]:
        names = rows[0][1]
        if any(map(str.strip, cells[len(names) :])):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells, but line {rows[0][0]} names {len(names)} columns. "
                "The first line must name them, and a cell that holds the separator must be in quotes"
            )
        yield f"line {line}", list(zip(names, cells + [""] * len(names), strict=False))


def _json_lines(path: Path) -> _Rows:
    for number, line in enumerate(read_lines(path), start=1):
        if line.strip():
            try:
                row = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise InputError(f"{path}, line {number}: not valid JSON ({shorten(str(error))})") from None
            if not isinstance(row, dict):
                raise InputError(f"{path}, line {number}: expected a JSON object on each line")
            yield f"line {number}", list(row.items())


def _karpathy(path: Path) -> _Rows:
    try:
        for number, image in enumerate(json.loads("\n".join(read_lines(path)))["images"], start=1):
            name = "/".join(filter(None, [image.get("filepath"), image["filename"]]))
            captions = [sentence["raw"] for sentence in image["sentences"]]
            split = [("split", image["split"].replace("restval", "train"))] if "split" in image else []
            yield f"image {number}", [("image", name), ("caption", captions), *split]
    except (ValueError, RecursionError, KeyError, TypeError, AttributeError) as error:
        form = "a list of images, each with filename and sentences. Name a file of JSON Lines .jsonl"
        raise InputError(f"{path}: expected Karpathy's form ({shorten(repr(error))}): {form}") from None


def _parquet(path: Path) -> _Rows:
    batches = read_table(path, "Is it a Parquet file?").to_batches(1024)
    rows = (row for batch in batches for row in batch.to_pylist())
    return ((f"row {number}", list(row.items())) for number, row in enumerate(rows, start=1))


_READERS = dict.fromkeys([".csv", ".tsv", ".txt", ".token"], _delimited)
_READERS |= {".jsonl": _json_lines, ".ndjson": _json_lines, ".json": _karpathy, ".parquet": _parquet}


def read_rows(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each row's place in the file, and its cells by lower-case column name."""
    if path.suffix.lower() not in _READERS:
        raise InputError(f"{path}: expected a file that ends in one of {', '.join(_READERS)}")
    for place, cells in _READERS[path.suffix.lower()](path):
        named = [(name.strip().lower(), value) for name, value in cells if name.strip()]
        if len(row := dict(named)) < len(named):
            raise InputError(f"{path}, {place}: two columns have the same name")
        for name, others in _OTHER_NAMES.items():
            if name not in row and (other := next((other for other in others if other in row), None)):
                row[name] = row.pop(other)
        yield place, row
