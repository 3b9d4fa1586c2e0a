"""The built-in teachers, and the entries of `teachers=` that name them or a user's own."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationError

from data_pipelines.brackets import Brackets, SpanVotes
from data_pipelines.errors import InputError, unknown
from models.importing import blaming, import_class
from models.registry import hashed_path, path_of
from models.structs.attachment import attached_high
from models.structs.consensus import consensus
from models.teacher import Lesson, Teacher

MAX_TEACHERS = 16
_FORMS = "a teacher is a row's name, consensus(ROW+ROW), high(ROW), file(PATH) or MODULE:CLASS"
_ENTRY = re.compile(r"(?P<kind>[^\s(]+)\s*(\((?P<inside>.*)\))?", re.DOTALL)
_ROW = re.compile(r"\w[\w.+-]*")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()]*\))")


class RowTeacher(Teacher):
    """Another row's trees."""

    def votes(self, lesson: Lesson) -> Brackets:
        return lesson.members[0].trees()

    def __str__(self) -> str:
        return self.rows[0]


class FileTeacher(Teacher):
    """The trees in a file, which is its one member."""

    path: str

    def votes(self, lesson: Lesson) -> Brackets:
        return lesson.members[0].trees()

    def __str__(self) -> str:
        return f"file({self.path})"


class HighTeacher(Teacher):
    """A row's trees, with the last phrases attached higher: those of each segment, if the pupil reads segments."""

    def votes(self, lesson: Lesson) -> Brackets:
        as_read = lesson.pupil.read_trees(lesson.members[0].trees(), lesson.sentences)
        of_segments = as_read.regrouped(lesson.pupil.read(lesson.sentences).of_segments().lengths)
        between_segments = as_read.without(of_segments.regrouped(as_read.lengths))
        high = attached_high(of_segments).regrouped(as_read.lengths)
        return lesson.pupil.restore(high.united_with(between_segments), lesson.sentences)

    def __str__(self) -> str:
        return f"high({self.rows[0]})"


class ConsensusTeacher(Teacher):
    """The tree whose spans have the most votes among several rows."""

    def votes(self, lesson: Lesson) -> Brackets:
        parses = [lesson.pupil.read_trees(member.trees(), lesson.sentences) for member in lesson.members]
        return lesson.pupil.restore(consensus(parses, lesson.sentences), lesson.sentences)

    def identity(self) -> Any:
        return ["consensus", self.revision]

    def __str__(self) -> str:
        return f"consensus({'+'.join(self.rows)})"


class OutsideTeacher(Teacher):
    """Stands for a user's class, which is imported only to vote. So a stored sweep opens without that class."""

    family: str
    """MODULE:CLASS@HASH, with a hash of its code."""
    settings: tuple[tuple[str, str], ...] = ()

    def load(self) -> Teacher:
        path = path_of(self.family)
        kind = teacher_class(path)
        for key, _ in self.settings:
            if key not in kind.model_fields or key == "rows":
                raise InputError(f"the teacher {path}: {unknown('setting', key, kind.model_fields.keys() - {'rows'})}")
        try:
            return kind.model_validate({**dict(self.settings), "rows": self.rows})
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(f"the teacher {path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None

    def votes(self, lesson: Lesson) -> Brackets | SpanVotes:
        return self.load().votes(lesson)

    def identity(self) -> Any:
        return [self.family, dict(self.settings)]

    def __str__(self) -> str:
        arguments = ["+".join(self.rows)] if self.rows else []
        arguments += [f"{key}={value}" for key, value in self.settings]
        return f"{self.family}({', '.join(arguments)})" if arguments else self.family


def teacher_class(path: str) -> type[Teacher]:
    _, kind = import_class(path, "teacher")
    if not issubclass(kind, Teacher):
        raise InputError(f"the teacher {path} is not a subclass of models.teacher.Teacher")
    if kind.__abstractmethods__:
        raise InputError(f"the teacher {path} must define votes")
    return kind


def renamed(teacher: Teacher, names: Mapping[str, str]) -> Teacher:
    return teacher.model_copy(update={"rows": tuple(names[row] for row in teacher.rows)})


def _rows(*names: str) -> tuple[str, ...]:
    rows = tuple(dict.fromkeys(name.strip().lower() for name in names))
    if not all(map(_ROW.fullmatch, rows)):
        raise ValueError(_FORMS)
    return rows


def _outside(name: str, inside: str) -> OutsideTeacher:
    """Read `MODULE:CLASS(ROW+ROW, KEY=VALUE)`. A name that ends in `@HASH` is taken as it is, with no import."""
    arguments = [argument.strip() for argument in inside.split(",") if argument.strip()]
    rows = _rows(*(row for argument in arguments if "=" not in argument for row in argument.split("+")))
    pairs = (argument.split("=", 1) for argument in arguments if "=" in argument)
    settings = tuple(sorted((key.strip(), value.strip()) for key, value in pairs))
    if "@" in name:
        return OutsideTeacher(family=name, rows=rows, settings=settings)
    with blaming(f"the teacher {name}"):
        teacher = OutsideTeacher(family=hashed_path(name, teacher_class(name)), rows=rows, settings=settings)
        teacher.load()  # so that a wrong setting is refused before training
    return teacher


def _teacher(entry: str) -> Teacher:
    match = _ENTRY.fullmatch(entry.strip())
    if not match:
        raise ValueError(_FORMS)
    kind = match["kind"].lower()
    inside = (match["inside"] or "").strip()
    if ":" in kind:
        return _outside(match["kind"], inside)
    if match["inside"] is None:
        return RowTeacher(rows=_rows(kind))
    if kind == "consensus":
        return ConsensusTeacher(rows=_rows(*inside.split("+")))
    if kind == "high":
        return HighTeacher(rows=_rows(inside))
    if kind == "file" and inside:
        return FileTeacher(path=inside)
    raise ValueError(_FORMS)


def _teachers(value: object) -> tuple[Teacher, ...]:
    entries = _COMMA_OUTSIDE_BRACKETS.split(value) if isinstance(value, str) else value
    if not isinstance(entries, list | tuple) or not all(isinstance(entry, str) for entry in entries):
        raise ValueError(_FORMS)
    if len(entries) > MAX_TEACHERS:
        raise ValueError(f"more than the limit of {MAX_TEACHERS} teachers")
    # In a YAML list such as [a:B(x, y=1)], the comma inside the brackets has split the entry.
    whole = _COMMA_OUTSIDE_BRACKETS.split(",".join(entries))
    return tuple(_teacher(entry) for entry in whole if entry.strip().lower() not in ("", "null", "none"))


def _entries(teachers: tuple[Teacher, ...]) -> list[str]:
    return list(map(str, teachers))


Teachers = Annotated[tuple[Teacher, ...], PlainValidator(_teachers), PlainSerializer(_entries)]
"""The type of a setting that is written as entries, and holds the teachers that they name."""
