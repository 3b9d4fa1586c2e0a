"""For the tests of models from outside the checkout."""

import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from orchestrator.backends.ray.code_bundle import _Finder
from tests.support import ROOT

EXAMPLE = ROOT / "docs/example"
SOURCE = (EXAMPLE / "concrete_parser.py").read_text()


def forget_modules(folder):
    """As a new process would not have them."""
    for name, module in list(sys.modules.items()):
        known = getattr(module, "__dict__", {})
        places = [known.get("__file__")] if known.get("__file__") else known.get("__path__") or ()
        if any(Path(place).is_relative_to(folder) for place in getattr(places, "_path", places)):
            del sys.modules[name]


def leave(folder):
    forget_modules(folder)
    sys.path[:] = [place for place in sys.path if not Path(place).is_relative_to(folder)]


@contextmanager
def importing_from(folder):
    """Undoes what a model of that folder does to this process. Python's cache would miss an edit within a second."""
    with patch.object(sys, "dont_write_bytecode", True):
        try:
            yield
        finally:
            leave(folder)
            # Only ours, since libraries add finders when they are first imported.
            sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, _Finder)]
