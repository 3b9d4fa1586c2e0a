"""Trying a GPU, the forms of training, and `doctor`. With no GPU here, the CPU stands in for one."""

import json
import re
import sys
from functools import partial
from types import SimpleNamespace

import pytest
import torch

from data_pipelines.errors import StorageError
from data_pipelines.features import devices
from data_pipelines.prepare.jobs import ParsingWorker
from orchestrator.run import readiness
from orchestrator.run.loading import load_sweep
from orchestrator.spec.load import load_spec
from orchestrator.training.forms import DrawingOnCpu
from orchestrator.training.jobs import JobTrainer
from orchestrator.training.loop import CPU
from orchestrator.training.stacked_weights import Stack
from tests.support import treesweep
from tests.sweep_support import training_data


@pytest.fixture
def sweep(data, tmp_path):
    sizes = ["model.embedding_size=16", "train.batch_size=32", "seeds=2", "epochs=2"]
    return load_sweep(load_spec(["model=vgnsl", *sizes, f"data={data}", f"out={tmp_path / 'runs'}"]))


@pytest.mark.parametrize(
    ("system", "built", "driver", "capability", "advice"),
    [
        ("Darwin", False, False, None, "it is Apple's"),
        ("Linux", False, False, None, "install a CUDA build"),
        ("Linux", True, False, None, "Update NVIDIA's driver"),
        (
            "Linux",
            True,
            True,
            (7, 0),
            "has compute capability 7.0, and torch .* needs 7.5. Install a torch for an older",
        ),
        ("Linux", True, True, (8, 6), None),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_explained(monkeypatch, system, built, driver, capability, advice):
    monkeypatch.setattr("platform.system", lambda: system)
    monkeypatch.setattr("torch.backends.cuda.is_built", lambda: built)
    facts = {"is_available": driver, "device_count": 1, "get_device_capability": capability, "get_device_name": "card"}
    for name, value in (facts | {"get_arch_list": ["sm_75", "sm_90a", "compute_120"]}).items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, value=value: value)
    cause = devices.why_unsupported()
    assert re.search(advice, cause) if advice else cause is None


@pytest.mark.parametrize(
    ("error", "ends_the_worker"),
    [
        (RuntimeError("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"), True),
        (RuntimeError("cublas runtime error : resource allocation failed"), True),
        (RuntimeError("Found no NVIDIA driver on your system"), True),
        (RuntimeError("Unexpected error from cudaGetDeviceCount(). Error 804. CUDA functions"), True),
        (torch.cuda.DeferredCudaCallError("CUDA call failed lazily at initialization"), True),
        (torch.OutOfMemoryError("CUDA out of memory"), True),
        (StorageError("the disk is full"), True),
        (RuntimeError("Expected all tensors to be on the same device, but found cuda:0 and cpu"), False),
        (RuntimeError("mat1 is on cpu (when checking argument in method wrapper_CUDA_addmm)"), False),
        (NotImplementedError("Could not run 'aten::x' with arguments from the 'CUDA' backend"), False),
        (FloatingPointError("the loss became NaN"), False),
    ],
)
@pytest.mark.parametrize("form", ["gpu", "packed"])
def test_a_gpus_error_ends_the_worker_and_a_models_fails_its_trial(sweep, monkeypatch, error, ends_the_worker, form):
    def fail(*_):
        raise error

    monkeypatch.setattr("orchestrator.training.loop.Learner.__init__", fail)
    trainer = JobTrainer(sweep.store, None, threads=1, wants_gpu=False)
    trainer.device = SimpleNamespace(type="cuda")
    job = sweep.trials()
    if ends_the_worker:
        with pytest.raises(type(error)):
            list(trainer.results(job, form))
    else:
        assert [result["done"] for result in trainer.results(job, form)] == [False, True]
    assert [bool(sweep.store.trial(trial.id).failure()) for trial in job] == [not ends_the_worker] * 2


@pytest.mark.slow
@pytest.mark.parametrize("form", ["cpu", "packed"])
def test_a_long_epoch_reports_its_recent_loss(sweep, monkeypatch, form):
    monkeypatch.setattr("orchestrator.training.jobs._SECONDS_BETWEEN_LOSSES", 0)
    job = sweep.trials()
    results = JobTrainer(sweep.store, training_data(sweep), threads=1, wants_gpu=False).results(job, form)
    *steps, epoch = [result for result in results if result["trial"] == job[1].id][:11]
    assert sum(step["recent_loss"] for step in steps) / 10 == pytest.approx(epoch["metrics"]["loss"], rel=1e-5)


def test_another_device_takes_the_cpus_random_numbers():
    def stream_after(device):
        torch.manual_seed(0)
        with DrawingOnCpu():
            assert torch.rand(3, 2, device=device).device.type == device
        return torch.rand(1)

    assert stream_after("meta") == stream_after("cpu")


def test_doctor_finds_a_form_that_does_not_give_the_cpus_values(monkeypatch):
    step = Stack.step
    monkeypatch.setattr(Stack, "step", lambda stack, losses: step(stack, -losses))
    monkeypatch.setattr(readiness, "FAMILIES", ["vgnsl"])
    assert [finding.state for finding in readiness.training([CPU], ("gpu", "packed"))] == ["ok", "ok", "fault"]


@pytest.mark.parametrize("begin", [partial(JobTrainer, None, None, threads=1, wants_gpu=False), devices.best_device])
def test_every_process_that_trains_or_encodes_turns_tf32_off(monkeypatch, begin):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    monkeypatch.setattr(devices, "why_unusable", lambda: None)
    begin()
    assert not torch.backends.cudnn.allow_tf32


@pytest.mark.parametrize("error", [RuntimeError("too long"), torch.OutOfMemoryError("CUDA out of memory")])
def test_a_fault_of_the_gpu_is_not_kept_as_a_sentence_with_no_tree(monkeypatch, error):
    def parse(sentences):
        if sentences == [["hard"]]:
            raise error
        return ["(S test)"]

    monkeypatch.setattr(ParsingWorker, "_parser", staticmethod(parse))
    if "CUDA" in str(error):
        with pytest.raises(torch.OutOfMemoryError):
            ParsingWorker().work([["hard"]])
    else:
        assert ParsingWorker().work([["hard"]]) == b'[""]'


def test_a_dry_run_shows_the_placement(data, cli, monkeypatch):
    arguments = ["sweep", "grid=vcpcfg", f"data={data}", "cpus=4", "--dry-run"]
    assert "4 at once. None of these models gains from a GPU." in cli(*arguments, "only=original_hi").out
    arguments.append("only=original_hi,compound_pcfg")
    assert "Placement: as set, by gpus_per_trial=0.5." in cli(*arguments, "gpus_per_trial=0.5").out
    monkeypatch.setattr("orchestrator.run.forecast.why_unusable", lambda: "no driver")
    assert "Placement: the CPU, 4 at once." in cli(*arguments).out
    monkeypatch.setattr("orchestrator.run.forecast.why_unusable", lambda: None)
    assert "a share of a GPU if there is one:\n  compound_pcfg: 0.25\n" in cli(*arguments).out


@pytest.mark.slow
def test_every_family_gives_the_same_values_in_each_form():
    gpus, _ = readiness.gpus()
    findings = list(readiness.training(gpus) if gpus else readiness.training([CPU], ("gpu", "packed")))
    assert len(findings) >= 2 * 11 + 1
    assert [finding for finding in findings if finding.state != "ok"] == []


def test_doctor_names_what_is_wrong_and_leaves_nothing_behind(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(readiness, "FAMILIES", ["pcfg"])
    assert cli("doctor", "new/runs").out.endswith("This machine is ready.\n")
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "file").touch()
    report = json.loads(cli("doctor", "file", "--tracking-uri=http://me:secret@127.0.0.1:9", "--json", expect=1).out)
    assert [found["subject"] for found in report["findings"] if found["state"] == "fault"] == ["store", "tracking"]
    assert "secret" not in str(report)


@pytest.mark.slow
def test_doctor_trains_without_ray_or_mlflow():
    script = (
        "import sys; sys.modules.update(ray=None, mlflow=None)\n"
        "from orchestrator.run import readiness; readiness.FAMILIES = ['vgnsl']\n"
        "from orchestrator.cli import main; main(['doctor'])"
    )
    assert "ok     vgnsl on the CPU" in treesweep(command=[sys.executable, "-c", script]).stdout
