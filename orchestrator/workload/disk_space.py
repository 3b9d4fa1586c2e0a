"""How much disk a sweep has still to take."""

import shutil
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from rich.filesize import decimal
from torch import Tensor

from data_pipelines.corpus import HELD_OUT
from data_pipelines.sources.shards import Shards
from models.config import ModelConfig
from orchestrator.spec.plan import inputs_of
from orchestrator.workload.workload import Workload


def _size(tensors: Iterable[Tensor]) -> int:
    return sum(tensor.nbytes for tensor in tensors)


def bytes_needed(workload: Workload) -> int:
    corpus = workload.corpus
    # A stored tree takes two bytes for each word.
    trees = sum(2 * len(caption.split()) for split in HELD_OUT for caption in corpus.captions[split])

    @cache
    def sizes(config: ModelConfig, part_types: int) -> tuple[int, int]:
        model = config.build(replace(workload.inputs.for_model(config), part_types=part_types))
        # Adam keeps two moments for each parameter.
        state = _size(model.state_dict().values()) + 2 * _size(model.parameters())
        return _size(model.parser_weights().values()), state

    total = 0
    pending = workload.pending()
    unselected = Counter[str]()
    for trial, finished in pending.items():
        parser, state = sizes(trial.configuration.model, inputs_of(trial, workload.inputs).part_types)
        total += (trial.epochs - finished) * (parser + trees) + (0 if finished else state + trees)
        unselected[trial.group] += (trial.epochs - finished - 1) * parser
    if workload.spec.settings.prune:  # two configurations overlap, as one ends and the next begins
        total -= sum(size for _, size in unselected.most_common()[2:])
    if workload.spec.settings.tracking_uri is None:  # the store's own MLflow keeps a copy of each row's parser
        ids = {trial.id for trial in pending}
        rows = {trial.group: trial for row in workload.plan.values() for trial in row if trial.id in ids}
        for trial in (trial for trial in rows.values() if "language" in trial.configuration.model.abilities):
            total += sizes(trial.configuration.model, inputs_of(trial, workload.inputs).part_types)[0]
    if not workload.store.data(corpus.fingerprint).exists():
        total += sum(images.features.nbytes for images in corpus.images.values())
        total += sum(len(caption) for captions in corpus.captions.values() for caption in captions)
    shards = Shards(workload.store.data(corpus.fingerprint))
    parts = corpus.count_parts()
    for split, images in corpus.images.items() if workload.is_streamed else ():
        total += 0 if shards.exist() and shards.streamed_features(split).is_whole() else images.features.nbytes
    return total + sum(parts * side**2 for side in workload.part_sides() if not shards.pixels(side).is_whole(parts))


def bytes_free(folder: Path) -> int:
    return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free


def lack_of_space(workload: Workload) -> str | None:
    root = workload.store.root
    if not isinstance(root, Path):
        return None
    needed = bytes_needed(workload)
    free = bytes_free(root)
    if needed > free:
        return f"the sweep needs about {decimal(needed)} in {root}, and only {decimal(free)} is free"
    return None
