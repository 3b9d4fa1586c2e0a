"""Read the authors' pickles without running anything that they name."""

import io
import pickle
import pickletools
from pathlib import Path
from typing import Any

from data_pipelines.errors import InputError, shorten
from data_pipelines.storage.files import read_bytes

MAX_PICKLE_BYTES = 64 << 20
# Hashing nested tuples recurses in C. The authors' files have none.
MAX_TUPLES = 10_000


class _Attributes(dict[str, object]):
    """Stands in for a `Vocabulary` object, and keeps its attributes as a dict."""

    __slots__ = ()

    def __setstate__(self, state: dict[str, object]) -> None:
        self.update(state)


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # Each call returns a new object, so a pickle that alters it cannot alter treesweep's classes.
        if name == "Vocabulary":
            return type(name, (_Attributes,), {})
        if name == "_reconstructor" and module in ("copy_reg", "copyreg"):
            return lambda *_: _Attributes()
        if name == "object" and module in ("__builtin__", "builtins"):
            return None
        if (module, name) == ("collections", "OrderedDict"):
            return lambda items=(): dict(items)
        raise pickle.UnpicklingError(f"it asks for {shorten(f'{module}.{name}')}, which was not run")


def _check_size(content: bytes) -> None:
    tuples = 0
    for opcode, argument, _ in pickletools.genops(content):
        tuples += opcode.name.startswith("TUPLE")
        if opcode.name.endswith("PUT") and isinstance(argument, int) and argument > len(content):
            raise pickle.UnpicklingError("it asks for more memory than its size explains")
    if tuples > MAX_TUPLES:
        raise pickle.UnpicklingError(f"it has more than {MAX_TUPLES:,} tuples")


def read_plain_pickle(path: Path) -> object:
    content = read_bytes(path, limit=MAX_PICKLE_BYTES)
    try:
        _check_size(content)
        return _PlainUnpickler(io.BytesIO(content), encoding="utf-8").load()
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise InputError(f"{path}: not a pickle of plain data (dicts, lists, text, numbers): {error}") from None


def read_word_ids(path: Path) -> dict[str, int]:
    stored = read_plain_pickle(path)
    ids = stored.get("word2idx") if isinstance(stored, dict) else None
    if not isinstance(ids, dict) or not all(type(word) is str and type(ids[word]) is int for word in ids):
        raise InputError(f"{path}: expected a Vocabulary whose word2idx maps words to ids")
    return ids
