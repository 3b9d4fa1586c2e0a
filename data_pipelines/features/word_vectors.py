"""fastText vectors for a vocabulary: from the user's file, else the data set's own, else trained."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data_pipelines.corpus import Corpus
from data_pipelines.errors import InputError
from data_pipelines.features import fasttext_worker
from data_pipelines.formats.bin_file import check_bin
from data_pipelines.formats.vec_file import read_vec
from data_pipelines.sentences import SPECIAL_WORDS, Vocabulary
from data_pipelines.storage.arrays import read_matrix, read_stored_matrix, write_matrix
from data_pipelines.storage.files import digest, open_input
from data_pipelines.storage.remote import Location

TRAINED_WIDTH = int(str(fasttext_worker.TRAINING["dim"]))
_MAX_PLAUSIBLE_VALUE = 1e4


@dataclass(frozen=True)
class WordVectors:
    matrix: NDArray[np.float32]
    origin: str

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.matrix)

    @property
    def description(self) -> str:
        missing = int((~self.matrix[len(SPECIAL_WORDS) :].any(axis=1)).sum())
        return self.origin + (f"; zero for {missing:,} of {len(self.matrix):,} words" if missing else "")


@dataclass(frozen=True)
class VectorSource:
    corpus: Corpus
    cache: Location
    file: Path | None = None
    own: Path | None = None
    """The data set's own matrix, with a row for each word of the vocabulary."""
    own_words: Vocabulary | None = None
    """The words of those rows, if the corpus is a sample that has fewer."""

    def __post_init__(self) -> None:
        if self.file is None:
            return
        if not self.file.is_file():
            raise InputError(f"fasttext={self.file}: no such file")
        if self.file.suffix.lower() not in (".bin", ".vec"):
            raise InputError(f"fasttext={self.file}: expected a fastText .bin or .vec file, unpacked")

    @property
    def must_train(self) -> bool:
        return not (self.file or self.own or self._cached_training.exists())

    @property
    def _cached_training(self) -> Location:
        return self.cache / f"{digest(self.corpus.fingerprint, fasttext_worker.TRAINING)}.npy"

    def load(self, *, keep: bool = True) -> WordVectors:
        """Read or train the vectors. With `keep`, those that were slow to get are saved in the cache."""
        vocabulary = self.corpus.vocabulary
        if file := self.file:
            status = file.stat()
            key = digest(str(file.resolve()), status.st_size, status.st_mtime_ns, vocabulary.words)
            matrix = _cached(self.cache / f"{key}.npy", lambda: self._read(file), keep=keep)
            return WordVectors(matrix, f"from {file.name}")
        if self.own:
            matrix = _read_authors_matrix(self.own)
            words = (self.own_words or vocabulary).words
            if len(matrix) != len(words):
                raise InputError(f"{self.own} has {len(matrix):,} rows, for {len(words):,} words")
            kept = set(vocabulary.words)
            return WordVectors(matrix[[word in kept for word in words]], "the data folder's own")
        matrix = _cached(self._cached_training, lambda: _run_fasttext(self.corpus, None), keep=keep)
        return WordVectors(matrix, f"trained on the training {self.corpus.noun}s")

    def _read(self, file: Path) -> NDArray[np.float32]:
        if file.suffix.lower() == ".vec":
            return read_vec(file, self.corpus.vocabulary)
        check_bin(file)
        return _run_fasttext(self.corpus, file)


def _read_authors_matrix(path: Path) -> NDArray[np.float32]:
    """Read a `.npy` file, or the `torch.save` file that VG-NSL's authors give that name. Nothing in it is run."""
    with open_input(path) as file:
        if not file.read(2).startswith((b"PK", b"\x80")):
            return np.array(read_matrix(path))  # a copy, which no change to the file can reach
    import torch

    rebuild = np.empty(0).__reduce__()[0]
    plain: list[Any] = [rebuild, (rebuild, "numpy.core.multiarray._reconstruct"), np.ndarray, np.dtype]
    try:
        with torch.serialization.safe_globals(plain + [type(np.dtype(kind)) for kind in "efd"]):
            matrix = torch.as_tensor(torch.load(path, map_location="cpu", weights_only=True)).detach().float()
    except Exception:  # a damaged pickle can raise nearly anything
        raise InputError(f"{path}: neither a NumPy .npy file nor a plain matrix that torch.save wrote") from None
    if matrix.ndim != 2 or not matrix.numel() or not matrix.isfinite().all():
        raise InputError(f"{path}: expected a matrix of finite numbers, found shape {tuple(matrix.shape)}")
    return matrix.contiguous().numpy()


def _cached(path: Location, make: Callable[[], NDArray[np.float32]], *, keep: bool) -> NDArray[np.float32]:
    if path.exists():
        return np.array(read_stored_matrix(path))
    matrix = make()
    if keep:
        write_matrix(path, matrix)
    return matrix


def _run_fasttext(corpus: Corpus, model: Path | None) -> NDArray[np.float32]:
    subject = f"fasttext={model}" if model else "training fastText on the captions (or name a file with fasttext=)"
    with tempfile.TemporaryDirectory(prefix="treesweep-") as name:
        folder = Path(name)
        (folder / "words.json").write_text(json.dumps(corpus.vocabulary.words))
        if model is None:
            (folder / "captions.txt").write_bytes(
                corpus.vocabulary.form("\n".join(corpus.captions["train"]) + "\n").encode()
            )
        command = [sys.executable, "-P", fasttext_worker.__file__, name, *([str(model)] if model else [])]
        # fastText leaves part of its matrix as malloc gave it. With MALLOC_PERTURB_=255, glibc gives zeros.
        environment = os.environ | {"MALLOC_PERTURB_": "255"}
        result = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
        if result.returncode:
            cause = result.stderr.strip().rpartition("\n")[2] or f"exit status {result.returncode}"
            raise InputError(f"{subject}: fastText failed: {cause}")
        vectors: NDArray[np.float32] = np.load(folder / "vectors.npy")
    if not 0 < np.abs(vectors).max() < _MAX_PLAUSIBLE_VALUE:
        raise InputError(f"{subject}: fastText returned vectors that are zero, huge or NaN")
    return vectors
