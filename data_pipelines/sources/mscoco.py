"""Sentences in the layout of the VG-NSL authors' MSCOCO. The image features and the vocabulary are optional."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from data_pipelines.corpus import HELD_OUT, SPLITS, Corpus, Images
from data_pipelines.errors import InputError
from data_pipelines.formats.bracketed import TreeFile
from data_pipelines.formats.plain_pickle import read_word_ids
from data_pipelines.sentences import SPECIAL_WORDS, Vocabulary, check_length
from data_pipelines.sources.gold import Gold, find_gold, match_gold, with_labels
from data_pipelines.sources.source import Source
from data_pipelines.storage.arrays import read_matrix
from data_pipelines.storage.files import find_file, read_lines
from data_pipelines.text.alignment import gold_for
from data_pipelines.text.readings import best_reading, in_order

_REQUIRED = tuple(f"{split}_caps.txt" for split in SPLITS)
# Words that are seen once are unknown, so that a model learns what to do with an unknown word.
_MIN_COUNT = 2
_CAPTIONS_PER_IMAGE = (1, 5)


def read_mscoco(folder: Path) -> Source:
    if not folder.is_dir():
        raise InputError(f"data={folder}: {'not a folder' if folder.exists() else 'no such folder'}")
    files = {name: path for name in _REQUIRED if (path := find_file(folder, name))}
    if missing := [name for name in _REQUIRED if name not in files]:
        raise InputError(f"data={folder}: missing {', '.join(missing)}")
    captions = {split: _read_captions(files[f"{split}_caps.txt"]) for split in SPLITS}
    notes: list[str] = []
    images = {
        split: _read_images(path, len(captions[split]), files[f"{split}_caps.txt"], notes)
        for split in SPLITS
        if (path := find_file(folder, f"{split}_ims.npy"))
    }
    if images and "train" not in images:
        raise InputError(f"data={folder}: missing train_ims.npy, though it has {min(images)}_ims.npy")
    widths = {f"{split}_ims.npy": split_images.features.shape[1] for split, split_images in images.items()}
    if len(set(widths.values())) > 1:
        raise InputError(f"data={folder}: the features differ in their number of columns: {widths}")
    gold = {
        split: trees
        for split in HELD_OUT
        if (trees := _read_gold(folder, split, captions[split], files[f"{split}_caps.txt"]))
    }
    words = find_file(folder, "vocab.pkl")
    vectors = find_file(folder, "vocab.pkl.fasttext_embeddings.npy")
    if vectors and not words:
        raise InputError(f"data={folder}: missing vocab.pkl, which says whose rows {vectors.name} has")
    vocabulary = _read_vocabulary(words) if words else Vocabulary.of(captions["train"], min_count=_MIN_COUNT)
    return Source(Corpus(folder.resolve().name, False, vocabulary, captions, images), gold, vectors, notes=notes)


def _read_captions(path: Path) -> list[str]:
    captions = []
    for number, line in enumerate(read_lines(path), start=1):
        words = line.split()
        if not words:
            raise InputError(f"{path}, line {number}: blank, where a sentence should be")
        check_length(words, f"{path}, line {number}")
        captions.append(" ".join(words))
    if not captions:
        raise InputError(f"{path}: no sentences in the file")
    return captions


def _read_images(path: Path, captions: int, captions_path: Path, notes: list[str]) -> Images:
    note = "Image features: the mean over the {} regions of each image in " + path.name + "."
    features = read_matrix(path, on_regions=lambda regions: notes.append(note.format(regions)))
    for per_image in _CAPTIONS_PER_IMAGE:
        if len(features) * per_image == captions:
            return Images(features, np.arange(captions, dtype=np.int64) // per_image)
    raise InputError(
        f"{path} has {len(features):,} rows, which does not fit the {captions:,} captions of "
        f"{captions_path}: there must be a row for each caption, or one for every five"
    )


def _read_vocabulary(path: Path) -> Vocabulary:
    ids = read_word_ids(path)
    if sorted(ids.values()) != list(range(len(ids))):
        raise InputError(f"{path}: the ids in word2idx must run from 0 with no gap or repeat")
    words = tuple(sorted(ids, key=ids.__getitem__))
    if words[: len(SPECIAL_WORDS)] != SPECIAL_WORDS:
        raise InputError(f"{path}: ids 0 to 3 must be {', '.join(SPECIAL_WORDS)}")
    return Vocabulary(words)


def _read_gold(folder: Path, split: str, captions: Sequence[str], captions_path: Path) -> Gold | None:
    path = find_gold(folder, split)
    if not path:
        return None
    sentences = [caption.split() for caption in captions]
    reading = best_reading(TreeFile.load(path).without_blank_lines(), in_order(sentences, gold_for))
    parsed = reading.parsed
    labels = find_file(folder, f"{split}_labels.npy")
    if labels and "ground-truth" in path.name.lower():
        trees = with_labels(reading.trees, labels)
        parsed = [entry._replace(tree=tree) for entry, tree in zip(parsed, trees, strict=True)]
    return match_gold(parsed, sentences, path=path, other=captions_path)
