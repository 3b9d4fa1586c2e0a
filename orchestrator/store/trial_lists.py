"""`rosters/NAME.json`: the trials that a sweep needs, written as it starts. `status` and `prune` read it."""

from collections.abc import Iterable, Mapping

from pydantic import BaseModel, ValidationError

from data_pipelines.errors import Damaged
from data_pipelines.storage.checksums import read_sealed, sealed
from data_pipelines.storage.files import names_in, write_atomically
from orchestrator.spec.plan import Trial
from orchestrator.store.layout import Store
from orchestrator.store.locations import sweeps_with_results
from orchestrator.store.sweep_record import read_record


class ListedTrial(BaseModel):
    trial: str
    label: str
    epochs: int
    is_row: bool = True
    """Whether the trial belongs to a row of the table, and is not only a stage."""
    stages: list[tuple[str, int]] = []
    selected: int | None = None
    """The selected epoch, once all the configuration's seeds have finished."""


class TrialList(BaseModel):
    entries: list[ListedTrial]
    results_written: bool = False

    @classmethod
    def of(cls, trials: Iterable[Trial], rows: Iterable[Trial]) -> "TrialList":
        in_table = set(rows)
        entries = []
        for trial in trials:
            stages = [(stage.id, stage.epochs) for stage in trial.stages]
            is_row = trial in in_table
            entries += [
                ListedTrial(trial=trial.id, label=trial.label, epochs=trial.epochs, is_row=is_row, stages=stages)
            ]
        return cls(entries=entries)

    def write(self, store: Store, name: str, selected: Mapping[str, int]) -> None:
        """Write the list as sweep `name`'s. `selected` has the selected epochs, by the trial's label."""
        for listed in self.entries:
            listed.selected = selected.get(listed.label) if listed.is_row else None
        write_atomically(
            store.rosters / f"{name}.json", sealed(self.model_dump(mode="json", exclude_defaults=True), indent=None)
        )


def _from_results(store: Store, name: str) -> TrialList:
    """Rebuild the trial list of a sweep that has none, as when it was renamed."""
    entries = []
    for group, seeds in read_record(store.sweep(name)).selected.items():
        for seed, checkpoint in seeds.items():
            trial = checkpoint.trial
            epoch = checkpoint.epoch
            epochs = max(epoch, store.trial(trial).finished_epochs())
            entries.append(ListedTrial(trial=trial, label=f"{group} seed {seed}", epochs=epochs, selected=epoch))
    return TrialList(entries=entries, results_written=True)


def read_trial_lists(store: Store) -> dict[str, TrialList]:
    """Read every sweep's trial list, by name. A sweep whose results were deleted is left out."""
    with_results = sweeps_with_results(store)
    lists = {}
    for file in (file for file in names_in(store.rosters) if file.endswith(".json") and not file.startswith(".")):
        try:
            trial_list = TrialList.model_validate(read_sealed(store.rosters / file))
        except ValidationError:
            raise Damaged(store.rosters / file, "not a list of trials") from None
        name = file.removesuffix(".json")
        if name in with_results or not trial_list.results_written:
            lists[name] = trial_list
    lists |= {name: _from_results(store, name) for name in with_results if name not in lists}
    return dict(sorted(lists.items()))
