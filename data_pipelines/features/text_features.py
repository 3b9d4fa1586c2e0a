"""A frozen text encoder's features of every sentence, computed once for a store."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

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


def encode(sentences: Sequence[str], model: str) -> NDArray[np.float32]:
    """Return the last layer's mean over each sentence's word pieces. `model` is a Hugging Face name or a folder."""
    import torch

    from data_pipelines.features.devices import best_device

    transformers = quiet_transformers()
    device = best_device()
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
        raise InputError(
            f"text_model={model}: cannot be used ({one_line(error)}). "
            "Name a text encoder with safetensors weights, on Hugging Face or in a folder, "
            "or use only= to leave out the rows that need one"
        ) from None
    features: NDArray[np.float32] = np.concatenate(batch_features)[order.argsort()]
    return features


def _path(corpus: Corpus, identity: str, folder: Location) -> Location:
    return folder / f"{digest(corpus.captions, identity)}.npy"


def stored_width(corpus: Corpus, identity: str, folder: Location) -> int:
    """Return the width of an encoder's stored features. Release 0.1.0 did not record it for a sweep on captions."""
    return int(read_stored_matrix(_path(corpus, identity, folder)).shape[1])


@dataclass(frozen=True)
class TextFeatures:
    corpus: Corpus
    model: str
    folder: Location

    @cached_property
    def identity(self) -> str:
        return identity_of(self.model)

    @property
    def path(self) -> Location:
        return _path(self.corpus, self.identity, self.folder)

    def load(self) -> dict[str, NDArray[np.float32]]:
        """Return the features by split, computing and saving them if the store lacks them."""
        captions = [self.corpus.captions[split] for split in SPLITS]
        if not self.path.exists():
            features = encode(
                [caption for split_captions in captions for caption in split_captions],
                os.path.expanduser(self.model),  # noqa: PTH111
            )
            write_matrix(self.path, features)
        edges = np.cumsum([len(split_captions) for split_captions in captions])
        return dict(zip(SPLITS, np.split(read_stored_matrix(self.path), edges[:-1]), strict=True))
