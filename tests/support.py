"""Helpers that several test modules share."""

import functools
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch

from data_pipelines.features.images import decode_part
from data_pipelines.sentences import Sentences
from data_pipelines.sources.demo import generate_demo
from data_pipelines.storage.pixels import Pixels
from models.baselines.config import BaselineConfig
from models.config import Inputs

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("TREESWEEP_SHARED", ROOT.parent / "shared")).resolve()


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"{relative} is not under $TREESWEEP_SHARED")
    return path


class Vocabulary:
    """Pickled as the authors' class is."""

    def __init__(self, words):
        self.word2idx = {word: index for index, word in enumerate(words)}
        self.idx2word = dict(enumerate(words))
        self.idx = len(words)


def penn(tree):
    items = [f"(X {word})" for word in tree.words]
    for start, end, label in tree.nodes:  # children come before their parents
        items[start] = f"({label} {items[start]}"
        items[end - 1] += ")"
    return " ".join(items)


@functools.cache
def demo():
    return generate_demo()


def write_data(folder, *, train=320, held_out=40):
    """The start of the generated corpus, in the authors' layout."""
    source = demo()
    folder.mkdir(parents=True)
    for split, size in {"train": train, "dev": held_out, "test": held_out}.items():
        (folder / f"{split}_caps.txt").write_text("\n".join(source.corpus.captions[split][:size]) + "\n")
        if split != "train":
            (folder / f"{split}_trees.txt").write_text("\n".join(map(penn, source.gold[split].trees[:size])) + "\n")
    np.save(folder / "train_ims.npy", source.corpus.images["train"].features[:train])
    (folder / "vocab.pkl").write_bytes(pickle.dumps(Vocabulary(source.corpus.vocabulary.words), protocol=2))
    return folder


PARTIT_SIZES = {"chair": (12, 8), "table": (12, 8), "bed": (4, 2), "bag": (6, 3)}
TINY = ["model.image_side=16", "model.encoder_width=2", "model.symbol_size=8", "train.first_length=null"]


def write_text_model(folder, words):
    """A tiny BERT, with random weights."""
    from transformers import BertConfig, BertModel, BertTokenizer

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    torch.manual_seed(0)
    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    BertModel(BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(folder)
    BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)}).save_pretrained(folder)
    return folder


def decoded(source, path, side):
    """What Ray Data does in a sweep."""
    pixels = Pixels(path, side)
    pixels.write((number, decode_part(content, side)) for number, (_, content) in enumerate(source.parts.images()))
    return pixels


def set_line(path, number, text):
    lines = path.read_text().splitlines()
    lines[number - 1] = text
    path.write_text("\n".join(lines) + "\n")


def random_brackets(lengths, seed):
    torch.manual_seed(seed)
    words = np.arange(sum(lengths), dtype=np.int32)
    return BaselineConfig(shape="random").build(Inputs(1, 1)).parse(Sentences(words, np.array(lengths)))


TREESWEEP = str(Path(sys.executable).with_name("treesweep"))


def treesweep(*arguments, command=(TREESWEEP,), expect=0, **options):
    """Run the installed command, as a user does."""
    result = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == expect, result.stderr
    assert "Traceback" not in result.stderr
    return result


def running(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [process] if process.is_running() and process.status() != psutil.STATUS_ZOMBIE else []
    return found
