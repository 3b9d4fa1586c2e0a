"""A frozen language model, and its features of sentences."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from data_pipelines.corpus import SPLITS, Corpus
from data_pipelines.errors import InputError, one_line
from data_pipelines.features.pretrained import identity_of, quiet_transformers
from data_pipelines.storage.arrays import read_stored_matrix, write_matrix
from data_pipelines.storage.files import digest
from data_pipelines.storage.remote import Location

BERT = "google-bert/bert-base-uncased"
BERT_WIDTH = 768
_BATCH_SIZE = 32

Encode = Callable[[Sequence[str]], NDArray[np.float32]]


def encode(sentences: Sequence[str], model: str, *, may_use_gpu: bool = True) -> NDArray[np.float32]:
    """Return the last layer's mean over each sentence's word pieces. `model` is a Hugging Face name or a folder."""
    import torch

    from data_pipelines.features.devices import best_device, is_gpu_fault

    transformers = quiet_transformers()
    device = best_device() if may_use_gpu else torch.device("cpu")
    order = np.argsort([len(sentence) for sentence in sentences], kind="stable")
    batch_features = []
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(model, trust_remote_code=False)
        if tokenizer.pad_token is None:  # as in most causal language models; the mask hides it
            tokenizer.pad_token = tokenizer.eos_token
            tokenizer.padding_side = "right"
        network = transformers.AutoModel.from_pretrained(model, use_safetensors=True, trust_remote_code=False)
        network.to(device, torch.float32)
        for first in range(0, len(order), _BATCH_SIZE):
            texts = [sentences[row] for row in order[first : first + _BATCH_SIZE]]
            pieces = tokenizer(texts, padding=True, truncation=True, return_tensors="pt").to(device)
            with torch.no_grad():
                mask = pieces["attention_mask"][..., None]
                batch_features.append(((network(**pieces).last_hidden_state * mask).sum(1) / mask.sum(1)).cpu().numpy())
    except Exception as error:  # the hub, the files and the model each have errors of their own
        if device.type == "cuda" and is_gpu_fault(error):
            cause = one_line(str(error).partition("\n")[0])
            raise OSError(f"the GPU failed while it ran {model} ({cause}). gpus_per_trial=0 keeps off it") from None
        raise InputError(
            f"text_model={model}: cannot be used ({one_line(error)}). "
            "Name a text encoder with safetensors weights, on Hugging Face or in a folder, "
            "or use only= to leave out the rows that need one"
        ) from None
    features: NDArray[np.float32] = np.concatenate(batch_features)[order.argsort()]
    return features


def features_path(corpus: Corpus, identity: str, folder: Location) -> Location:
    return folder / f"{digest(corpus.captions, identity)}.npy"


@dataclass(frozen=True)
class TextEncoder:
    name: str
    """Its name on Hugging Face, or its folder."""
    identity: str
    """The same name, or a hash of what the folder held in training."""

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(name, identity_of(name))

    @property
    def location(self) -> str:
        """Its name, in a form that holds in any working directory."""
        folder = Path(self.name).expanduser()
        return str(folder.resolve()) if folder.exists() else self.name

    def features(self, sentences: Sequence[str], *, may_use_gpu: bool = True) -> NDArray[np.float32]:
        if identity_of(self.name) != self.identity:
            raise InputError(f"{self.name}: this parser needs the language model that was there when it was trained")
        return encode(sentences, os.path.expanduser(self.name), may_use_gpu=may_use_gpu)  # noqa: PTH111

    def of_corpus(self, corpus: Corpus, folder: Location, compute: Encode) -> dict[str, NDArray[np.float32]]:
        """Return the features by split. They are computed once, and kept in `folder`."""
        path = features_path(corpus, self.identity, folder)
        if not path.exists():
            write_matrix(path, compute([caption for split in SPLITS for caption in corpus.captions[split]]))
        edges = np.cumsum([len(corpus.captions[split]) for split in SPLITS])
        return dict(zip(SPLITS, np.split(read_stored_matrix(path), edges[:-1]), strict=True))
