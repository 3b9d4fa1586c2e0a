"""What a teacher is: a source of votes on the spans of the training sentences (Park and Kim 2024)."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from data_pipelines.brackets import Brackets, SpanVotes
from data_pipelines.sentences import Sentences
from data_pipelines.text.text_input import TextInput
from models.config import Settings


class Member(Protocol):
    """A row that a teacher waits for, as its last epoch parses the training sentences."""

    def trees(self) -> Brackets:
        """Return its tree of each training sentence."""


@dataclass(frozen=True)
class Lesson:
    """All that a teacher may read. Places count every token of a sentence, punctuation too, in its written order."""

    sentences: Sentences
    """The training sentences, as word ids."""
    lines: Sequence[str]
    """The same sentences as text, with a space between tokens."""
    members: Sequence[Member]
    """The teacher's `rows`, in order. Each is of the pupil's own seed."""
    seed: int
    """The pupil's seed, for a teacher that draws at random."""
    pupil: TextInput
    """How the pupil reads text. treesweep converts the votes to that."""


class Teacher(Settings, ABC):
    """The base of every teacher. Its fields are its settings."""

    revision: ClassVar[int] = 1
    """Raise it when the votes change though the code does not, as when the teacher reads a file."""

    rows: tuple[str, ...] = ()
    """The names of the rows that it waits for."""

    @abstractmethod
    def votes(self, lesson: Lesson) -> Brackets | SpanVotes:
        """Return the spans that it votes for, or a share from 0 to 1 for each. They need not make a tree."""

    def identity(self) -> Any:
        """Return what decides its votes, apart from its members, as JSON. It enters the pupil's trial id."""
        return None

    def seeds(self, pupil: int, every: Sequence[int]) -> Sequence[int]:
        """Choose the seeds of each row that are its members. The pupil's own keeps the seeds independent."""
        return [pupil]
