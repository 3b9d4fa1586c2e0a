"""The rows of a CSV, TSV, JSON Lines or Parquet file."""

import csv
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from data_pipelines.errors import InputError, shorten
from data_pipelines.files import MAX_TEXT_BYTES, read_lines
from data_pipelines.shards import read_table

_Rows = Iterator[tuple[str, list[tuple[str, Any]]]]


def _delimited(path: Path) -> _Rows:
    lines = read_lines(path)
    header = next((line for line in lines if line.strip()), "")
    delimiter = max(",;\t", key=header.count)
    # Spreadsheets quote a TSV's fields as a CSV's; programs do not, and their captions may begin with a quote.
    csv.field_size_limit(MAX_TEXT_BYTES)
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
        text = io.StringIO("\n".join(lines))
        reader = csv.reader(text, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True)
        try:
            rows = [(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]
            break
        except csv.Error as error:
            if delimiter != "\t" or quoting == csv.QUOTE_NONE:
                raise InputError(f"{path}, line {reader.line_num}: its quotes do not pair up ({error})") from None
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


def _parquet(path: Path) -> _Rows:
    batches = read_table(path, "Is it a Parquet file?").to_batches(1024)
    rows = (row for batch in batches for row in batch.to_pylist())
    return ((f"row {number}", list(row.items())) for number, row in enumerate(rows, start=1))


_READERS = {".csv": _delimited, ".tsv": _delimited, ".jsonl": _json_lines, ".ndjson": _json_lines, ".parquet": _parquet}


def read_rows(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each row's place in the file, and its cells by lower-case column name."""
    if path.suffix.lower() not in _READERS:
        raise InputError(f"{path}: expected a file that ends in one of {', '.join(_READERS)}")
    for place, cells in _READERS[path.suffix.lower()](path):
        named = [(name.strip().lower(), value) for name, value in cells if name.strip()]
        if len(dict(named)) < len(named):
            raise InputError(f"{path}, {place}: two columns have the same name")
        yield place, dict(named)
