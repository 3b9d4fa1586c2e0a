"""`rosters/NAME.json`: the trials that a sweep needs, written as it starts. `status` and `prune` read it."""

from collections.abc import Iterable, Mapping

from pydantic import BaseModel, ValidationError

from data_pipelines.errors import InputError
from data_pipelines.files import names_in, read_json, write_atomically
from orchestrator.spec.plan import Trial
from orchestrator.store.layout import Store
from orchestrator.store.locations import sweeps_with_results
from orchestrator.store.sweep_record import read_record


class ListedTrial(BaseModel):
    trial: str
    label: str
    epochs: int
    is_row: bool = True
    """Otherwise it is only a stage."""
    stages: list[tuple[str, int]] = []
    selected: int | None = None
    """Its epoch, once all its configuration's seeds have finished."""


class TrialList(BaseModel):
    entries: list[ListedTrial]
    results_written: bool = False

    @classmethod
    def of(cls, trials: Iterable[Trial], rows: Iterable[Trial]) -> "TrialList":
        in_table = set(rows)
        return cls(
            entries=[
                ListedTrial(
                    trial=trial.id,
                    label=trial.label,
                    epochs=trial.epochs,
                    is_row=trial in in_table,
                    stages=[(stage.id, stage.epochs) for stage in trial.stages],
                )
                for trial in trials
            ]
        )

    def write(self, store: Store, name: str, selected: Mapping[str, int]) -> None:
        """`selected` has epochs by the trial's label."""
        for entry in self.entries:
            entry.selected = selected.get(entry.label) if entry.is_row else None
        write_atomically(store.rosters / f"{name}.json", self.model_dump_json(exclude_defaults=True))


def _from_results(store: Store, name: str) -> TrialList:
    """For a sweep that was renamed, or made by a release that wrote no roster."""
    entries = [
        ListedTrial(
            trial=own.trial,
            label=f"{group} seed {seed}",
            epochs=max(own.epoch, store.trial(own.trial).finished_epochs()),
            selected=own.epoch,
        )
        for group, seeds in read_record(store.sweep(name)).selected.items()
        for seed, own in seeds.items()
    ]
    return TrialList(entries=entries, results_written=True)


def read_trial_lists(store: Store) -> dict[str, TrialList]:
    """Of every sweep in the store, by name. One whose results were deleted is gone."""
    with_results, rosters = sweeps_with_results(store), {}
    for file in (file for file in names_in(store.rosters) if file.endswith(".json") and not file.startswith(".")):
        try:
            roster = TrialList.model_validate(read_json(store.rosters / file))
        except ValidationError:
            raise InputError(f"{store.rosters / file}: damaged. Run the sweep's command again to rewrite it") from None
        if (name := file.removesuffix(".json")) in with_results or not roster.results_written:
            rosters[name] = roster
    rosters |= {name: _from_results(store, name) for name in with_results if name not in rosters}
    return dict(sorted(rosters.items()))
