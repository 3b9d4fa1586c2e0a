"""Small training sets of noise, in the forms that a sweep gives a model."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from data_pipelines.corpus import Images, Objects, Split
from data_pipelines.features.controls import with_images
from data_pipelines.sentences import SPECIAL_WORDS, Sentences
from data_pipelines.storage.pixels import Pixels
from models.config import Inputs, ModelConfig

_ITEMS = 32
_WORDS = 60
_FEATURES = 64
_VECTOR_SIZE = 300
_TEXT_SIZE = 12
_PART_TYPES = 6


def sample_for(config: ModelConfig, *, objects: bool) -> tuple[Split, Inputs]:
    """Return random captions with image features, or, with `objects`, descriptions of objects with part images."""
    rng = np.random.default_rng(0)
    lengths = rng.integers(2, 13, _ITEMS)
    counts = rng.integers(2, 7, _ITEMS)
    sentences = Sentences(rng.integers(len(SPECIAL_WORDS), _WORDS, lengths.sum(), dtype=np.int32), lengths)
    vectors = rng.standard_normal((_WORDS, _VECTOR_SIZE), dtype=np.float32)
    texts = rng.standard_normal((_ITEMS, _TEXT_SIZE), dtype=np.float32) if config.uses_text_features else None
    split = Split(replace(sentences, features=texts if config.parses_with_text_features else None), texts=texts)
    inputs = Inputs(_WORDS, 0, vectors, text_size=_TEXT_SIZE).for_model(config)
    if not objects:
        images = Images(rng.standard_normal((_ITEMS, _FEATURES), dtype=np.float32), np.arange(_ITEMS))
        return replace(split, images=images), replace(inputs, image_size=_FEATURES)
    chairs = Objects(np.arange(_ITEMS).astype(str), np.full(_ITEMS, "chair"), counts, counts.cumsum() - counts)
    # Random images are drawn as they are read, so there is no file.
    pixels = Pixels(Path(), config.part_side) if config.part_side else None
    split = with_images(replace(split, objects=chairs, pixels=pixels), "random", seed=0)
    return split, replace(inputs, part_types=_PART_TYPES)
