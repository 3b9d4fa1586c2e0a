"""What `treesweep parse` says to each line of its input."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from data_pipelines.errors import InputError
from data_pipelines.trees import format_labelled, format_penn, format_tree
from orchestrator.parsers.loading import LoadedParser
from orchestrator.parsers.parsing import Reading, words_of

MAX_CHARACTERS = 100_000
Nodes = list[tuple[int, int, str]]


class Line(NamedTuple):
    number: int
    text: str


class Answer(NamedTuple):
    number: int
    """That of its line."""
    output: str
    fault: str
    """Why the line has no tree, if it was refused."""
    is_mostly_unknown: bool
    drawing: tuple[list[str], Nodes] | None


def _nodes(record: dict[str, Any]) -> Nodes:
    return list(record.get("labels") or [(start, end, "") for start, end in record["spans"]])


@dataclass(frozen=True)
class Answerer:
    parser: LoadedParser
    tokenized: bool
    labelled: bool
    penn: bool
    as_json: bool
    drawn: bool

    def _words(self, line: Line) -> list[str]:
        if len(line.text) > MAX_CHARACTERS:
            raise InputError(f"line {line.number}: over the limit of {MAX_CHARACTERS:,} characters for a sentence")
        return words_of(self.parser, line.text, tokenized=self.tokenized, place=f"line {line.number}")

    def _trees(self, reading: Reading) -> Iterator[dict[str, Any]]:
        if self.labelled:
            for words, nodes in zip(reading.sentences, reading.labelled(), strict=True):
                spans = sorted({(start, end) for start, end, _ in nodes if end - start > 1})
                yield {"words": words, "tree": format_labelled(words, nodes), "spans": spans, "labels": nodes}
        else:
            for words, found in zip(reading.sentences, reading.spans(), strict=True):
                yield {"words": words, "tree": format_tree(words, found), "spans": found}

    def _records(self, reading: Reading) -> list[dict[str, Any]]:
        records = list(self._trees(reading))
        if self.penn:
            for record in records:
                record["tree"] = format_penn(record["words"], _nodes(record))
        if self.as_json and self.parser.has_probabilities:
            log_probs = reading.log_probs()
            charts = reading.marginals()
            for record, log_prob, marginals in zip(records, log_probs, charts, strict=True):
                record["log_prob"] = log_prob if math.isfinite(log_prob) else None  # JSON has no infinity
                record["marginals"] = [[*span, probability] for span, probability in marginals.items()]
        return records

    def __call__(self, lines: Sequence[Line]) -> list[Answer]:
        """Answer each line. One that is refused is answered as a blank line is."""
        sentences = []
        faults = {}
        for place, line in enumerate(lines):
            try:
                sentences.append(self._words(line))
            except InputError as error:
                sentences.append([])
                faults[place] = str(error)
        reading = Reading(self.parser, sentences)
        mostly_unknown = reading.mostly_unknown()
        return [
            Answer(
                number=lines[place].number,
                output=json.dumps(record, ensure_ascii=False) if self.as_json else record["tree"],
                fault=faults.get(place, ""),
                is_mostly_unknown=mostly_unknown[place],
                drawing=(record["words"], _nodes(record)) if self.drawn and record["words"] else None,
            )
            for place, record in enumerate(self._records(reading))
        ]
