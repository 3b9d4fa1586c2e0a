"""Under `python -m` and in a notebook, the working directory is on the path, and many users have a `models` there."""

import sys
from importlib.util import find_spec
from pathlib import Path


def hidden_package() -> str | None:
    """Return a message naming what hides one of our packages, or None if nothing does."""
    for package in ("models", "data_pipelines"):
        spec = find_spec(package)
        if spec and spec.origin and Path(spec.origin).resolve().parents[1] != Path(__file__).resolve().parents[2]:
            origin = Path(spec.origin)
            return f"{origin.parent if origin.stem == '__init__' else origin} hides treesweep's own '{package}' package"
    return None


def exit_if_hidden() -> None:
    """End the program with a message, before an import of a hidden package would end it with a traceback."""
    hidden = hidden_package()
    if hidden:
        remedy = "Use the `treesweep` command (as in `treesweep sweep grid=table5`) or `python -P -m`"
        print(f"error: {hidden}. {remedy}, and keep that folder off PYTHONPATH", file=sys.stderr)
        sys.exit(2)
