"""The two ways in which the field counts spans. Their figures cannot be compared."""

from typing import Literal

Convention = Literal["vgnsl", "pcfg"]
Punctuation = Literal["keep", "drop", "kim"]
"""`drop` knows punctuation by its characters. `kim` goes by gold tags, and skips sentences of one word."""
LABELS = ("NP", "VP", "PP", "ADJP")
"""The labels whose recall is always scored."""
FIELD_LABELS = ("NP", "VP", "PP", "SBAR", "ADJP", "ADVP")
COMMONEST = "COMMONEST"
"""In a list of labels, this stands for the four that the gold trees have most often."""
FIELD = "FIELD"
"""This stands for `FIELD_LABELS`, or for the six commonest if the gold trees lack some of those."""

DESCRIPTIONS: dict[Convention, str] = {"vgnsl": "whole-sentence span counted", "pcfg": "whole-sentence span dropped"}


def describe_method(convention: Convention, punctuation: str) -> str:
    dropped = "dropped by gold tag, as Kim et al. do" if punctuation == "kim" else "dropped when scoring against gold"
    treated = "kept" if punctuation == "keep" else dropped
    return f"{convention} convention ({DESCRIPTIONS[convention]}), punctuation {treated}"
