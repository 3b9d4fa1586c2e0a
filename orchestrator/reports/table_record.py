"""What `sweep.json` keeps of a sweep's figures, so that a series can make its table with no scoring."""

from orchestrator.reports.notes import caveats, direction_notes
from orchestrator.reports.tables import marks_of
from orchestrator.results.pipeline import SweepResults
from orchestrator.results.rows import Result, Scored
from orchestrator.results.sweep import Sweep
from orchestrator.results.tasks.trees import CaptionTrees
from orchestrator.store.sweep_record import BaselineRecord, RowRecord, TableRecord
from orchestrator.workload.workload import count_steps


def _row(sweep: Sweep, line: Scored) -> RowRecord:
    row = line.row()
    by_seed = {
        seed: {name: value for name, value in numbers.items() if name.endswith("f1")}
        for seed, numbers in row.by_seed.items()
    }
    steps = count_steps(sweep.plan[line.name][0], sweep.train) if isinstance(line, Result) else 0
    return RowRecord(
        marks=marks_of(line), seeds=line.seeds, steps=steps, self_f1=row.summary.get("self_f1"), by_seed=by_seed
    )


def table_record(results: SweepResults) -> TableRecord | None:
    """Return None for a sweep over objects, which is never part of a series."""
    sweep = results.sweep
    task = results.tasks[0]
    if not isinstance(task, CaptionTrees):
        return None
    baselines = {name: test_set.baseline for name, test_set in task.test_sets.items()}
    if task.baseline:
        baselines[""] = (task.baseline[0], task.baseline[1][task.whole])
    preset = ["Generated data gets a smaller preset."] if sweep.spec.preset else []
    return TableRecord(
        rows={line.name: _row(sweep, line) for line in results.scored if line.gives(task.output.name)},
        baselines={name: BaselineRecord(name=baseline, f1=f1) for name, (baseline, f1) in baselines.items()},
        sentences=len(sweep.corpus.captions["train"]),
        about_data=sweep.describe_data(),
        notes=[*preset, *direction_notes(sweep), *caveats(sweep)],
    )
