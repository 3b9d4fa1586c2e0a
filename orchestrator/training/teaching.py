"""Parse-focusing (Park and Kim 2024): the votes of a trial's teachers on the spans of its training sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import torch

from data_pipelines.brackets import Brackets, SpanVotes
from data_pipelines.corpus import Split
from models.config import ContractError
from models.teacher import Lesson, Member, Teacher
from models.text_parser import TextParser
from orchestrator.spec.plan import Teaching, Trial, inputs_of, seed_of
from orchestrator.store.layout import TrialFolder
from orchestrator.workload.workload import TrainingData


def last_weights(stage: Trial, folder: TrialFolder) -> dict[str, torch.Tensor]:
    """Return a stage's weights after its last epoch. `folder` is that of the trial that needs them."""
    if folder.sibling(stage.id).finished_epochs() < stage.epochs:
        raise RuntimeError(f"it starts from {stage.label}, which did not finish")
    return folder.sibling(stage.id).parser(stage.epochs)


@dataclass(frozen=True)
class _Stage:
    parser: TextParser
    train: Split

    @cached_property
    def _trees(self) -> Brackets:
        return self.parser.parse(self.parser.text.with_features(self.train))

    def trees(self) -> Brackets:
        return self._trees


@dataclass(frozen=True)
class _File:
    content: Brackets

    def trees(self) -> Brackets:
        return self.content


def _checked(teacher: Teacher, votes: object, train: Split) -> SpanVotes:
    if not isinstance(votes, Brackets | SpanVotes):
        raise ContractError(f"the teacher {teacher} must return Brackets or SpanVotes, not {type(votes).__name__}")
    shares = SpanVotes.of([votes]) if isinstance(votes, Brackets) else votes
    if not np.array_equal(shares.spans.lengths, train.sentences.lengths):
        raise ContractError(f"the teacher {teacher} must vote on every sentence, with `lesson.sentences.lengths`")
    if not ((shares.shares >= 0) & (shares.shares <= 1)).all():
        raise ContractError(f"the teacher {teacher} must give shares from 0 to 1")
    return shares


@torch.no_grad()
def votes_for(
    trial: Trial, train: Split, data: TrainingData, folder: TrialFolder, device: torch.device
) -> SpanVotes | None:
    """Return the mean of the teachers' votes, on spans of what the trial's model sees. `train` has every token."""
    if not trial.teachers:
        return None
    is_trained_on = data.is_trained_on(trial)

    @cache  # several teachers may read one row
    def stage(teacher: Trial) -> _Stage:
        model = teacher.configuration.model.load_parser(last_weights(teacher, folder), inputs_of(teacher, data.inputs))
        if isinstance(model, torch.nn.Module):
            model.to(device)
        return _Stage(TextParser(model, teacher.text), train)

    def members(teaching: Teaching) -> Sequence[Member]:
        if teaching.file:
            return [_File(data.teacher_trees[teaching.file].of_sentences(is_trained_on))]
        return list(map(stage, teaching.stages))

    lines = [line for line, is_kept in zip(data.lines, is_trained_on, strict=False) if is_kept]
    votes = []
    for teaching in trial.teachers:
        lesson = Lesson(train.sentences, lines, members(teaching), trial.seed, trial.text)
        torch.manual_seed(seed_of(trial, "teachers"))
        on_every_token = _checked(teaching.teacher, teaching.teacher.votes(lesson), train)
        votes.append(trial.text.read_votes(on_every_token, train.sentences))
    return SpanVotes.mean(votes)
