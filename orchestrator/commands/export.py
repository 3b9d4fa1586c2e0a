"""`treesweep export`: write a selected checkpoint, or an ensemble, as a folder that parses with no store."""

import shlex
import tempfile
from argparse import Namespace
from pathlib import Path

from data_pipelines.sources.shards import Shards
from data_pipelines.storage.own_files import check_new_folder
from models.registry import is_outside, path_of
from orchestrator.console import say, warn
from orchestrator.parsers.exporting import export, export_ensemble
from orchestrator.parsers.loading import load_exported, selected_specs
from orchestrator.store.locations import location_of, open_sweep


def run(arguments: Namespace) -> int:
    store, record = open_sweep(location_of(arguments.sweep))
    out = Path(arguments.out)
    check_new_folder(out)
    specs, is_ensemble = selected_specs(store, record, arguments.config, arguments.seed, ensemble=arguments.ensemble)
    members = [(spec, store.trial(spec.trial).parser_file(spec.epoch)) for spec in specs]
    vocabulary = Shards(store.data(record.data.fingerprint)).vocabulary()
    out.absolute().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=out.absolute().parent) as scratch:
        draft = Path(scratch) / "parser"
        draft.mkdir()
        if is_ensemble:
            export_ensemble(arguments.config, members, vocabulary, draft, record.ties)
        else:
            export(*members[0], vocabulary, draft)
        say(str(load_exported(draft)))  # so that nobody is sent a folder that does not load
        draft.replace(out)
    for family in dict.fromkeys(spec.family for spec in specs if is_outside(spec.family)):
        warn(f"the folder holds no code, so whoever loads it must be able to import {path_of(family)}")
    for name in dict.fromkeys(spec.text["encoder"]["name"] for spec in specs if spec.text["encoder"]):
        warn(f"whoever loads the folder also needs the language model {name}")
    say(f"Use it with: treesweep parse {shlex.quote(str(out))} FILE")
    return 0
