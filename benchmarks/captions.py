"""Data folders for the benchmarks, in the layout of the VG-NSL authors."""

import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_pipelines.sources.demo import generate_demo


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.word2idx = {word: index for index, word in enumerate(words)}


def write_folder(
    folder: Path, captions: Mapping[str, Sequence[str]], words: Sequence[str], features: NDArray[np.float32]
) -> None:
    folder.mkdir(parents=True)
    for split, lines in captions.items():
        (folder / f"{split}_caps.txt").write_text("".join(f"{caption}\n" for caption in lines))
    np.save(folder / "train_ims.npy", features)
    (folder / "vocab.pkl").write_bytes(pickle.dumps(Vocabulary(words), protocol=2))


def write_generated(folder: Path, *, train: int, held_out: int) -> None:
    corpus = generate_demo().corpus
    captions = {split: lines[: train if split == "train" else held_out] for split, lines in corpus.captions.items()}
    write_folder(folder, captions, corpus.vocabulary.words, corpus.images["train"].features[:train])
