"""Load the checkpoints that a sweep selected."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from data_pipelines.brackets import Brackets
from data_pipelines.errors import InputError, unknown
from data_pipelines.sentences import Sentences, Vocabulary
from data_pipelines.storage.remote import Location
from data_pipelines.text.text_input import TextInput
from models.api import Generative, Probabilistic
from models.structs.consensus import Ties, consensus, equal_shares
from models.text_parser import TextParser
from orchestrator.console import say
from orchestrator.parsers.exporting import ParserSpec, read_ensemble, read_exported
from orchestrator.selection.consensus import CONSENSUS
from orchestrator.store.layout import Store
from orchestrator.store.locations import open_sweep
from orchestrator.store.sweep_record import DataRecord, SweepRecord


@dataclass(frozen=True)
class LoadedParser:
    """One checkpoint, or an ensemble of several that vote."""

    name: str
    members: Sequence[TextParser]
    shares: Sequence[float] | None
    """The weight of each member's vote, or None if this is no ensemble."""
    data: DataRecord
    origin: str
    """Which checkpoint it is, or how many vote."""
    ties: Ties = "drawn"

    def __str__(self) -> str:
        return f"{self.name}, {self.origin}; trained on {self.data.name}"

    @property
    def text(self) -> TextInput:
        """How new text is encoded. The members share a tokeniser and a vocabulary, and any encoder."""
        return next((member.text for member in self.members if member.text.encoder), self.members[0].text)

    def parse(self, sentences: Sentences) -> Brackets:
        parses = [member.parse(sentences) for member in self.members]
        return consensus(parses, sentences, self.shares, ties=self.ties) if self.shares else parses[0]

    def grammar(self) -> TextParser:
        if self.shares or not isinstance(self.members[0].model, Generative):
            raise InputError(
                f"{self.name} is not a grammar with labels: it gives unlabelled trees, and cannot be sampled from"
            )
        return self.members[0]

    @property
    def has_probabilities(self) -> bool:
        return not self.shares and isinstance(self.members[0].model, Probabilistic)

    def probabilistic(self) -> TextParser:
        if not self.has_probabilities:
            raise InputError(f"{self.name} gives no probabilities. One seed of a PCFG does")
        return self.members[0]


def _parser_spec(store: Store, record: SweepRecord, name: str, seed: int | None = None) -> ParserSpec:
    if name not in record.selected:
        if name in record.guests:
            raise InputError(f"{name} is another program's trees, so it cannot parse new text")
        raise InputError(unknown("configuration", name, record.selected))
    seeds = record.selected[name]
    if not seeds:
        raise InputError(f"{name}: none of its trials finished")
    seed = min(seeds) if seed is None else seed
    if seed not in seeds:
        raise InputError(f"{name} has no finished seed {seed!r}. Choose from: {', '.join(map(str, seeds))}")
    row = name.partition("/")[0]
    return ParserSpec.of_checkpoint(
        store,
        seeds[seed],
        name=name,
        model=record.models.get(row),
        data=record.data,
        encoder=record.text_models.get(row),
    )


def _load_one(spec: ParserSpec, weights: Location, vocabulary: Vocabulary) -> LoadedParser:
    origin = f"seed {spec.seed}, epoch {spec.epoch}"
    return LoadedParser(spec.name, [spec.load(weights, vocabulary)], None, spec.data, origin)


def _in_consensus(record: SweepRecord, category: str) -> list[str]:
    """Return the consensus row's voters. One with a trial for each category votes with that of `category`."""
    if not record.consensus:
        raise InputError(f"this sweep has no {CONSENSUS} row. For an ensemble of your own, name its configurations")
    groups = [group.partition("/") for group in record.selected]
    categories = list(dict.fromkeys(suffix for name, _, suffix in groups if suffix and name in record.consensus))
    if category not in (categories or [""]):
        choices = [f"{CONSENSUS}/{suffix}" for suffix in categories] or [CONSENSUS]
        raise InputError(unknown("configuration", f"{CONSENSUS}/{category}".rstrip("/"), choices))
    names = [name if name in record.selected else f"{name}/{category}" for name in record.consensus]
    # Without such a voter, the trees would not be those that the table scored.
    if imported := [name.partition("/")[0] for name in names if name not in record.selected]:
        raise InputError(
            f"{imported[0]} votes in the {CONSENSUS} row, but only its trees are stored, so it cannot parse new text. "
            "Name the other configurations as an ensemble"
        )
    return names


def _matching(record: SweepRecord, patterns: Sequence[str]) -> list[str]:
    matched: set[str] = set()
    for pattern in patterns:
        matches = {name for name in record.selected if fnmatchcase(name.lower(), pattern.lower())}
        if not matches:
            raise InputError(unknown("configuration", pattern, record.selected))
        matched |= {pattern} if pattern in matches else matches
    return [name for name in record.selected if name in matched]


def _members(store: Store, record: SweepRecord, names: Sequence[str], *, required: Sequence[str]) -> list[ParserSpec]:
    """List the voting checkpoints. Skip a name with no finished seed or no sentence parser, unless `required`."""
    members = []
    for name in (name for name in names if record.selected[name] or name in required):
        first = _parser_spec(store, record, name)
        if name in required or "language" in first.config().abilities:
            members += [_parser_spec(store, record, name, seed) for seed in record.selected[name]]
    return members


def selected_specs(
    store: Store, record: SweepRecord, name: str, seed: int | None, *, ensemble: bool
) -> tuple[list[ParserSpec], bool]:
    """Find a checkpoint, or those of comma-separated names and globs. Also say whether they vote as an ensemble."""
    row, _, category = name.partition("/")
    # Where there is no such row, a configuration may have its name.
    is_consensus = row == CONSENSUS and (bool(record.consensus) or name not in record.selected)
    if not ensemble and not is_consensus:
        if name not in record.selected and set(name) & set(",*?["):
            raise InputError(f"{name}: several configurations parse only as an ensemble (--ensemble, or ensemble=True)")
        return [_parser_spec(store, record, name, seed)], False
    patterns = [] if is_consensus else [pattern.strip() for pattern in name.split(",")]
    names = _in_consensus(record, category) if is_consensus else _matching(record, patterns)
    if seed is not None:
        raise InputError(f"{name}: every seed votes in an ensemble, so leave out --seed (or seed=)")
    members = _members(store, record, names, required=patterns)
    if not members:
        raise InputError(f"{name}: none of these has a finished seed that parses sentences")
    return members, True


def _load_ensemble(
    name: str, members: Sequence[tuple[ParserSpec, Location]], vocabulary: Vocabulary, ties: Ties
) -> LoadedParser:
    shares = equal_shares([spec.family for spec, _ in members])
    voters = [spec.load(weights, vocabulary) for spec, weights in members]
    origin = f"the votes of {len(members)} checkpoint{'s' * (len(members) > 1)}"
    return LoadedParser(name, voters, shares, members[0][0].data, origin, ties)


def select(store: Store, record: SweepRecord, name: str, seed: int | None, *, ensemble: bool = False) -> LoadedParser:
    """Load a checkpoint, or an ensemble of comma-separated names and globs. The consensus row is an ensemble."""
    from data_pipelines.sources.shards import Shards  # an exported parser starts sooner without pyarrow

    specs, is_ensemble = selected_specs(store, record, name, seed, ensemble=ensemble)
    members = [(spec, store.trial(spec.trial).parser_file(spec.epoch)) for spec in specs]
    vocabulary = Shards(store.data(record.data.fingerprint)).vocabulary()
    return _load_ensemble(name, members, vocabulary, record.ties) if is_ensemble else _load_one(*members[0], vocabulary)


def load_selected(folder: Location, name: str, seed: int | None, *, ensemble: bool = False) -> LoadedParser:
    """Load a sweep's selected parser for a command, and print which one it is."""
    selected = select(*open_sweep(folder), name, seed, ensemble=ensemble)
    say(str(selected))
    return selected


def load_exported(folder: Path) -> LoadedParser:
    ensemble = read_ensemble(folder)
    if not ensemble:
        return _load_one(*read_exported(folder))
    members = [read_exported(folder / str(number)) for number in range(1, ensemble.members + 1)]
    return _load_ensemble(ensemble.name, [member[:2] for member in members], members[0][2], ensemble.ties)
