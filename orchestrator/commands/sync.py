"""`treesweep sync`: send MLflow what it lacks of a store's sweeps."""

from argparse import Namespace
from dataclasses import replace

from data_pipelines.errors import InputError
from orchestrator.backends.mlflow_location import redacted
from orchestrator.backends.mlflow_mirror import Mirror
from orchestrator.console import say, warn
from orchestrator.places import choose_sweeps, from_environment, open_store
from orchestrator.presence import Presence
from orchestrator.results.assessors import assessor_for
from orchestrator.roster import read_rosters
from orchestrator.snapshot import load_snapshot
from orchestrator.store import Store


def _sync(store: Store, name: str, uri: str | None, presence: Presence) -> bool:
    try:
        workload = load_snapshot(store.sweep(name))
    except InputError as error:  # the other sweeps can still be sent
        warn(str(error))
        return False
    settings = workload.spec.settings.model_copy(update={"tracking_uri": uri})
    workload = replace(workload, spec=replace(workload.spec, settings=settings))
    mirror, assessor = Mirror(workload, presence), assessor_for(workload)
    for trials in workload.plan.values():
        mirror.log(assessor.conclude(trials))
    mirror.finish(store.sweep(name))
    if mirror.experiment_id is not None:
        print(f"{name}: {len(workload.plan)} configurations are in {redacted(mirror.uri)}", flush=True)
        for uris in mirror.models.values():
            for group, uri in uris.items():
                print(f"  {group}: {uri}", flush=True)
    return mirror.experiment_id is not None


def run(arguments: Namespace) -> int:
    store, only = open_store(arguments.out)
    rosters, uri, complete = read_rosters(store), arguments.tracking_uri or from_environment("tracking_uri"), True
    with Presence(store) as presence:
        for name in choose_sweeps(list(rosters), only):
            if rosters[name].results_written:
                complete &= _sync(store, name, uri, presence)
            else:
                say(f"{name}: not finished. Its own command sends it, as its configurations end")
    return 0 if complete else 1
