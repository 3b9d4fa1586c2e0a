"""The schedule under deaths, and what a trial asks of a cluster."""

from types import SimpleNamespace

import pytest

from data_pipelines.errors import InputError
from orchestrator.scheduling.placement import Growth, growth_of, places_on, request
from orchestrator.scheduling.schedule import MOST_DEATHS, Schedule
from orchestrator.spec.load import load_spec
from orchestrator.spec.plan import make_plan
from orchestrator.spec.settings import SweepSettings
from orchestrator.store.claims import Claims
from orchestrator.store.layout import Store


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def trials_of(*arguments):
    plan = make_plan(load_spec(["grid=table5", "epochs=3", *arguments]), data="data", word_vectors="vectors")
    return [trial for trials in plan.values() for trial in trials]


def scheduled(trials, store, claims, **options):
    failures = []
    listener = SimpleNamespace(
        started=id, finished_epoch=lambda *_: None, failed=lambda _, cause: failures.append(cause)
    )
    return Schedule(trials, store, claims, listener, **options), failures


@pytest.mark.parametrize("lost", MOST_DEATHS)
def test_a_trial_that_dies_is_given_up_only_if_it_gains_nothing(store, lost):
    (trial,) = trials_of("only=original_hi", "seeds=1")
    with Claims(store) as claims:
        schedule, failures = scheduled([trial], store, claims)
        for epoch in (1, 2):
            for _ in range(MOST_DEATHS[lost] - 1):
                schedule.died(schedule.next_job(), "out of memory", with_node=lost == "node")
            schedule.finished_epoch(trial, epoch, {})
        for _ in range(MOST_DEATHS[lost]):
            assert not schedule.is_over
            schedule.died(schedule.next_job(), "out of memory", with_node=lost == "node")
        assert (schedule.is_over, schedule.next_job()) == (True, None)
    assert failures == [store.trial(trial.id).failure()]
    assert failures == [f"its {lost} died {MOST_DEATHS[lost]} times with no epoch gained: out of memory"]


def test_a_second_sweep_takes_what_is_free_then_what_the_first_left_undone(store, monkeypatch):
    monkeypatch.setattr("orchestrator.scheduling.schedule._SECONDS_BETWEEN_LOOKS", (0, 0))
    done, undone, free = trials = trials_of("only=original_hi", "seeds=3")
    with Claims(store) as claims:
        second, _ = scheduled(trials, store, claims)
        with Claims(store) as other:
            first, _ = scheduled(trials, store, other)
            assert [first.next_job(), first.next_job()] == [(done,), (undone,)]
            assert [second.next_job(), second.next_job(), first.next_job()] == [(free,), None, None]
            for epoch in (1, 2, 3):
                store.trial(done.id).write_epoch(epoch, {}, {})
        assert [second.next_job(), second.next_job()] == [(undone,), None]


def test_only_seeds_of_one_configuration_go_together(store):
    trials = trials_of("only=original_basic,original_hi", "seeds=2")
    with Claims(store) as claims:
        schedule, _ = scheduled(trials, store, claims, packable=lambda trial: trial.group == "original_hi")
        assert [len(job) for job in iter(schedule.next_job, None)] == [1, 1, 2]


CPUS = {"CPU": 8}
GPU = {"CPU": 4, "GPU": 1}


@pytest.mark.parametrize(
    ("given", "live", "growth", "expected"),
    [
        ({}, [CPUS], Growth(), (1, 0)),
        ({}, [CPUS, GPU], Growth(), (1, 0.25)),
        ({}, [{}], Growth(((GPU, 2),)), (1, 0.25)),
        ({"gpus_per_trial": 0}, [GPU], Growth(), (1, 0)),
        ({"gpus_per_trial": 1}, [CPUS], Growth(unknown=True), (1, 1)),
        ({"cpus_per_trial": 9}, [CPUS, CPUS], Growth(), None),
        ({"cpus_per_trial": 8, "gpus_per_trial": 0.5}, [CPUS], Growth(((GPU, 2),)), None),
    ],
)
def test_a_request_must_fit_one_node_that_is_or_may_be(given, live, growth, expected):
    settings = SweepSettings(name="x", **given)
    if expected:
        assert tuple(request(settings, live, growth, share=0.25).values()) == expected
    else:
        with pytest.raises(InputError, match="fits no node: Ray has 8 CPU and 0 GPU"):
            request(settings, live, growth, share=0.25)


def test_shares_of_a_gpu():
    node = {"CPU": 16, "GPU": 2}
    assert [places_on(node, {"CPU": 1, "GPU": share}) for share in (0, 0.1, 0.25, 0.6, 1)] == [16, 16, 8, 2, 2]


def test_a_labs_machines_are_unknown_until_all_have_joined():
    config = {"provider": {"type": "local", "worker_ips": ["a", "b"]}}
    assert [growth_of(config, alive=alive).unknown for alive in (1, 2, 3)] == [True, True, False]


def test_a_death_that_ends_tune_counts_against_the_trials_that_had_started(store):
    from ray.exceptions import OutOfMemoryError

    from orchestrator.backends.ray.tune import _Relay

    started, queued = trials = trials_of("only=original_hi", "seeds=2")
    error = RuntimeError("Caught unexpected exception")
    error.__cause__ = OutOfMemoryError("low on memory\nand much advice")
    with Claims(store) as claims:
        schedule, failures = scheduled(trials, store, claims)
        relay = _Relay(schedule, {}, print)
        for _ in range(MOST_DEATHS["worker"]):
            jobs = {relay.suggest(name)["job"]: name for name in "ab"}
            assert relay.suggest("c") is None
            relay.on_trial_start(0, [], SimpleNamespace(trial_id=jobs[started.id]))
            relay.recover(error)
        assert [cause.rpartition(": ")[2] for cause in failures] == ["low on memory"]
        assert [schedule.next_job(), relay.suggest("d")] == [(queued,), "FINISHED"]
        with pytest.raises(KeyError):
            relay.recover(KeyError("a fault of ours"))
