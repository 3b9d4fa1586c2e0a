"""`treesweep prepare`: convert a data set ahead of time."""

import json
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace
from pathlib import Path

from data_pipelines.corpus import SPLITS
from data_pipelines.errors import InputError, missing_extra
from data_pipelines.prepare.coco import read_coco
from data_pipelines.prepare.collection import Collection, ImagePlace, SourceFile
from data_pipelines.prepare.download import OFFICIAL, coco_urls, download
from data_pipelines.prepare.folder import PreparedFolder
from data_pipelines.prepare.gold_parser import BENEPAR_EN3, locate_parser
from data_pipelines.prepare.image_features import RESNET_101
from data_pipelines.prepare.jobs import Jobs, TokenisingWorker, Worker
from data_pipelines.prepare.own_captions import read_own_captions
from data_pipelines.prepare.pipeline import Options, Prepared, prepare
from data_pipelines.prepare.splits import karpathy_splits, seeded_splits
from data_pipelines.prepare.texts import read_text, read_treebank
from data_pipelines.sources.partit.reader import read_partit
from data_pipelines.sources.prepared import CACHE
from orchestrator.console import say, warn
from orchestrator.reports.preparation import show_summary

_WORDS_OF_A_PARAGRAPH = 60
# One process tokenises so much text in about the time that Ray and its workers take to start.
_CHARACTERS_WITHOUT_RAY = 15_000_000
_MIN_COUNT = 4
_MIN_COUNT_OF_TEXT = 2
_OF_TEXT = ("min_count", "tokeniser", "keep_case")
_OF_RAW_TEXT = (*_OF_TEXT, "parser", "no_gold", "held_out", "seed", "tokenized", "cpus")
_OPTIONS = {
    "coco": (*_OF_RAW_TEXT, "image_model", "download", "mirror", "year", "split_file", "restval"),
    "captions": (*_OF_RAW_TEXT, "image_model", "images"),
    "text": (*_OF_RAW_TEXT, *SPLITS, "split_sentences"),
    "treebank": (*_OF_TEXT, *SPLITS, "brackets", "leaves"),
    "partit": (),
}
_TEXTS = ("text", "treebank")


class _OnRay(ExitStack):
    """A job runner that starts Ray when it is first given work that is worth sharing out."""

    def __init__(self, cpus: int | None) -> None:
        super().__init__()
        self._cpus = cpus
        self._started = False

    def __call__(self, worker: Worker, jobs: dict[str, str], done: int) -> Iterator[tuple[str, bytes]]:
        is_small = self._cpus == 1 or sum(map(len, jobs.values())) < _CHARACTERS_WITHOUT_RAY
        if isinstance(worker, TokenisingWorker) and is_small:
            yield from ((key, worker.work(json.loads(items))) for key, items in jobs.items())
            return
        if not self._started:
            from orchestrator.backends.ray.cluster import connect
            from orchestrator.spec.settings import SweepSettings

            self.enter_context(redirect_stdout(sys.stderr))
            self.enter_context(connect(SweepSettings(name="prepare", cpus=self._cpus)))
            self._started = True
        from orchestrator.backends.ray.jobs import run_jobs
        from orchestrator.run.progress import progress_bar

        with progress_bar(worker.title) as update:
            update(done, done + len(jobs))
            for count, result in enumerate(run_jobs(worker, jobs), start=done + 1):
                yield result
                update(count, done + len(jobs))


def _read(arguments: Namespace) -> Collection:
    if arguments.kind in _TEXTS:
        patterns = {split: getattr(arguments, split) for split in SPLITS if getattr(arguments, split)}
        if list(patterns) != list(SPLITS) and (arguments.kind == "treebank" or list(patterns) != ["train"]):
            alone = ", or --train alone" if arguments.kind == "text" else ""
            raise InputError(f"`prepare {arguments.kind}` needs --train, --dev and --test{alone}")
        if arguments.kind == "treebank":
            return read_treebank(patterns, brackets=arguments.brackets, leaves=arguments.leaves)
        return read_text(patterns, has_paragraphs=arguments.split_sentences)
    if arguments.download:
        from orchestrator.run.progress import progress_bar

        for url in coco_urls(arguments.year or "2014", arguments.mirror or OFFICIAL):
            with progress_bar(f"Downloading {url}") as update:
                download(url, arguments.source, update)
    say(f"Reading {arguments.source}...")
    if arguments.kind == "coco":
        return read_coco(arguments.source, arguments.year or ("2014" if arguments.download else None))
    return read_own_captions(arguments.source, arguments.images)


def _collect(arguments: Namespace) -> tuple[Collection, Mapping[str, str]]:
    collection = _read(arguments)
    if arguments.split_file:
        splits = karpathy_splits(arguments.split_file, held_out=arguments.held_out, restval=arguments.restval)
        split_file = SourceFile.of(ImagePlace(str(arguments.split_file)), "splits")
        return replace(collection, sources=[*collection.sources, split_file]), splits
    if collection.splits and (arguments.held_out or arguments.seed is not None):
        warn(f"{arguments.source or 'the text'} has its splits, so --held-out and --seed are not used")
    images = (caption.image for caption in collection.captions)
    seed = 1 if arguments.seed is None else arguments.seed
    unit = "different sentences" if arguments.kind in _TEXTS else "images"
    return collection, collection.splits or seeded_splits(images, held_out=arguments.held_out, seed=seed, unit=unit)


def _has_paragraphs(prepared: Prepared) -> bool:
    lines = prepared.corpus.captions["train"]
    long = sum(line.count(" ") >= _WORDS_OF_A_PARAGRAPH for line in lines) + sum(
        count for _, count in prepared.problems
    )
    return 4 * long > len(lines)


def _prepare_captions(arguments: Namespace, folder: PreparedFolder) -> None:
    # Look for the gold parser before a download of 20 GB, if it is already known to be needed.
    needs_parser = arguments.kind == "coco" and not arguments.no_gold
    parser = locate_parser(arguments.parser or BENEPAR_EN3) if needs_parser else None
    collection, splits = _collect(arguments)
    lacks_gold = arguments.kind not in _TEXTS and not any(caption.tree for caption in collection.captions)
    if not arguments.no_gold and (arguments.parser or lacks_gold):
        parser = locate_parser(arguments.parser or BENEPAR_EN3)
    missing = missing_extra("transformers") if collection.photographs else None
    if missing:
        raise InputError(f"image features: {missing}")
    model = arguments.image_model or RESNET_101
    # Workers have another working directory.
    model = str(Path(model).resolve()) if Path(model).exists() else model
    min_count = arguments.min_count or (_MIN_COUNT_OF_TEXT if arguments.kind in _TEXTS else _MIN_COUNT)
    tokens = (
        arguments.tokenized or arguments.kind == "treebank",
        arguments.tokeniser or "nltk",
        bool(arguments.keep_case),
    )
    options = Options(arguments.out.resolve().name, model, parser, min_count, *tokens)
    folder.begin(collection.sources)
    with _OnRay(arguments.cpus) as runner:
        jobs = Jobs(arguments.out / CACHE, runner)
        prepared = prepare(collection, splits, options, jobs)
    folder.write_captions(prepared)
    show_summary(prepared, collection.dropped, arguments.out)
    if arguments.kind == "text" and not arguments.split_sentences and _has_paragraphs(prepared):
        warn("the lines are long, and models train on short sentences. If they are paragraphs, add --split-sentences")


def _prepare_partit(arguments: Namespace, folder: PreparedFolder) -> None:
    from orchestrator.commands.stats import show_statistics

    say(f"Reading and checking {arguments.source}...")
    source = read_partit(arguments.source)
    folder.write_objects(source)
    show_statistics(source)


def run(arguments: Namespace) -> int:
    kind = arguments.kind
    out = arguments.out
    for name in dict.fromkeys(name for names in _OPTIONS.values() for name in names):
        value = vars(arguments).setdefault(name, None)
        if name not in _OPTIONS[kind] and value is not None and value is not False:
            raise InputError(f"--{name.replace('_', '-')} is not an option of `prepare {kind}`")
    for name, needed in {"restval": "split_file", "mirror": "download"}.items():
        if getattr(arguments, name) and not getattr(arguments, needed):
            raise InputError(f"--{name} needs --{needed.replace('_', '-')}")
    if (arguments.source is None) != (kind in _TEXTS):
        form = "OUT --train FILES --dev FILES --test FILES" if kind in _TEXTS else "SOURCE OUT"
        raise InputError(f"expected: treesweep prepare {kind} {form}")
    folder = PreparedFolder(out, of_objects=kind == "partit", may_replace=arguments.replace)
    try:
        (_prepare_partit if kind == "partit" else _prepare_captions)(arguments, folder)
    finally:
        for note in folder.notes:
            warn(note)
    grid = "vlg_table2" if kind == "partit" else "best" if kind in _TEXTS else "table5"
    say(f"\nUse it with: treesweep sweep grid={grid} {shlex.quote(f'data={out}')}")
    return 0
