"""Defaults from environment variables. A cluster's files set them, so that its commands are those of a laptop."""

import os

VARIABLES = {"out": "TREESWEEP_OUT", "tracking_uri": "TREESWEEP_TRACKING_URI"}


def from_environment(key: str) -> str | None:
    return os.environ.get(VARIABLES[key]) or None
