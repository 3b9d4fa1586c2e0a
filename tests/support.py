"""Helpers that several test modules share."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("TREESWEEP_SHARED", ROOT.parent / "shared")).resolve()


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"{relative} is not under $TREESWEEP_SHARED")
    return path
