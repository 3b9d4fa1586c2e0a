"""What a sweep's runs hold in MLflow."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from data_pipelines.storage.files import digest
from orchestrator.backends.mlflow.runs import PARENT_TAG, RunContent, sweep_tag
from orchestrator.results.rows import Result, TrialResult
from orchestrator.results.sweep import Sweep
from orchestrator.spec.plan import Trial
from orchestrator.store.sweep_record import SweepRecord

# What makes a run the same run. More seeds or epochs, or a renamed data folder, update it in place.
_IDENTIFYING = (
    "config",
    "gold_fingerprint",
    "convention",
    "punctuation",
    "selection_window",
    "scored_items",
    "selection_by",
)


def _key(identity: str, parameters: Mapping[str, Any]) -> str:
    return digest(identity, [parameters[name] for name in _IDENTIFYING if name in parameters])


def _method(sweep: Sweep, rule: str | None) -> dict[str, Any]:
    settings = sweep.spec.settings
    source = sweep.source
    return {
        **({"scored_items": settings.scoring.items} if source.parts else {}),
        "data": source.corpus.name,
        "data_fingerprint": source.corpus.fingerprint,
        "gold_fingerprint": digest({split: gold.fingerprint for split, gold in source.all_gold().items()}),
        "convention": settings.scoring.convention,
        "punctuation": settings.scoring.punctuation,
        "selection_window": settings.selection.window,
        # Agreement is left out, since that is how stored runs have their keys.
        **({} if rule in (None, "agreement") else {"selection_by": rule}),
    }


def _parameters(sweep: Sweep, trial: Trial) -> dict[str, Any]:
    configuration = trial.configuration
    staging = trial.configuration.staging
    of_objects = {"train_on": "+".join(staging.train_on), "text_model": trial.text_model}
    return {
        "config": configuration.name,
        "model": configuration.family,
        **configuration.model.model_dump(),
        **(configuration.train.model_dump() if configuration.train else {}),
        **(of_objects if sweep.source.parts else {}),
        **({"start": ", ".join(staging.start)} if staging.start else {}),
        **({"teachers": ", ".join(staging.teacher_entries)} if staging.teachers else {}),
        "tokens": staging.tokens,
        **({"direction": "left"} if trial.text.direction == "left" else {}),
        **({"reads_punctuation": True} if configuration.reads_segments else {}),
        "fasttext_fingerprint": trial.word_vectors,
        **_method(sweep, sweep.spec.settings.selection.rule_for(configuration.model)),
    }


def _data_tags(sweep: Sweep) -> dict[str, str]:
    return {"generated_data": str(sweep.corpus.generated).lower()}


def _row_tags(sweep: Sweep) -> dict[str, str]:
    return {"level": "configuration", sweep_tag(sweep.spec.settings.name): "true"}


def _training_seconds(seed: TrialResult) -> float:
    return sum(seed.curves.get("epoch_seconds", {}).values())


class ConfigurationRuns:
    """The runs of one configuration, before it has any figures: a parent, and a child for each of its trials."""

    def __init__(self, sweep: Sweep, name: str) -> None:
        self._sweep = sweep
        self._name = name
        self._first = first = sweep.plan[name][0]
        self._parameters = _parameters(sweep, first)
        self._key = _key(first.id, self._parameters)
        self._tags = _data_tags(sweep)
        if sweep.vectors and first.word_vectors:
            self._tags["fasttext"] = sweep.vectors.description

    def bare_parent(self) -> RunContent:
        return RunContent(self._key, self._name, self._parameters, self._tags | _row_tags(self._sweep))

    def child(self, parent: str, trial: Trial, origin: Mapping[str, str]) -> RunContent:
        """Describe a trial's run, given the id of the parent's."""
        tags = {**self._tags, **origin, "level": "seed", "trial": trial.id, PARENT_TAG: parent}
        place = {"seed": trial.seed, **({"category": trial.category} if trial.category else {})}
        return RunContent(digest(self._key, parent, *place.values()), trial.label, self._parameters | place, tags)


class ResultRuns(ConfigurationRuns):
    """The runs of a configuration that has been scored."""

    def __init__(self, sweep: Sweep, result: Result) -> None:
        super().__init__(sweep, result.name)
        self._result = result
        self._origins = [sweep.store.trial(seed.trial.id).description()["provenance"] for seed in result.finished]

    def parent(self) -> RunContent:
        result = self._result
        name = self._result.name
        origins = self._origins
        figures = result.flat_summary() | {"seeds": result.seeds, "epochs": self._first.epochs}
        for seed in result.finished:
            category = f"_{seed.trial.category}" if seed.trial.category else ""
            figures[f"selected_epoch{category}_seed{seed.trial.seed}"] = seed.epoch
        if paper := self._sweep.paper:
            figures |= {f"paper_{column}": value for column, value in paper.figures(name).items()}
        names = {tag for origin in origins for tag in origin} - {"host"}
        every_origin = {tag: ", ".join(sorted({origin.get(tag, "") for origin in origins})) for tag in names}
        tags = self._tags | every_origin | _row_tags(self._sweep) | {"flags": "; ".join(result.flags)}
        seconds = sum(map(_training_seconds, result.finished))
        return RunContent(
            self._key, name, self._parameters, tags, figures, failed=bool(result.missing), seconds=seconds
        )

    def children(self, parent: str) -> Iterator[RunContent]:
        """Yield the child runs, given the id of the parent's."""
        for seed, origin in zip(self._result.finished, self._origins, strict=True):
            figures = self._result.flat_scores(seed.trial) | {"selected_epoch": seed.epoch}
            child = self.child(parent, seed.trial, origin)
            yield replace(child, figures=figures, curves=seed.curves, seconds=_training_seconds(seed))
        for trial in self._result.missing:
            yield replace(self.child(parent, trial, {}), failed=True)


def extra_run(sweep: Sweep, record: SweepRecord, name: str) -> RunContent:
    """Describe the run of some imported trees, or of the consensus row."""
    imported = sweep.imported.get(name)
    method = _method(sweep, sweep.spec.settings.selection.by)
    parameters = {"config": name, "model": "imported" if imported else name, **method}
    origin = imported.origin if imported else ", ".join(record.consensus)
    tags = _data_tags(sweep) | _row_tags(sweep) | {"made_from": origin}
    return RunContent(_key(record.data.fingerprint, parameters), name, parameters, tags, record.guests[name])
