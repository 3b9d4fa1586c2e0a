"""Heavy libraries that only some commands need."""

from importlib.util import find_spec

_EXTRAS = {"transformers": "encoders", "benepar": "gold"}


def missing_extra(module: str) -> str | None:
    """Return an installation hint if `module` is missing, else None. The module is not imported."""
    command = f"pip install 'treesweep[{_EXTRAS[module]}]'"
    return None if find_spec(module) else f"this needs {module}: {command}, or in a clone of treesweep, make extras"
