"""What separates the cells of a table."""

import csv

from data_pipelines.errors import InputError, shorten

_SEEN = 4096


def delimiter_of(first_line: str, where: str, choices: str = "\t;|,") -> str:
    """Return the delimiter of a table, from its first line. Of several `choices` in that line, the earliest wins."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(choices)
    try:
        return sniffer.sniff(first_line[:_SEEN], choices).delimiter
    except csv.Error:
        raise InputError(f"{where}: expected two columns or more, and found {shorten(first_line, 40)!r}") from None
