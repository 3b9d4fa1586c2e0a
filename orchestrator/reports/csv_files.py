"""The lines of `results.csv`, `analysis.csv` and `controls.csv`."""

from collections.abc import Iterator
from typing import Any

from orchestrator.reports.formats import as_csv
from orchestrator.results.differences import Contrast
from orchestrator.results.extra_trees import ExtraTrees
from orchestrator.results.pipeline import SweepResults
from orchestrator.results.rows import Result, Scored, ScoreKey
from orchestrator.results.sweep import Sweep
from orchestrator.results.tables import Number, Table
from orchestrator.results.tasks.registry import reported
from orchestrator.results.tasks.task import Task
from orchestrator.results.tasks.trees import TreeTask

# Programs rely on these columns, so their order is fixed. Any other that a task declares goes to their right.
_CAPTIONS = """config seeds f1 f1_std self_f1 np vp pp adjp np_std vp_std pp_std adjp_std sentence_f1 sentence_f1_std
    dev_f1 dev_self_f1 untrained_f1 {method} fasttext"""
_OBJECTS = """config category modality seeds corpus_f1 corpus_f1_std sentence_f1 sentence_f1_std accuracy accuracy_std
    text_to_image text_to_image_std image_to_text image_to_text_std self_f1 commonest cluster_sizes train_on {method}"""
_METHOD = "epochs selected_epochs missing_seeds flags convention punctuation data data_fingerprint"
_PAPER_ON_OBJECTS = ("corpus_f1", "sentence_f1", "accuracy", "text_to_image", "image_to_text")
_LAST = "consensus_f1 last_epoch_f1 likelihood_f1 oracle_f1 oracle_gap members_f1 may_be_best"
_ADDED = "baseline baseline_f1 over_baseline beats_baseline selected_by tokens teachers outside_text"


def _columns(task: Task[Any]) -> dict[str, str]:
    """Return the column of each number that a task declares. On objects, the rest of its key has columns instead."""
    metrics = [part for metric in task.metrics for part in (metric, metric.baseline) if part]
    names = [metric.name + suffix for metric in metrics for suffix in (("", "_std") if metric.std else ("",))]
    key = ScoreKey("", task.output.name, task.whole)
    return {name: name if task.sweep.corpus.objects else key.flat_name(name) for name in names}


def method_columns(sweep: Sweep, line: Scored, category: str | None = None) -> dict[str, object]:
    """Say how a line was made. With a `category`, only the trials that predict it count."""
    settings = sweep.spec.settings
    corpus = sweep.corpus
    columns: dict[str, object] = {"seeds": line.seeds}
    if isinstance(line, ExtraTrees):
        columns["flags"] = f"consensus of {' '.join(line.voters)}" if line.voters else "imported"
    elif isinstance(line, Result):
        missing = sorted({trial.seed for trial in line.missing if not category or trial.category in (None, category)})
        selected = [epoch for trial, epoch in line.epochs.items() if trial.category in (None, category)]
        columns = {
            "seeds": settings.seeds - len(missing),
            "epochs": sweep.plan[line.name][0].epochs if line.configuration.train else 0,
            "selected_epochs": " ".join(map(str, selected)),
            "missing_seeds": " ".join(map(str, missing)),
            "flags": "; ".join(line.flags),
            "selected_by": line.selected_by if line.configuration.train else "",
            "tokens": line.configuration.staging.tokens,
            "teachers": " ".join(line.configuration.staging.teacher_entries),
            "direction": line.configuration.text_input(sweep.text).direction,
            "reads_punctuation": int(line.configuration.reads_segments),
            "outside_text": int(line.configuration.uses_outside_text),
        }
    scoring = {"convention": settings.scoring.convention, "punctuation": settings.scoring.punctuation}
    return columns | scoring | {"data": corpus.name, "data_fingerprint": corpus.fingerprint}


def result_lines(results: SweepResults, line: Scored) -> Iterator[dict[str, object]]:
    """Yield a line for each modality and category. Captions have one of each."""
    sweep = results.sweep
    of_objects = bool(results.sweep.corpus.objects)
    modalities = dict[str, list[Task[Any]]]()
    for task in (task for task in reported(results.tasks) if line.gives(task.output.name)):
        modalities.setdefault((task.modality or task.output.name) if of_objects else "", []).append(task)
    published = sweep.paper.figures(line.name) if sweep.paper and isinstance(line, Result) else {}
    for modality, tasks in (modalities or {"": []}).items():
        for category in (None, *sweep.corpus.categories):
            cells = {"config": line.name} | method_columns(sweep, line, category)
            for task in tasks:
                row = line.row(task.output.name, category or task.whole)
                columns = _columns(task)
                cells |= {column: row.summary.get(name) for name, column in columns.items()}
                if isinstance(task, TreeTask) and task.baseline and "baseline_f1" in row.summary:
                    cells["baseline"] = task.baseline[0]
                for name, seeds in row.counts.items():
                    cells[name] = "; ".join(" ".join(map(str, counts)) for counts in seeds.values())
                for name in _PAPER_ON_OBJECTS if published and of_objects else ():
                    cells |= {f"paper_{name}": published.get(row.key.flat_name(name))} if name in columns else {}
            if of_objects:
                cells |= {"category": category or results.tasks[0].whole, "modality": modality}
            if isinstance(line, Result) and of_objects:
                cells["train_on"] = "+".join(line.configuration.staging.train_on)
            elif isinstance(line, Result):
                vectors = sweep.vectors if line.configuration.model.uses_word_vectors else None
                cells["fasttext"] = vectors.description if vectors else ""
                cells |= {f"paper_{name}": value for name, value in published.items()}
            yield cells


def results_header(results: SweepResults) -> list[str]:
    paper = results.sweep.paper
    of_objects = results.sweep.corpus.objects
    published = [f"paper_{name}" for name in (_PAPER_ON_OBJECTS if of_objects else paper.columns)] if paper else []
    fixed = [*(_OBJECTS if of_objects else _CAPTIONS).format(method=_METHOD).split(), *published, *_LAST.split()]
    declared = (column for task in results.tasks for column in _columns(task).values())
    return [*dict.fromkeys([*fixed, *_ADDED.split(), *declared])]


def results_csv(results: SweepResults) -> str:
    lines = [cells for line in results.scored for cells in result_lines(results, line)]
    return as_csv(lines, [*dict.fromkeys([*results_header(results), *(column for cells in lines for column in cells)])])


def analysis_lines(table: Table, data: str) -> Iterator[dict[str, object]]:
    """Yield a line for each number of an analysis, rounded as it is printed. The paper's lines have no numbers."""
    for row in table.rows:
        cells = dict(zip(table.header, row, strict=True))
        labels = {name: cell for name, cell in cells.items() if isinstance(cell, str)}
        for column, cell in cells.items():
            if isinstance(cell, Number):
                value, std = (part and float(format(part, cell.format)) for part in (cell.value, cell.std))
                yield {**labels, "column": column, "value": value, "std": std, "data": data}


def contrast_line(contrast: Contrast) -> dict[str, object]:
    key = contrast.real.key
    f1 = contrast.task.f1
    difference = contrast.difference
    low, high = (difference.low, difference.high) if contrast.has_interval else (None, None)
    sides = {"real_f1": contrast.real.summary[f1], "control_f1": contrast.control.summary[f1]}
    labels = {"config": key.configuration, "modality": key.output, "control": contrast.images}
    return {**labels, **sides, "difference": difference.value, "low": low, "high": high}
