"""What a finished sweep printed, kept so that the same command can answer at once while nothing has changed."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from data_pipelines.errors import InputError
from data_pipelines.storage.files import MAX_TEXT_BYTES, digest, facts_of, files_in, read_bytes, write_atomically
from orchestrator.backends.mlflow.location import count_runs
from orchestrator.results.sweep import Sweep
from orchestrator.spec.plan import with_stages
from orchestrator.store.provenance import code_fingerprint


class Receipt(BaseModel):
    tables: str
    closing: list[str]
    """The last messages, which say where the results are."""
    experiment_id: str
    runs: int | None = None
    artifacts: list[str] = []
    state: str = ""


def _file(sweep: Sweep) -> Path:
    return sweep.store.on_disk / "receipts" / f"{sweep.spec.settings.name}.json"


def _artifacts(sweep: Sweep) -> set[str]:
    return set(files_in(sweep.store.mlflow_artifacts, recursive=True))


def _state(sweep: Sweep, receipt: Receipt) -> str:
    """Hash all that the results were made from, the results themselves, and the receipt's own words."""
    store = sweep.store
    source = sweep.source
    name = sweep.spec.settings.name
    trials = sorted({trial.id for trial in with_stages(trial for row in sweep.plan.values() for trial in row)})
    folders = [store.data(sweep.corpus.fingerprint), store.word_vectors, store.imported]
    folders += [*(store.trial(trial).path for trial in trials)]
    gold = [[gold.fingerprint, gold.source, gold.tags] for gold in source.all_gold().values()]
    results = store.sweep(name)
    return digest(
        code_fingerprint(),
        repr([sweep.spec, str(store.root), sweep.describe_data(), sweep.vectors and sweep.vectors.description]),
        repr([source.notes, source.photographs, source.parts and (source.parts.part_names, source.parts.problems)]),
        [[name, test_set.fingerprint] for name, test_set in sweep.test_sets.items()],
        [gold, sweep.norms, trials, list(map(files_in, folders)), facts_of(store.rosters / f"{name}.json")],
        [facts_of(store.gold / f"{fingerprint}.json") for fingerprint, *_ in gold],
        *(part for trees in sweep.imported.values() for parse in trees.parses for part in (trees.origin, parse.keys)),
        iter(read_bytes(results / file, limit=MAX_TEXT_BYTES) for file in sorted(files_in(results, recursive=True))),
        receipt.model_dump(exclude={"state"}),
    )


def keep_receipt(sweep: Sweep, receipt: Receipt) -> None:
    # A user's own task may be edited with no trace in the trials' ids.
    if not any(row.model.extra_tasks for row in sweep.spec.configurations):
        receipt.runs = count_runs(sweep.store, sweep.spec.settings.tracking_uri, receipt.experiment_id)
        receipt.artifacts = sorted(_artifacts(sweep))
        with suppress(InputError, OSError):  # the next run only takes longer
            receipt.state = _state(sweep, receipt)
            write_atomically(_file(sweep), receipt.model_dump_json())


def valid_receipt(sweep: Sweep) -> Receipt | None:
    with suppress(InputError, OSError, ValidationError):
        receipt = Receipt.model_validate_json(_file(sweep).read_bytes())
        if receipt.runs and receipt.state == _state(sweep, receipt) and _artifacts(sweep) >= set(receipt.artifacts):
            runs = count_runs(sweep.store, sweep.spec.settings.tracking_uri, receipt.experiment_id)
            return receipt if runs == receipt.runs else None
    return None
