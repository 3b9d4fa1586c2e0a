"""Adapters for the released functions of the Ray backend. Importing them does not import Ray."""

from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from orchestrator.backends.ray.cluster import growth_ahead
from orchestrator.backends.ray.nodes import await_first_worker, live_resources
from orchestrator.scheduling.placement import needs_whole_gpu, request
from orchestrator.scheduling.schedule import Listener
from orchestrator.spec import distributions
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import SweepSettings
from orchestrator.store.claims import Claims
from orchestrator.store.layout import Store
from orchestrator.workload.workload import TrainingData


def draw(distribution: distributions.Distribution, count: int, seed: int, settings: SweepSettings) -> list[Any]:
    return distributions.draw(distribution, count, seed)


def trial_resources(settings: SweepSettings, *, part_side: int = 0) -> dict[str, float]:
    await_first_worker(settings, growth := growth_ahead(settings))
    return request(settings, live_resources(), growth, whole_gpu=needs_whole_gpu(part_side))


def run_trials(
    trials: Sequence[Trial],
    *,
    store: Store,
    data: Any,
    resources: dict[str, float],
    scratch: Path,
    listener: Listener,
    presence: Claims | None = None,
    afresh: Collection[Trial] = (),
    together: str | None = None,
    places: int = 0,
    on_idle: Callable[[float], None] = lambda seconds: None,
) -> None:
    from orchestrator.backends.ray import tune

    shared = tune.share(data) if isinstance(data, TrainingData) else data
    options: dict[str, Any] = {"afresh": afresh, "together": together, "places": places, "on_idle": on_idle}
    with nullcontext(presence) if presence else Claims(store) as claims:
        options |= {"resources": resources, "scratch": scratch, "listener": listener}
        tune.run_trials(trials, store=store, data=shared, claims=claims, **options)
