"""The two keys that make a command several sweeps: `data=` with several sets, and `train.sentences=` with sizes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from data_pipelines.errors import InputError, redacted, shorten
from orchestrator.spec.naming import as_name
from orchestrator.spec.values import Given, Values, flatten, is_nothing

SENTENCES = "train.sentences"
MAX_SWEEPS = 200


def _is_uri(text: str) -> bool:
    return "://" in text


def _split_places(text: str) -> list[str]:
    """Split at commas, but not inside the name of a folder that exists, nor inside a URI."""
    pieces = text.split(",")
    places = []
    while pieces:
        if _is_uri(pieces[0]):
            others = (n for n, piece in enumerate(pieces) if n and (_is_uri(piece) or Path(piece).is_dir()))
            taken = next(others, len(pieces))
        else:
            existing = (n for n in range(len(pieces), 1, -1) if Path(",".join(pieces[:n])).expanduser().is_dir())
            taken = next(existing, 1)
        places.append(",".join(pieces[:taken]))
        pieces = pieces[taken:]
    return places if len(places) == 1 else [place.strip() for place in places if place.strip()]


def data_sets(given: Given | None) -> dict[str, Given | None]:
    """Return each data set's place, by a short name that tells it from the others."""
    if given is None or not given.value or not isinstance(given.value, str | list):
        return {"": given}
    listed = _split_places(given.value) if isinstance(given.value, str) else list(map(str, given.value))
    paths = {place: PurePosixPath(place.partition("?")[0]) for place in listed}
    counts = Counter(path.name.lower() for path in paths.values())
    named: dict[str, Given | None] = {}
    for place, path in paths.items():
        name = as_name(path.name if counts[path.name.lower()] == 1 else f"{path.parent.name}-{path.name}") or "data"
        if name.lower() in map(str.lower, named):
            raise InputError(f"{given.origin}: data={redacted(place)}: another set has the name {name}. Rename one")
        named[name] = Given(place, given.origin)
    return named or {"": given}


def _sizes(given: Given) -> list[int | None]:
    listed = given.value if isinstance(given.value, list) else str(given.value).split(",")
    sizes: list[int | None] = []
    for text in (str(size).strip() for size in listed):
        if text.lower() == "all" or is_nothing(text):
            sizes.append(None)
        elif text.isdecimal() and int(text) > 0:
            sizes.append(int(text))
        else:
            expected = "expected numbers of sentences, or all, as in 500,2000,all"
            raise InputError(f"{given.origin}: {SENTENCES}={shorten(str(given.value))}: {expected}")
    return sorted(set(sizes), key=lambda size: (size is None, size)) or [None]


def take_sizes(layers: Sequence[Values]) -> list[int | None]:
    """Remove `train.sentences` from a grid's files and its command line, in that order, and return the sizes.

    The last layer that has the key decides. A block may have it too, though it holds for the whole sweep.
    """
    sizes: list[int | None] = [None]
    for values in layers:
        found = [values.pop(SENTENCES)] if SENTENCES in values else []
        if "configs" in values:
            configs, origin = values["configs"]
            blocks = [flatten(block, origin) if isinstance(block, dict) else {} for block in _as_list(configs)]
            in_blocks = [block.pop(SENTENCES) for block in blocks if SENTENCES in block]
            if in_blocks:
                values["configs"] = Given(
                    [{key: given.value for key, given in block.items()} for block in blocks], origin
                )
            found += in_blocks
        lists = list(map(_sizes, found))
        if any(other != lists[0] for other in lists):
            reason = "the vocabulary and the teachers follow the sample"
            raise InputError(f"{found[0].origin}: {SENTENCES} holds for every row, since {reason}. Give it once")
        sizes = lists[0] if lists else sizes
    return sizes


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
