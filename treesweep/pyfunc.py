"""What MLflow calls to load a logged parser. Logged models name this module, so it keeps its name."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from orchestrator.parsers.loading import load_exported
from treesweep.parser import Parser


class _Model:
    def __init__(self, parser: Parser) -> None:
        self.parser = parser

    def get_raw_model(self) -> Parser:
        return self.parser

    def predict(self, sentences: pd.DataFrame, params: Mapping[str, bool]) -> list[str]:
        """By the model's signature, MLflow has made one column of the input, and filled in the defaults."""
        return [str(tree) for tree in self.parser.parse(sentences.iloc[:, 0], tokenized=params["tokenized"])]


def _load_pyfunc(path: str) -> _Model:
    return _Model(Parser(load_exported(Path(path))))
