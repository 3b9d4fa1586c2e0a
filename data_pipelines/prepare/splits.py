"""Which split each image is in. An image's captions stay together."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from data_pipelines.corpus import HELD_OUT
from data_pipelines.errors import InputError, unknown
from data_pipelines.prepare.collection import ImagePlace
from data_pipelines.prepare.json_file import read_typed
from data_pipelines.storage.files import digest

HELD_OUT_IMAGES = 1000
_NAMES = {"train": "train", "dev": "dev", "val": "dev", "valid": "dev", "validation": "dev", "test": "test"}


class _KarpathyImage(BaseModel):
    cocoid: int
    split: str


class _KarpathyFile(BaseModel):
    images: list[_KarpathyImage]


def split_named(name: str, where: str) -> str:
    if name.lower() not in _NAMES:
        raise InputError(f"{where}: {unknown('split', name, _NAMES)}")
    return _NAMES[name.lower()]


def karpathy_splits(path: Path, *, held_out: int | None, restval: bool) -> dict[str, str]:
    """Return the split of each COCO id. Dev and test take the file's first images: by default 1,000, as in VG-NSL."""
    splits = {}
    remaining = dict.fromkeys(HELD_OUT, held_out or HELD_OUT_IMAGES)
    for image in read_typed(_KarpathyFile, ImagePlace(str(path)), "Karpathy's dataset_coco.json").images:
        if image.split == "restval" and not restval:
            continue
        split = "train" if image.split == "restval" else split_named(image.split, f"{path}, image {image.cocoid}")
        if remaining.get(split, 1):
            splits[str(image.cocoid)] = split
            if split in remaining:
                remaining[split] -= 1
    return splits


def seeded_splits(images: Iterable[str], *, held_out: int | None, seed: int, unit: str = "images") -> dict[str, str]:
    """Assign each image to a split by a hash of its key, so that the order of the rows does not matter."""
    order = sorted(set(images), key=lambda image: digest(seed, image))
    size = held_out or max(1, min(HELD_OUT_IMAGES, len(order) // 10))
    if 2 * size >= len(order):
        raise InputError(f"{len(order):,} {unit} leave none to train on, after {size:,} each for dev and test")
    return {image: HELD_OUT[rank // size] if rank < 2 * size else "train" for rank, image in enumerate(order)}
