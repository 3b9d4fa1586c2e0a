"""The slow work, cut into jobs whose results are kept, so that a preparation can be stopped and resumed."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import safetensors.numpy

from data_pipelines.errors import InputError, shorten
from data_pipelines.features.pretrained import identity_of
from data_pipelines.prepare.collection import ImagePlace
from data_pipelines.prepare.gold_parser import GoldParser
from data_pipelines.prepare.image_features import ImageEncoder, open_photograph
from data_pipelines.storage.files import digest, read_bytes, write_atomically
from data_pipelines.text.tokenise import tokenise

_MAX_RESULT_BYTES = 1 << 30


@dataclass(frozen=True)
class Worker:
    """One kind of job. A worker is copied to each process, where its model loads on first use."""

    title: ClassVar[str]
    job_size: ClassVar[int]
    option: ClassVar[str] = ""
    """The command-line option that names the worker's model."""
    prefix: ClassVar[str]
    """What the names of its kept results begin with."""
    revision: ClassVar[str] = ""
    """This changes when the same items come to give another result, so that kept results are not used."""

    model: str = ""

    def work(self, items: list[Any]) -> bytes:
        raise NotImplementedError

    def _load(self, kind: Callable[[str], Any]) -> Any:
        try:
            return kind(self.model)
        except Exception as error:  # the hub, the files and the model each have errors of their own
            raise InputError(
                f"{self.option} {self.model}: cannot be loaded ({shorten(' '.join(str(error).split()), 300)})"
            ) from None


class TokenisingWorker(Worker):
    title = "Tokenising"
    prefix = "tokens"
    job_size = 10_000
    revision = "2"

    def work(self, items: list[str]) -> bytes:
        return json.dumps([tokenise(text) for text in items]).encode()


class Features(Worker):
    title = "Encoding photographs"
    prefix = "features"
    job_size = 32
    option = "--image-model"

    @cached_property
    def _encoder(self) -> ImageEncoder:
        encoder: ImageEncoder = self._load(ImageEncoder)
        return encoder

    def work(self, items: list[Any]) -> bytes:
        """Return the features of the readable photographs, and each photograph's error message, if any."""
        images = []
        faults = []
        for location, _ in items:
            try:
                images.append(open_photograph(ImagePlace(*location)))
                faults.append("")
            except (InputError, ValueError) as error:
                faults.append(str(error))
        features = self._encoder(images) if images else np.empty((0, 0), dtype=np.float32)
        return safetensors.numpy.save(
            {"features": features, "faults": np.frombuffer(json.dumps(faults).encode(), np.uint8)}
        )


class ParsingWorker(Worker):
    title = "Parsing dev and test"
    prefix = "trees"
    job_size = 64
    option = "--parser"

    @cached_property
    def _parser(self) -> GoldParser:
        parser: GoldParser = self._load(GoldParser)
        return parser

    def _parse(self, sentences: list[list[str]]) -> list[str]:
        """Parse the sentences. One that benepar cannot parse, such as one too long for its model, gets no tree."""
        from data_pipelines.features.devices import is_gpu_fault

        try:
            return self._parser(sentences)
        except (ValueError, AssertionError, StopIteration, RuntimeError) as error:
            if is_gpu_fault(error):
                raise
            return [""] if len(sentences) == 1 else [self._parse([words])[0] for words in sentences]

    def work(self, items: list[list[str]]) -> bytes:
        self._parser([["A", "test", "."]])  # so that a model that can parse nothing is an error
        return json.dumps(self._parse(items)).encode()


Runner = Callable[[Worker, dict[str, str], int], Iterator[tuple[str, bytes]]]
"""Runs jobs, given a worker, each job's items as JSON by key, and how many jobs are done. Yields keys and results."""


class Jobs:
    def __init__(self, folder: Path, runner: Runner) -> None:
        self._folder = folder
        self._runner = runner

    def run(self, worker: Worker, items: Sequence[Any]) -> Iterator[bytes]:
        """Return each job's result, in order. Jobs, and so a model's batches, are cut the same way on any machine."""
        model = identity_of(worker.model) if worker.model else worker.revision
        payloads = [
            json.dumps(items[first : first + worker.job_size]) for first in range(0, len(items), worker.job_size)
        ]
        keys = [f"{worker.prefix}-{digest(model, job)}" for job in payloads]
        pending = {key: job for key, job in zip(keys, payloads, strict=True) if not (self._folder / key).exists()}
        for key, result in self._runner(worker, pending, len(keys) - len(pending)) if pending else ():
            write_atomically(self._folder / key, result)
        return (read_bytes(self._folder / key, limit=_MAX_RESULT_BYTES) for key in keys)
