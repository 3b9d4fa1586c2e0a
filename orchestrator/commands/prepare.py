"""`treesweep prepare`: convert a data set ahead of time."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

from data_pipelines.errors import InputError
from data_pipelines.extras import missing_extra
from data_pipelines.partit.prepared import holds_only_ours, write_prepared
from data_pipelines.partit.reader import read_partit
from data_pipelines.prepare.coco import read_coco
from data_pipelines.prepare.collection import Collection
from data_pipelines.prepare.download import OFFICIAL, coco_urls, download
from data_pipelines.prepare.folder import CACHE, may_write, write_captions
from data_pipelines.prepare.gold_parser import BENEPAR_EN3, locate_parser
from data_pipelines.prepare.image_features import RESNET_101
from data_pipelines.prepare.jobs import Jobs, Worker
from data_pipelines.prepare.own_captions import read_own_captions
from data_pipelines.prepare.pipeline import Options, Prepared, prepare
from data_pipelines.prepare.splits import karpathy_splits, seeded_splits
from orchestrator.commands.stats import show_statistics
from orchestrator.console import say, warn
from orchestrator.run.progress import progress_bar
from orchestrator.spec.settings import SweepSettings

_PROBLEMS_SHOWN = 10
_MIN_COUNT = 4
_ONLY_COCO = ("download", "mirror", "year", "split_file", "restval")
_NOT_PARTIT = ("image_model", "parser", "no_gold", "held_out", "seed", "min_count", "tokenized", "cpus")


class _OnRay(ExitStack):
    """A job runner that starts Ray when it is given its first job."""

    def __init__(self, cpus: int | None) -> None:
        super().__init__()
        self._cpus, self._started = cpus, False

    def __call__(self, worker: Worker, jobs: dict[str, str], done: int) -> Iterator[tuple[str, bytes]]:
        if not self._started:
            from orchestrator.backends.ray.cluster import connect

            self.enter_context(redirect_stdout(sys.stderr))
            self.enter_context(connect(SweepSettings(name="prepare", cpus=self._cpus)))
            self._started = True
        from orchestrator.backends.ray.jobs import run_jobs

        with progress_bar(worker.title) as update:
            update(done, done + len(jobs))
            for count, result in enumerate(run_jobs(worker, jobs), start=done + 1):
                yield result
                update(count, done + len(jobs))


def _collect(arguments: Namespace) -> tuple[Collection, Mapping[str, str]]:
    if arguments.download:
        for url in coco_urls(arguments.year or "2014", arguments.mirror or OFFICIAL):
            with progress_bar(f"Downloading {url}") as update:
                download(url, arguments.source, update)
    say(f"Reading {arguments.source}...")
    year = arguments.year or ("2014" if arguments.download else None)
    collection = read_coco(arguments.source, year) if arguments.kind == "coco" else read_own_captions(arguments.source)
    if arguments.split_file:
        return collection, karpathy_splits(arguments.split_file, held_out=arguments.held_out, restval=arguments.restval)
    if collection.splits and (arguments.held_out or arguments.seed is not None):
        warn(f"{arguments.source} has a split column, so --held-out and --seed are not used")
    images = (caption.image for caption in collection.captions)
    seed = 1 if arguments.seed is None else arguments.seed
    return collection, collection.splits or seeded_splits(images, held_out=arguments.held_out, seed=seed)


def _summarise(prepared: Prepared, out: Path) -> None:
    for message, count in prepared.problems[:_PROBLEMS_SHOWN]:
        warn(message + (f"; captions left out: {count}" if count else ""))
    if len(prepared.problems) > _PROBLEMS_SHOWN:
        warn(f"{out / 'problems.txt'} has all {len(prepared.problems):,} faults")
    corpus = prepared.corpus
    for split, captions in corpus.captions.items():
        images, trees = len(corpus.images[split].features), sum(map(bool, prepared.trees.get(split, ())))
        print(f"{split:5} {len(captions):9,} captions {images:8,} images {trees:7,} gold trees")
    print(f"{len(corpus.vocabulary):,} words, {corpus.images['train'].features.shape[1]:,} image features.")
    print(f"Captions left out: {prepared.made_with['captions_left_out']:,}.")


def _prepare_captions(arguments: Namespace) -> None:
    # Look for the gold parser before a download of 20 GB, if it is already known to be needed.
    needs_parser = arguments.kind == "coco" and not arguments.no_gold
    parser = locate_parser(arguments.parser or BENEPAR_EN3) if needs_parser else None
    collection, splits = _collect(arguments)
    if not arguments.no_gold and (arguments.parser or not any(caption.tree for caption in collection.captions)):
        parser = locate_parser(arguments.parser or BENEPAR_EN3)
    if collection.photographs and (missing := missing_extra("transformers")):
        raise InputError(f"image features: {missing}")
    model = arguments.image_model or RESNET_101
    # Workers have another working directory.
    model = str(Path(model).resolve()) if Path(model).exists() else model
    min_count = arguments.min_count or _MIN_COUNT
    options = Options(arguments.out.resolve().name, model, parser, min_count, arguments.tokenized)
    (arguments.out / CACHE).mkdir(parents=True, exist_ok=True)
    with _OnRay(arguments.cpus) as runner:
        jobs = Jobs(arguments.out / CACHE, runner)
        prepared = prepare(collection, splits, options, jobs)
    write_captions(prepared, arguments.out)
    _summarise(prepared, arguments.out)


def _prepare_partit(arguments: Namespace) -> None:
    say(f"Reading and checking {arguments.source}...")
    source = read_partit(arguments.source)
    write_prepared(source, arguments.out)
    show_statistics(source)


def run(arguments: Namespace) -> int:
    kind, out = arguments.kind, arguments.out
    for name in {"coco": (), "captions": _ONLY_COCO, "partit": _ONLY_COCO + _NOT_PARTIT}[kind]:
        if getattr(arguments, name) is not None and getattr(arguments, name) is not False:
            raise InputError(f"--{name.replace('_', '-')} is not an option of `prepare {kind}`")
    if out.exists() and not (holds_only_ours if kind == "partit" else may_write)(out):
        raise InputError(f"{out}: it exists, and is not a prepared set of this kind. Name a new folder")
    (_prepare_partit if kind == "partit" else _prepare_captions)(arguments)
    grid = "vlg_table2" if kind == "partit" else "table5"
    say(f"\nUse it with: treesweep sweep grid={grid} {shlex.quote(f'data={out}')}")
    return 0
