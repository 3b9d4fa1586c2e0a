"""Measure how quick each group of trials is on a CPU and in each form on a GPU, in a small part of the sweep's time."""

import time
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress

import torch

from data_pipelines.errors import one_line
from orchestrator.spec.plan import Trial
from orchestrator.training.forms import Case, Steps
from orchestrator.training.loop import CPU
from orchestrator.workload.paces import FORMS, PACKED_FORMS, Form, Pace, Paces, SampleBatch

SHORT_SWEEP_SECONDS = 60.0
"""A sweep that the CPUs finish in this time would not repay the start of a GPU."""
_SHARE_OF_TIME = 0.05
_GPU_SHARES = (0.25, 0.5, 1.0)
_PROFILED_STEPS = 3


def _gpu_share(case: Case, seconds: float, device: torch.device) -> float:
    """Return how much of a GPU a trial needs: by the share of a step for which it is busy, and by its memory."""
    with suppress(Exception):  # the profiler is not allowed on every machine
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats(device)
        steps = Steps(case, "gpu", device)
        steps.seconds(1)
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            steps.seconds(_PROFILED_STEPS)
        busy = sum(event.self_device_time_total for event in profile.key_averages()) / 1e6 / _PROFILED_STEPS / seconds
        # The largest batch may take several times the memory of this typical one.
        memory = 4 * torch.cuda.max_memory_reserved(device) / torch.cuda.get_device_properties(device).total_memory
        return min(share for share in _GPU_SHARES if busy and share >= min(1, max(busy, memory)))
    return 1.0


class _Measurement:
    """The time of one model's step in each form. Groups that differ only in such settings as the rate share one."""

    def __init__(self, trial: Trial, sample: SampleBatch) -> None:
        assert trial.configuration.train
        self.name = trial.group
        self.family = trial.configuration.family
        settings = trial.configuration.train.in_epoch(1)
        self.case = Case(trial.configuration.model, settings, sample.batch, sample.inputs, sample.pack_size)
        self.samples: dict[str, SampleBatch] = {}
        self.step: dict[Form, Pace] = {}

    def on_cpu(self) -> None:
        if "cpu" not in self.step:
            self.step["cpu"] = Pace(0)
            with suppress(Exception):  # the trial itself will fail, and say why
                steps = Steps(self.case, "cpu", CPU)
                self.step["cpu"] = Pace(steps.timed(steps.first()))

    def cpu_seconds(self) -> float:
        return self.step["cpu"].seconds * sum(sample.steps * sample.epochs for sample in self.samples.values())

    def on_gpu(self, device: torch.device, forms: Sequence[Form]) -> list[str]:
        """Time each form that gives the CPU's values, and return what is wrong with the others."""
        reference = Steps(self.case, "cpu", CPU).first()
        faults = []
        for form in (form for form in forms if self.case.pack_size or form not in PACKED_FORMS):
            try:
                steps = Steps(self.case, form, device)
                outcome = steps.first()
                fault = outcome.why_unlike(reference)
                if not fault:
                    self.step[form] = Pace(steps.timed(outcome), 1)
            except Exception as error:
                fault = f"{type(error).__name__}: {one_line(error, 160)}"
            faults += [f"{self.name} cannot train on {FORMS[form]}: {fault}"] if fault else []
        return faults


def _measurements(trials: Mapping[str, Trial], samples: Sequence[SampleBatch]) -> list[_Measurement]:
    distinct: dict[Hashable, _Measurement] = {}
    for sample in samples:
        trial = trials[sample.trial_id]
        size = int(sample.batch.sentences.lengths.sum())
        key = (trial.configuration.model.as_trained(), trial.train_on, size, sample.pack_size)
        distinct.setdefault(key, _Measurement(trial, sample)).samples[trial.group] = sample
    return list(distinct.values())


def measure(
    trials: Mapping[str, Trial],
    samples: Sequence[SampleBatch],
    *,
    workers: int,
    device: torch.device,
    forms: Sequence[Form] = ("gpu", *PACKED_FORMS),
) -> Paces:
    """Measure the costliest models first, until the time is up. `workers` is how many trials the CPUs can hold."""
    measurements = _measurements(trials, samples)
    faults = []

    def sweep_seconds() -> float:
        """Estimate the sweep on CPUs alone. A model that is not yet timed counts as the slowest of its family."""
        timed = [(known.family, known.step["cpu"].seconds) for known in measurements if known.step]
        seconds = [
            (measurement.step["cpu"].seconds if measurement.step else dict(sorted(timed))[measurement.family])
            * sample.steps
            * sample.epochs
            for measurement in measurements
            for sample in measurement.samples.values()
        ]
        return sum(seconds) / min(workers, max(1, len(trials)))

    for measurement in {measurement.family: measurement for measurement in measurements}.values():
        measurement.on_cpu()
    if sweep_seconds() < SHORT_SWEEP_SECONDS:
        return Paces()
    for measurement in measurements:
        measurement.on_cpu()
    deadline = time.monotonic() + _SHARE_OF_TIME * sweep_seconds()
    for measurement in sorted(measurements, key=_Measurement.cpu_seconds, reverse=True):
        if time.monotonic() < deadline and measurement.cpu_seconds():
            faults += measurement.on_gpu(device, forms)
    # Last, since the profiler slows whatever runs after it.
    for measurement in measurements:
        alone = measurement.step.get("gpu")
        if alone and time.monotonic() < deadline:
            measurement.step["gpu"] = alone._replace(gpu_share=_gpu_share(measurement.case, alone.seconds, device))
    by_group = {
        group: {form: pace._replace(seconds=pace.seconds * sample.steps) for form, pace in measurement.step.items()}
        for measurement in measurements
        for group, sample in measurement.samples.items()
    }
    return Paces(by_group, faults)
