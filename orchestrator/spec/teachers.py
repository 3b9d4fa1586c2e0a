"""The entries of `teachers=`: a row's name, `consensus(ROW+ROW)`, `high(ROW)` or `file(PATH)`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

MAX_TEACHERS = 16
_CALL = re.compile(r"(consensus|high|file)\s*\((.*)\)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Teacher:
    rows: tuple[str, ...] = ()
    is_consensus: bool = False
    """Whether all the seeds of `rows` vote for one tree. If not, each seed teaches that seed of the pupil."""
    file: str | None = None
    attaches_high: bool = False
    """Whether the row's trees are changed by `models.structs.attachment.attached_high`."""

    @classmethod
    def of(cls, entry: str) -> Self:
        """Read an entry. Raise ValueError, with the cause, if it has none of the forms."""
        call = _CALL.fullmatch(entry := entry.strip())
        form, text = (call[1].lower(), call[2].strip()) if call else ("", entry)
        if form == "file" and text:
            return cls(file=text)
        parts = text.split("+") if form == "consensus" else [text]
        names = tuple(dict.fromkeys(name.strip().lower() for name in parts))
        if not all(re.fullmatch(r"\w[\w.+-]*", name) for name in names):
            raise ValueError("a teacher is a row's name, consensus(ROW+ROW), high(ROW) or file(PATH)")
        return cls(names, is_consensus=form == "consensus", attaches_high=form == "high")

    def __str__(self) -> str:
        if self.file:
            return f"file({self.file})"
        if self.is_consensus:
            return f"consensus({'+'.join(self.rows)})"
        return f"high({self.rows[0]})" if self.attaches_high else self.rows[0]

    def renamed(self, names: Mapping[str, str]) -> Self:
        return replace(self, rows=tuple(names[row] for row in self.rows))


def teacher_entries(value: object) -> object:
    """Split `teachers=` at the commas that are outside brackets, and write each entry in one way."""
    entries = re.split(r",(?![^()]*\))", value) if isinstance(value, str) else value
    if not isinstance(entries, list | tuple) or not all(isinstance(entry, str) for entry in entries):
        return value
    if len(entries) > MAX_TEACHERS:
        raise ValueError(f"more than the limit of {MAX_TEACHERS} teachers")
    return [str(Teacher.of(entry)) for entry in entries if entry.strip().lower() not in ("", "null", "none")]
