"""A user's table of captions, each with a photograph or its features."""

import ast
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data_pipelines.errors import InputError, shorten
from data_pipelines.prepare.collection import Caption, Collection, ImagePlace, SourceFile
from data_pipelines.prepare.rows import read_rows
from data_pipelines.prepare.splits import split_named
from data_pipelines.storage.files import digest

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_LONGEST_LIST = 1 << 20


def _text(row: dict[str, Any], column: str, where: str) -> str:
    value = row.get(column)
    if not isinstance(value, str | int | None):
        raise InputError(f"{where}: {column} must be text, not {shorten(repr(value), 40)}")
    return "" if value is None else str(value).strip()


def _texts(row: dict[str, Any], column: str, where: str) -> list[str]:
    """Read a cell that may hold a list, or the text that pandas writes for one."""
    value = row.get(column)
    if (
        isinstance(value, str)
        and len(value) < _LONGEST_LIST
        and re.fullmatch(r"""\s*\[\s*['"].*['"]\s*\]\s*""", value, re.DOTALL)
    ):
        try:
            # NumPy, which pandas uses for a Parquet file's lists, leaves out the commas.
            value = list(map(ast.literal_eval, _QUOTED.findall(value)))
        except (ValueError, SyntaxError):
            raise InputError(f"{where}: {column} looks like a list, but cannot be read as one") from None
    return [_text({column: item}, column, where) for item in (value if isinstance(value, list) else [value])]


def _features(value: Any, where: str) -> NDArray[np.float32]:
    numbers = value.strip().strip("[]").replace(", ", " ").split() if isinstance(value, str) else value
    # Without spaces, commas separate the numbers. With them, 1,5 2,5 is refused: its commas may be decimal.
    numbers = numbers[0].split(",") if isinstance(value, str) and len(numbers) == 1 else numbers
    try:
        with np.errstate(over="ignore"):
            features = np.array(numbers, dtype=np.float32)
        if features.ndim == 1 and len(features) and np.isfinite(features).all():
            return features
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{where}: features must be a list of finite numbers, not {shorten(repr(value), 40)}")


def read_own_captions(path: Path, images: Path | None = None) -> Collection:
    """Read a table. Its photographs are in the folder `images`, or else beside it."""
    captions = []
    photographs = {}
    features: dict[str, NDArray[np.float32]] = {}
    splits: dict[str, str] = {}
    for place, row in read_rows(path):
        where = f"{path}, {place}"
        if "caption" not in row or not row.keys() & {"image", "features"}:
            raise InputError(
                f"{where}: expected the columns caption, and image or features; found {shorten(', '.join(row))}"
            )
        image = _text(row, "image", where)
        if "features" in row:
            vector = _features(row["features"], where)
            image = image or digest(vector)
            first = next(iter(features.values()), vector)
            if len(vector) != len(first):
                raise InputError(f"{where}: {len(vector):,} features, where earlier rows have {len(first):,}")
            if not np.array_equal(features.setdefault(image, vector), vector):
                raise InputError(f"{where}: the image {shorten(image)!r} has other features in an earlier row")
        elif image:
            image = Path(image.replace("\\", "/")).as_posix()
            photographs[image] = ImagePlace(str((images.resolve() if images else path.resolve().parent) / image))
        else:
            raise InputError(f"{where}: no image")
        if features and photographs:
            raise InputError(f"{where}: some rows have features and some do not")
        if "split" in row:
            split = split_named(_text(row, "split", where), where)
            if splits.setdefault(image, split) != split:
                raise InputError(f"{where}: the image {shorten(image)!r} is in both {splits[image]} and {split}")
        texts = _texts(row, "caption", where)
        trees = _texts(row, "tree", where)
        if any(trees) and len(trees) != len(texts):
            raise InputError(f"{where}: {len(texts)} captions, but {len(trees)} trees")
        for text, tree in zip(texts, trees if any(trees) else [""] * len(texts), strict=True):
            captions.append(Caption(text, image, f"{path.name}, {place}", tree))
    if not captions:
        raise InputError(f"{path}: no captions in the file")
    unassigned = next((caption for caption in captions if caption.image not in splits), None)
    if splits and unassigned:
        raise InputError(f"{unassigned.where}: no split, though other rows have one")
    return Collection(captions, photographs, features, splits, [SourceFile.of(ImagePlace(str(path)), "captions")])
