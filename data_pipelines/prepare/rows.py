"""The rows of a table of captions: CSV, TSV, JSON Lines or Parquet, or one of Flickr's or Karpathy's files."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from data_pipelines.errors import InputError, shorten
from data_pipelines.formats.kinds import Kind, is_header_of_captions, kind_of
from data_pipelines.formats.tables import delimiter_of
from data_pipelines.sources.shards import read_table
from data_pipelines.storage.files import MAX_TEXT_BYTES, read_lines, unpacked_suffix

_Rows = Iterator[tuple[str, list[tuple[str, Any]]]]
_MOST_TITLE_LINES = 10
_FLICKR_TOKENS = re.compile(r"(?P<image>[^\t]+)#\d+\t(?P<caption>[^\t]*)\s*")
_OTHER_NAMES = {
    "image": ("image_name", "filename", "file_name", "image_path"),
    "caption": ("captions", "comment", "sentence", "raw", "text"),
}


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
    if not lines:
        return
    # A spreadsheet may have a title above its header, or Excel's line `sep=;`.
    above = next((row for row, line in enumerate(lines[:_MOST_TITLE_LINES]) if is_header_of_captions(line)), 0)
    lines[:above] = [""] * above
    first, header = next((number, line) for number, line in enumerate(lines, start=1) if line.strip())
    if _FLICKR_TOKENS.fullmatch(header):
        yield from _flickr_tokens(path, lines)
        return
    kind = kind_of(lines)
    if kind in (Kind.TREES, Kind.CONLLU):
        raise kind.refusal(path)
    delimiter = delimiter_of(header, f"{path}, line {first}")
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


def _json_lines(path: Path, lines: Sequence[str]) -> _Rows:
    for number, line in enumerate(lines, start=1):
        if line.strip():
            try:
                row = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise InputError(f"{path}, line {number}: not valid JSON ({shorten(str(error))})") from None
            if not isinstance(row, dict):
                raise InputError(f"{path}, line {number}: expected a JSON object on each line")
            yield f"line {number}", list(row.items())


def _karpathy(path: Path, content: Any) -> _Rows:
    try:
        for number, image in enumerate(content["images"], start=1):
            name = "/".join(filter(None, [image.get("filepath"), image["filename"]]))
            captions = [sentence["raw"] for sentence in image["sentences"]]
            split = [("split", image["split"].replace("restval", "train"))] if "split" in image else []
            yield f"image {number}", [("image", name), ("caption", captions), *split]
    except (KeyError, TypeError, AttributeError):
        raise InputError(
            f"{path}: expected a list of rows, or Karpathy's form: under images, each has filename and sentences"
        ) from None


def _json(path: Path) -> _Rows:
    """Read JSON Lines, one list of rows, or Karpathy's form, whichever ending the file has."""
    lines = read_lines(path)
    if not lines:
        return
    try:
        content = json.loads("\n".join(lines))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from None
        yield from _json_lines(path, lines)
        return
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}, line 1: not valid JSON ({shorten(str(error))})") from None
    if isinstance(content, dict) and {"images", "annotations"} <= content.keys():
        raise InputError(f"{path}: this file is in MSCOCO's form. Read its folder with `treesweep prepare coco`")
    if isinstance(content, dict) and "images" in content:
        yield from _karpathy(path, content)
        return
    if not isinstance(content, list) and len(lines) == 1:
        yield from _json_lines(path, lines)
        return
    for number, row in enumerate(content if isinstance(content, list) else [content], start=1):
        if not isinstance(row, dict):
            raise InputError(f"{path}, item {number}: expected a JSON object")
        yield f"item {number}", list(row.items())


def _parquet(path: Path) -> _Rows:
    batches = read_table(path, "Is it a Parquet file?").to_batches(1024)
    rows = (row for batch in batches for row in batch.to_pylist())
    return ((f"row {number}", list(row.items())) for number, row in enumerate(rows, start=1))


_READERS = dict.fromkeys([".csv", ".tsv", ".txt", ".token"], _delimited)
_READERS |= {".jsonl": _json, ".ndjson": _json, ".json": _json, ".parquet": _parquet}


def read_rows(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each row's place in the file, and its cells by lower-case column name."""
    if unpacked_suffix(path) not in _READERS:
        raise InputError(f"{path}: expected a file that ends in one of {', '.join(_READERS)}")
    for place, cells in _READERS[unpacked_suffix(path)](path):
        named = [(name.strip().lower(), value) for name, value in cells if name.strip()]
        row = dict(named)
        if len(row) < len(named):
            raise InputError(f"{path}, {place}: two columns have the same name")
        for name, others in _OTHER_NAMES.items():
            other = next((other for other in others if other in row), None)
            if other and name not in row:
                row[name] = row.pop(other)
        yield place, row
