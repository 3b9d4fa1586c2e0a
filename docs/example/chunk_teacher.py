"""A teacher that votes for the phrases between some marker words."""

from itertools import pairwise

from data_pipelines.brackets import Brackets, Span
from models.teacher import Lesson, Teacher


class ChunkTeacher(Teacher):
    markers: str = "a an the"
    """The words that open a phrase."""

    def chunks(self, line: str) -> list[Span]:
        words = line.lower().split()
        starts = [place for place, word in enumerate(words) if word in self.markers.split()]
        return list(pairwise([*starts, len(words)]))

    def votes(self, lesson: Lesson) -> Brackets:
        return Brackets.from_spans(lesson.sentences.lengths, map(self.chunks, lesson.lines))
