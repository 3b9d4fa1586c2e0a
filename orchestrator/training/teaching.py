"""Parse-focusing (Park and Kim 2024): the votes of a trial's teachers on the spans of its training sentences."""

from dataclasses import replace

import numpy as np
import torch

from data_pipelines.brackets import Brackets, SpanVotes
from data_pipelines.corpus import Split
from data_pipelines.text.punctuation import is_word, with_punctuation
from models.structs.attachment import attached_high
from models.structs.consensus import consensus, equal_shares
from orchestrator.spec.plan import Trial, inputs_of
from orchestrator.spec.teachers import Teacher
from orchestrator.store.layout import TrialFolder
from orchestrator.workload.workload import TrainingData, as_read_by


def last_weights(stage: Trial, folder: TrialFolder) -> dict[str, torch.Tensor]:
    """Return a stage's weights after its last epoch. `folder` is that of the trial that needs them."""
    if folder.sibling(stage.id).finished_epochs() < stage.epochs:
        raise RuntimeError(f"it starts from {stage.label}, which did not finish")
    return folder.sibling(stage.id).parser(stage.epochs)


@torch.no_grad()
def _parse(teacher: Trial, train: Split, data: TrainingData, folder: TrialFolder, device: torch.device) -> Brackets:
    configuration = teacher.configuration
    parser = configuration.model.load_parser(last_weights(teacher, folder), inputs_of(teacher, data.inputs))
    if isinstance(parser, torch.nn.Module):
        parser.to(device)
    trees = parser.parse(as_read_by(configuration, train).sentences)
    return with_punctuation(trees, train.sentences) if configuration.staging.tokens == "words" else trees


def taught(trial: Trial, train: Split, data: TrainingData, folder: TrialFolder, device: torch.device) -> Split:
    """Return `train`, which has every token, as the trial's model reads it and with the votes of its teachers."""
    parses = []
    for teacher in trial.teachers:
        if isinstance(teacher, str):
            trees = data.teacher_trees[teacher]
            objects = data.splits["train"].objects
            is_trained_on = np.isin(objects.categories, trial.train_on) if objects and trial.train_on else None
            parses.append(trees if is_trained_on is None else trees.of_sentences(is_trained_on))
        elif len(teacher) == 1:
            parses.append(_parse(teacher[0], train, data, folder, device))
        else:
            key = (*((voter.id, voter.epochs, voter.configuration.name) for voter in teacher), trial.train_on)
            if key not in data.consensus_trees:
                votes = [_parse(voter, train, data, folder, device) for voter in teacher]
                shares = equal_shares([voter.configuration.family for voter in teacher])
                data.consensus_trees[key] = consensus(votes, shares)
            parses.append(data.consensus_trees[key])
    if trial.configuration.staging.tokens == "words":
        parses = [parse.of_words(is_word(train.sentences)) for parse in parses]
    teachers = map(Teacher.of, trial.configuration.staging.teachers)
    parses = [
        attached_high(parse) if teacher.attaches_high else parse
        for parse, teacher in zip(parses, teachers, strict=True)
    ]
    return replace(as_read_by(trial.configuration, train), votes=SpanVotes.of(parses) if parses else None)
