"""treesweep from Python: run a sweep, load its results, and parse. `docs/python.md` is the guide.

Importing it imports neither torch, Ray nor MLflow, and using it never imports the last two.
"""

from orchestrator.commands.hidden_packages import hidden_package

if _hidden := hidden_package():
    raise ImportError(f"{_hidden}. Rename it, or start Python in another folder")

from data_pipelines.errors import InputError
from treesweep.parser import Parser, Tree, load_parser
from treesweep.results import Results, load
from treesweep.running import sweep

__all__ = ["InputError", "Parser", "Results", "Tree", "load", "load_parser", "sweep"]
