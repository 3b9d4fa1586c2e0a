"""The result files of a sweep, under `OUT/sweeps/NAME/`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from data_pipelines.corpus import HELD_OUT
from data_pipelines.files import write_atomically, write_json
from data_pipelines.trees import format_trees
from orchestrator.evaluation.scores import LABELS
from orchestrator.results.formats import as_csv, as_latex, as_markdown
from orchestrator.results.outcome import Outcome
from orchestrator.results.record import Checkpoint, DataRecord, SweepRecord, write_record
from orchestrator.results.report import as_html
from orchestrator.results.table import Table, comparable_paper
from orchestrator.workload import Workload

_RECALLS = [label.lower() for label in LABELS]
_FIGURES = [
    *("f1", "f1_std", "self_f1", *_RECALLS, *(f"{label}_std" for label in _RECALLS)),
    *("sentence_f1", "sentence_f1_std", "dev_f1", "dev_self_f1", "untrained_f1"),
]


def _csv_row(workload: Workload, outcome: Outcome) -> dict[str, object]:
    configuration, settings, corpus = outcome.configuration, workload.spec.settings, workload.source.corpus
    vectors = workload.vectors if configuration.model.uses_word_vectors else None
    row: dict[str, object] = {
        "config": configuration.name,
        "seeds": len(outcome.seeds),
        **{name: outcome.summary.get(name) for name in _FIGURES},
        "epochs": settings.epochs if configuration.train else 0,
        "selected_epochs": " ".join(str(seed.epoch) for seed in outcome.seeds),
        "missing_seeds": " ".join(str(trial.seed) for trial in outcome.missing),
        "flags": "; ".join(outcome.flags),
        "convention": settings.scoring.convention,
        "punctuation": settings.scoring.punctuation,
        "data": corpus.name,
        "data_fingerprint": corpus.fingerprint,
        "fasttext": vectors.description if vectors else "",
    }
    if paper := comparable_paper(workload.spec):
        row |= {f"paper_{name}": paper.figures(configuration.name).get(name) for name in paper.columns}
    return row


def _write_trees(workload: Workload, outcomes: Sequence[Outcome], folder: Path) -> None:
    stale = {path for split in HELD_OUT for path in folder.glob(f"*/seed*.{split}.txt")}
    for outcome in outcomes:
        for seed in outcome.seeds:
            for split in HELD_OUT:
                path = folder / outcome.configuration.name / f"seed{seed.trial.seed}.{split}.txt"
                brackets = workload.store.trial(seed.trial.id).trees(seed.epoch, split)
                write_atomically(path, "\n".join(format_trees(workload.source.corpus.captions[split], brackets)) + "\n")
                stale.discard(path)
    # Trees from an earlier run under this name would pass for this one's. Their trials stay in the store.
    for path in stale:
        path.unlink()
        with suppress(OSError):
            path.parent.rmdir()


def write_results(workload: Workload, outcomes: Sequence[Outcome], table: Table) -> Path:
    settings, corpus = workload.spec.settings, workload.source.corpus
    folder = workload.store.sweep(settings.name)
    _write_trees(workload, outcomes, folder / "trees")
    write_atomically(folder / "results.csv", as_csv([_csv_row(workload, outcome) for outcome in outcomes]))
    write_atomically(folder / "results.md", as_markdown(table))
    write_atomically(folder / "results.tex", as_latex(table))
    write_atomically(folder / "report.html", as_html(table, outcomes, settings.description))
    seeds = {outcome.configuration.name: outcome.seeds for outcome in outcomes}
    write_json(folder / "selection.json", {name: {s.trial.seed: s.epoch for s in own} for name, own in seeds.items()})
    record = SweepRecord(
        settings=settings.model_dump(mode="json", include={"name", "seeds", "epochs", "selection", "scoring"}),
        data=DataRecord(name=corpus.name, generated=corpus.generated, fingerprint=corpus.fingerprint),
        gold={split: gold.fingerprint for split, gold in workload.source.gold.items()},
        notes=list(table.notes),
        selected={
            name: {seed.trial.seed: Checkpoint(trial=seed.trial.id, epoch=seed.epoch) for seed in own}
            for name, own in seeds.items()
        },
    )
    write_record(folder, record)
    return folder
