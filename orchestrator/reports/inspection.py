"""What `treesweep inspect` prints, and the page that it writes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from data_pipelines.errors import shorten
from orchestrator.reports.formats import as_lines, as_text, written
from orchestrator.reports.html import page_templates
from orchestrator.results.analysis.symbols import NO_CONSTITUENT, Agreement, Symbol
from orchestrator.results.tables import Number, Table

_WORDS = 10
_PHRASES = 5
_RULES = 3
_GOLD_COLUMNS = 16
_TERMINAL_WIDTH = 110


class SymbolLine(NamedTuple):
    name: str
    share: float
    """Its percentage of the uses of all symbols of its kind."""
    examples: list[str]
    rules: list[str]


class HeatMap(NamedTuple):
    title: str
    gold: list[str]
    rows: list[tuple[str, list[float]]]
    """Each symbol, with the percentage of its uses that have each gold tag or label."""


@dataclass(frozen=True)
class GrammarSummary:
    title: str
    about: str
    symbols: Mapping[str, Symbol]
    samples: Sequence[str]
    agreements: Mapping[str, Agreement]
    """With gold, that of the `tags` and that of the `labels`."""

    def lines(self, prefix: str, examples: int) -> list[SymbolLine]:
        symbols = {name: symbol for name, symbol in self.symbols.items() if name.startswith(prefix)}
        total = sum(symbol.uses for symbol in symbols.values())
        return [
            SymbolLine(
                name,
                100 * symbol.uses / total,
                [text for text, _ in symbol.yields.most_common(examples)],
                [f"{rule} ({count / symbol.uses:.0%})" for rule, count in symbol.rules.most_common(_RULES)],
            )
            for name, symbol in symbols.items()
        ]

    def scores(self) -> Table | None:
        measures = {name: agreement.measures() for name, agreement in self.agreements.items()}
        if not measures:
            return None
        rows: list[list[str | Number]] = [
            [name, f"{self.agreements[name].matched.total():,}", *map(Number, found.values())]
            for name, found in measures.items()
        ]
        notes = [
            "These are on dev. Many-to-one gives each symbol its commonest gold answer, and the last column is that "
            "accuracy with a single symbol.",
            "Labels are scored on the phrases that are gold constituents, whole sentences aside.",
        ]
        return Table("Against gold", ["", "items", *next(iter(measures.values()))], rows, notes)

    def heat_maps(self) -> Iterator[HeatMap]:
        for name, agreement in self.agreements.items():
            uses = Counter[str]()
            by_gold = Counter[str]()
            for (symbol, gold), count in agreement.counts.items():
                uses[symbol] += count
                by_gold[gold] += count
            shown = [gold for gold, _ in by_gold.most_common(_GOLD_COLUMNS)]
            shown.sort(key=lambda gold: gold == NO_CONSTITUENT)
            rows = [
                (symbol, [100 * agreement.counts[symbol, gold] / count for gold in shown])
                for symbol, count in uses.most_common()
            ]
            # Symbols with the same commonest answer stand together.
            rows.sort(key=lambda row: row[1].index(max(row[1])))
            yield HeatMap(f"Symbols against gold {name}", shown, rows)


def inspection_text(inspection: GrammarSummary) -> str:
    lines = [inspection.title, inspection.about, "", "Preterminals: share of the words, and likeliest words"]
    for line in inspection.lines("T", _WORDS):
        lines.append(shorten(f"{line.name:>6} {line.share:5.1f}%  {' '.join(line.examples)}", _TERMINAL_WIDTH))
    lines += ["", "Nonterminals: share of the phrases, commonest rules, and commonest phrases"]
    for line in inspection.lines("NT", _PHRASES):
        lines.append(f"{line.name:>6} {line.share:5.1f}%  -> {', '.join(line.rules)}")
        lines.append(shorten(f"{'':15}{' | '.join(line.examples)}", _TERMINAL_WIDTH))
    lines += ["", "Sampled sentences", *(f"  {sample}" for sample in inspection.samples)]
    scores = inspection.scores()
    return as_lines(lines) + (f"\n{as_text(scores)}" if scores else "")


def inspection_page(inspection: GrammarSummary) -> str:
    scores = inspection.scores()
    return (
        page_templates()
        .get_template("inspection.html.j2")
        .render(
            inspection=inspection,
            preterminals=inspection.lines("T", _WORDS),
            nonterminals=inspection.lines("NT", _PHRASES),
            scores=scores and written(scores),
            heat_maps=list(inspection.heat_maps()),
        )
    )
