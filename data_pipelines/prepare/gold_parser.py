"""Gold trees and part-of-speech tags from benepar (Kitaev and Klein 2018), on our own tokens."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

from data_pipelines.errors import InputError, missing_extra
from data_pipelines.features.pretrained import quiet_transformers

BENEPAR_EN3 = "benepar_en3"
_NO_GOLD_HINT = "Or go on with --no-gold: training, self-F1 and selection need none, and gold can be added later"
_BRACKETS = {"(": "-LRB-", ")": "-RRB-", "[": "-LSB-", "]": "-RSB-", "{": "-LCB-", "}": "-RCB-"}


def locate_parser(model: str) -> Path:
    """Find the parser model, given a file, a folder, or the name of a model that benepar has downloaded."""
    import nltk.data

    if missing := missing_extra("benepar"):
        raise InputError(f"gold trees: {missing}. {_NO_GOLD_HINT}")
    path = Path(model).expanduser()
    if path.exists():
        return path.resolve()
    try:
        return Path(nltk.data.find(f"models/{model}").path)
    except (LookupError, ValueError, AttributeError):
        fetch = f"python -c \"import benepar; benepar.download('{BENEPAR_EN3}')\""
        raise InputError(
            f"benepar's model {model} is not installed. Get its standard one with: {fetch}, or name a file or folder "
            f"with --parser. Behind a proxy, first call nltk.set_proxy(URL). {_NO_GOLD_HINT}"
        ) from None


def _with_special_tokens(tokenizer: Any, ids: list[int]) -> list[int]:
    probe = tokenizer("a", return_special_tokens_mask=True)
    special = probe["special_tokens_mask"]
    return [*probe["input_ids"][: special.index(0)], *ids, *probe["input_ids"][len(special) - special[::-1].index(0) :]]


def import_benepar() -> Any:
    """Import benepar, restoring the tokeniser method that it needs for special tokens and transformers 5 lacks."""
    base = quiet_transformers().PreTrainedTokenizerFast
    if not hasattr(base, "build_inputs_with_special_tokens"):
        base.build_inputs_with_special_tokens = _with_special_tokens
    import benepar

    return benepar


class GoldParser:
    def __init__(self, model: str) -> None:
        from data_pipelines.features.devices import best_device

        self._benepar = import_benepar()
        # benepar would take any GPU that torch lists, even one that does not work.
        with patch("torch.cuda.is_available", return_value=best_device().type == "cuda"):
            self._parser = self._benepar.Parser(model)

    def __call__(self, sentences: Sequence[Sequence[str]]) -> list[str]:
        """Return each sentence's labelled tree, on one line."""
        escaped = ([word.translate(str.maketrans(_BRACKETS)) for word in words] for words in sentences)
        inputs = [self._benepar.InputSentence(escaped_words=words) for words in escaped]
        with warnings.catch_warnings(action="ignore"):
            trees = [
                tree[0] if tree.label() == "TOP" and len(tree) == 1 else tree
                for tree in self._parser.parse_sents(inputs)
            ]
        return [" ".join(str(tree).split()) for tree in trees]
