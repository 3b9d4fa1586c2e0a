"""Labels and tags, without what treebanks add to them."""

import re
from functools import cache

_FEATURES = re.compile(r"(?<=.)(##|[;{]).*")
_UNARY_CHAIN = re.compile(r"(?<=\w)(?:\+|::)(?=\w)")
_SUFFIX = re.compile(r"(?<=[^\W_])[-=_*^:].+")
_PHRASE = re.compile(r"(W|WH)?(NP|VP|PP|ADJP|ADVP|QP)|CP|IP|S|SBAR|PRN|NML")


@cache
def labels_of(written: str) -> list[str]:
    """Return a node's labels, so that `NP-SBJ-1` and `NP_SBJ` are NP. `S+VP` is two nodes, given here lowest first."""
    chain = _UNARY_CHAIN.split(_FEATURES.sub("", written.upper()))
    return [_SUFFIX.sub("", name) for name in reversed(chain)]


def is_phrase_label(written: str) -> bool:
    """Whether this is one of the labels that many treebanks give to phrases."""
    return _PHRASE.fullmatch(labels_of(written)[0]) is not None
