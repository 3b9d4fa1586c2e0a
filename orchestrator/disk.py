"""How much disk a sweep has still to take."""

import shutil
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from torch import Tensor

from data_pipelines.corpus import HELD_OUT
from models.config import ModelConfig
from orchestrator.workload import Workload


def _size(tensors: Iterable[Tensor]) -> int:
    return sum(tensor.nbytes for tensor in tensors)


def bytes_needed(workload: Workload) -> int:
    corpus = workload.source.corpus
    # A stored tree takes two bytes for each word.
    trees = sum(2 * len(caption.split()) for split in HELD_OUT for caption in corpus.captions[split])

    @cache
    def sizes(config: ModelConfig) -> tuple[int, int]:
        model = config.build(workload.inputs.for_model(config))
        # Adam keeps two moments for each parameter.
        return _size(model.parser_weights().values()), _size(model.state_dict().values()) + 2 * _size(
            model.parameters()
        )

    total = 0
    for trial, finished in workload.pending().items():
        parser, state = sizes(trial.configuration.model)
        total += (trial.epochs - finished) * (parser + trees) + (0 if finished else state + trees)
    if not workload.store.data(corpus.fingerprint).exists():
        total += sum(images.features.nbytes for images in corpus.images.values())
        total += sum(len(caption) for captions in corpus.captions.values() for caption in captions)
    return total


def bytes_free(folder: Path) -> int:
    return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
