"""Names that MLflow accepts, for metrics and parameters that a user's model may call anything."""

import re

from data_pipelines.storage.files import digest

_LONGEST = 250
_HASH_DIGITS = 4
_ALLOWED = re.compile(r"[\w.\- :/]+")


def _is_legal(name: str) -> bool:
    # MLflow may use a name as a relative path.
    is_plain_path = not name.startswith("..") and not {"", ".", ".."}.intersection(name.split("/"))
    return bool(_ALLOWED.fullmatch(name)) and is_plain_path and len(name) <= _LONGEST


def legal_name(name: str) -> str:
    """Return a legal name as it is. Any other keeps its words, and a hash tells `KL(q||p)` from `KL(q,p)`."""
    if _is_legal(name):
        return name
    words = "_".join(re.findall(r"\w+", name))
    return f"{words[: _LONGEST - _HASH_DIGITS - 1]}_{digest(name)[:_HASH_DIGITS]}"
