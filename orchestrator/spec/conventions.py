"""The two ways in which the field counts spans. Their figures cannot be compared."""

from typing import Literal

Convention = Literal["vgnsl", "pcfg"]

DESCRIPTIONS: dict[Convention, str] = {"vgnsl": "whole-sentence span counted", "pcfg": "whole-sentence span dropped"}


def describe_method(convention: Convention, punctuation: str) -> str:
    treated = "kept" if punctuation == "keep" else "dropped when scoring against gold"
    return f"{convention} convention ({DESCRIPTIONS[convention]}), punctuation {treated}"
