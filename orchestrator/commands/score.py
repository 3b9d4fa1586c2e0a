"""`treesweep score`: score a finished sweep on another treebank, and add its column to the sweep's table."""

import re
import shlex
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from data_pipelines.errors import InputError, redacted, unknown
from data_pipelines.formats.bracketed import TreeFile
from data_pipelines.sentences import check_length
from data_pipelines.sources.gold import Gold, match_gold
from data_pipelines.text.text_input import as_line
from orchestrator.commands.sync import sync_store
from orchestrator.console import say, warn
from orchestrator.parsers.parsing import share_unknown
from orchestrator.reports.formats import as_text
from orchestrator.results.sweep import Sweep
from orchestrator.run.rewriting import every_series, finished_sweeps, rewrite_series, rewrite_sweep
from orchestrator.spec.values import from_environment
from orchestrator.store.locations import location_of
from orchestrator.store.sweep_record import with_command


def _read_gold(path: Path, arguments: Namespace) -> Gold:
    file = TreeFile.load(path).without_blank_lines()
    parsed = file.read(file.notation(brackets=arguments.brackets, leaves=arguments.leaves)).parsed
    with_words = [entry for entry in parsed if entry.tree.words]
    for entry in with_words:
        check_length(entry.tree.words, f"{path}, line {entry.line}")
    if not with_words:
        raise InputError(f"{path}: no trees in the file")
    return match_gold(with_words, [entry.tree.words for entry in with_words], path=path, other=path)


def _name(arguments: Namespace) -> str:
    name: str = arguments.name or re.sub(r"\W+", "_", arguments.gold.name.partition(".")[0])
    if not re.fullmatch(r"\w{1,40}", name):
        raise InputError(f"{name!r} cannot name a column. Give --name with up to 40 letters, digits and _")
    return name


def _check_language(sweep: Sweep, gold: Gold) -> None:
    encoded = sweep.corpus.vocabulary.encode(as_line(tree.words) for tree in gold.trees if tree)
    unknown = share_unknown(encoded).mean()
    if unknown > 1 / 2:
        name = sweep.spec.settings.name
        warn(f"{unknown:.0%} of the words of {gold.source} are unknown to {name}. Is it in another language?")


def _with_test_set(sweep: Sweep, name: str, gold: Gold | None, command: str) -> Sweep:
    """Add a test set or, with no gold, take it away."""
    if sweep.corpus.objects:
        raise InputError(f"{sweep.spec.settings.name} is a sweep over objects, and a treebank has only sentences")
    if gold and sweep.spec.settings.scoring.punctuation == "kim" and not gold.is_tagged:
        raise InputError(f"{gold.source}: the sweep has scoring.punctuation=kim, and some of these trees have no tags")
    test_sets = dict(sweep.test_sets)
    if gold:
        test_sets[name] = gold
        _check_language(sweep, gold)
    elif not test_sets.pop(name, None):
        raise InputError(f"{sweep.spec.settings.name}: {unknown('test set', name, test_sets)}")
    return replace(sweep, test_sets=test_sets, spec=replace(sweep.spec, command=command))


def run(arguments: Namespace) -> int:
    if bool(arguments.gold) == bool(arguments.remove):
        raise InputError("give a file of gold trees, or --remove NAME")
    folder = location_of(arguments.sweep)
    sweeps = finished_sweeps(folder)
    store = sweeps[0].store
    name = arguments.remove or _name(arguments)
    gold = _read_gold(arguments.gold, arguments) if arguments.gold else None
    given = [str(arguments.gold), "--name", name] if gold else ["--remove", name]
    command = shlex.join(["treesweep", "score", redacted(arguments.sweep), *given])
    changed = [_with_test_set(sweep, name, gold, command) for sweep in sweeps]
    tables = {sweep.spec.settings.name: rewrite_sweep(sweep)[0][0] for sweep in changed}
    for series, record in every_series(store).items():
        if any(part.sweep in tables for part in record.parts):
            record.commands = with_command(record.commands, command)
            tables[series] = rewrite_series(store, series, record)
    print(as_text(tables[folder.resolve().name]), end="", flush=True)
    uri = from_environment("tracking_uri")
    if uri or store.mlflow_database.exists():
        sync_store(store, list(tables), uri, quiet=True)
    say(f"\nReport: {folder.resolve() / 'report.html'}")
    return 0
