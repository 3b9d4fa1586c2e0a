"""Take out of an experiment the runs that a sweep once wrote and that its table no longer has.

They go to MLflow's deleted runs, and come back if the sweep has them again. Runs to which a user has added anything
stay, marked as superseded. Runs of other sweeps, other stores and other programs are left alone.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from mlflow import MlflowClient
from mlflow.entities import Run

from data_pipelines.errors import InputError
from orchestrator.backends.mlflow.runs import (
    FIGURES,
    KEY_TAG,
    PARENT_TAG,
    SUPERSEDED,
    SUPERSEDED_SUFFIX,
    SWEEP_TAG_PREFIX,
    sweep_tag,
)
from orchestrator.backends.mlflow.stale_models import retire_models
from orchestrator.spec.settings import SweepSettings
from orchestrator.store.layout import Store

_NOTE_TAG = "mlflow.note.content"
_OUR_TAGS = {"level", "flags", "trial", "generated_data", "fasttext", "made_from", "git_commit", "host", "device"}
_OUR_PREFIXES = ("treesweep.", "version.", "mlflow.")


def active_runs(client: MlflowClient, experiment_id: str, condition: str = "") -> Iterator[Run]:
    page = client.search_runs([experiment_id], condition)
    yield from page
    while page.token:
        page = client.search_runs([experiment_id], condition, page_token=page.token)
        yield from page


def _families(runs: Sequence[Run]) -> list[list[Run]]:
    """Group runs into lists that each begin with a parent. A run whose parent is not among them stands alone."""
    ids = {run.info.run_id for run in runs}
    children = defaultdict[str, list[Run]](list)
    heads = []
    for run in runs:
        parent = run.data.tags.get(PARENT_TAG, "")
        if parent in ids:
            children[parent].append(run)
        else:
            heads.append(run)
    return [[head, *children[head.info.run_id]] for head in heads]


def _is_from(store: Store, run: Run) -> bool:
    """Whether the store has what the run was made from. On a shared server, a colleague's sweep may have our name."""
    tags = run.data.tags
    if "trial" not in tags:
        return store.data(run.data.params.get("data_fingerprint", "")).exists()
    trial = store.trial(tags["trial"])
    if "host" not in tags:  # it never finished
        return trial.path.exists()
    try:
        return bool(trial.description()["provenance"]["host"] == tags["host"])
    except InputError:
        return False


def _sweeps_of(run: Run) -> set[str]:
    return {tag for tag in run.data.tags if tag.startswith(SWEEP_TAG_PREFIX)}


def _was_written_by(settings: SweepSettings, store: Store, family: Sequence[Run]) -> bool:
    sweeps = _sweeps_of(family[0])
    # A run that names no sweep belongs to the one after which its experiment is named.
    has_our_name = sweep_tag(settings.name) in sweeps if sweeps else not settings.experiment
    return has_our_name and (not settings.tracking_uri or all(_is_from(store, run) for run in family))


def _is_annotated(client: MlflowClient, run: Run) -> bool:
    """Whether a user has given the run a note, a tag, a name or a file."""
    tags = run.data.tags
    if tags.get(_NOTE_TAG) or any(tag not in _OUR_TAGS and not tag.startswith(_OUR_PREFIXES) for tag in tags):
        return True
    config = run.data.params.get("config", "")
    name = run.info.run_name.removesuffix(SUPERSEDED_SUFFIX)
    is_a_seeds_name = name.startswith(config) and name.endswith(f" seed {run.data.params.get('seed')}")
    if name != config and not is_a_seeds_name:
        return True
    return any(file.path != FIGURES for file in client.list_artifacts(run.info.run_id))


def _supersede(client: MlflowClient, run: Run) -> None:
    if not run.info.run_name.endswith(SUPERSEDED_SUFFIX):
        client.update_run(run.info.run_id, name=run.info.run_name + SUPERSEDED_SUFFIX)
    if run.data.tags.get("level") != SUPERSEDED:  # which the views of the table leave out
        client.set_tag(run.info.run_id, "level", SUPERSEDED)


def _retire(client: MlflowClient, family: Sequence[Run], *, has_users_run: bool) -> None:
    head = family[0].info
    models = client.search_logged_models([head.experiment_id], f"source_run_id = '{head.run_id}'")
    kept_models = retire_models(client, models)
    is_kept = has_users_run or kept_models or any(_is_annotated(client, run) for run in family)
    # The parent goes last, so that work that was cut short is found next time.
    for run in reversed(family):
        if is_kept:
            _supersede(client, run)
        else:
            client.delete_run(run.info.run_id)


def retire_runs(
    client: MlflowClient,
    experiment_id: str,
    settings: SweepSettings,
    store: Store,
    current: Collection[str],
    *,
    spare_running: bool,
) -> None:
    """Retire the sweep's runs whose ids are not among `current`."""
    runs = list(active_runs(client, experiment_id))
    parents_of_users_runs = {run.data.tags.get(PARENT_TAG) for run in runs if KEY_TAG not in run.data.tags}
    others = [run for run in runs if KEY_TAG in run.data.tags and run.info.run_id not in current]
    our_tag = sweep_tag(settings.name)
    for family in _families(others):
        head = family[0]
        is_surplus_seed = head.data.tags.get(PARENT_TAG) in current
        if not is_surplus_seed and not _was_written_by(settings, store, family):
            continue
        if spare_running and any(run.info.status == "RUNNING" for run in family):
            continue
        if _sweeps_of(head) - {our_tag}:  # it is still a row of another sweep in this experiment
            client.delete_tag(head.info.run_id, our_tag)
        else:
            _retire(client, family, has_users_run=any(run.info.run_id in parents_of_users_runs for run in family))
