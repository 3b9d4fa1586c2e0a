"""The checks of `treesweep doctor`. Those of the devices need neither Ray nor MLflow."""

import platform
import shutil
import uuid
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import torch

from data_pipelines.errors import InputError, one_line, redacted
from data_pipelines.features.devices import use_full_precision, why_unusable
from data_pipelines.storage.files import names_in, read_bytes, write_atomically
from models.jit import has_numba
from models.registry import FAMILIES, config_class
from models.samples import sample_for
from orchestrator.scheduling.machine import usable_cpus
from orchestrator.store.layout import Store
from orchestrator.training.forms import Case, Outcome, Steps
from orchestrator.training.loop import CPU
from orchestrator.workload.forms import PACKED_FORMS, Form

_REINSTALL = "In the checkout, run `make install`"
_NEEDED = ("torch", "numpy", "pyarrow", "ray", "mlflow", "fasttext")
_EXTRAS = {"encoders": ("transformers", "PartIt's models, LC-PCFG and `prepare`"), "gold": ("benepar", "gold trees")}
# Small, so that every family's step takes a moment even on one core.
_SMALL = {"image_side": 32, "encoder_width": 4, "symbol_size": 32, "word_size": 40, "lstm_size": 40, "rank": 16}
_SMALL |= {"nonterminals": 6, "preterminals": 8}
_BATCH = 8


class Finding(NamedTuple):
    subject: str
    state: Literal["ok", "note", "fault"]
    """A note is of something that only some work needs. A fault stops a sweep."""
    detail: str


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def software() -> Iterator[Finding]:
    yield Finding("Python", "ok", f"{platform.python_version()} on {platform.system()}, with {usable_cpus()} CPUs")
    for package in _NEEDED:
        version = _version(package)
        yield Finding(package, "ok", version) if version else Finding(package, "fault", f"missing. {_REINSTALL}")
    for extra, (package, use) in _EXTRAS.items():
        if version := _version(package):
            yield Finding(f"extra {extra}", "ok", f"{package} {version}")
        else:
            yield Finding(f"extra {extra}", "note", f"for {use}, run `pip install '.[{extra}]'` in the checkout")
    if compiler := shutil.which("c++") or shutil.which("g++") or shutil.which("clang++"):
        yield Finding("C++ compiler", "ok", compiler)
    else:
        yield Finding("C++ compiler", "note", "none on PATH. Installing fastText needs one, such as g++")
    if has_numba():
        yield Finding("Numba", "ok", f"{_version('numba')} compiles VG-NSL's loops")
    else:
        yield Finding("Numba", "note", "missing or turned off, so VG-NSL takes over twice as long on a CPU")


def _case(family: str) -> Case | None:
    """Return a small model of the family with a batch of noise, or None if it does not learn or lacks an extra."""
    kind = config_class(family)
    config = kind.model_validate({key: value for key, value in _SMALL.items() if key in kind.model_fields})
    if not config.training or config.conflict():
        return None
    split, inputs = sample_for(config, objects=False)
    if config.conflict(inputs):
        split, inputs = sample_for(config, objects=True)
    batch = split.select(np.arange(_BATCH))
    return Case(config, config.training, batch, inputs, pack_size=2 if config.trains_together else 0)


def _step(case: Case, form: Form, device: torch.device) -> Outcome | str:
    try:
        outcome = Steps(case, form, device).first()
    except Exception as error:
        return f"{type(error).__name__}: {one_line(error, 160)}"
    return outcome if outcome.losses.isfinite().all() else "its loss is not finite"


def gpus() -> tuple[list[torch.device], list[Finding]]:
    """Return the GPUs that work, and what there is to say of them."""
    if cause := why_unusable():
        detail = f"sweeps will use the CPU: {cause}" if shutil.which("nvidia-smi") else "no NVIDIA GPU. The CPU trains"
        return [], [Finding("GPU", "note", detail)]
    devices = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    cards = [(device, torch.cuda.get_device_properties(device)) for device in devices]
    return devices, [Finding(str(at), "ok", f"{card.name}, {card.total_memory / 1e9:.0f} GB") for at, card in cards]


def training(devices: list[torch.device], forms: tuple[Form, ...] = ("gpu", *PACKED_FORMS)) -> Iterator[Finding]:
    """Take real steps of each family on the CPU, and hold each form on each device to those."""
    use_full_precision()
    for family, case in ((family, case) for family in FAMILIES if (case := _case(family))):
        reference = _step(case, "cpu", CPU)
        if isinstance(reference, str):
            yield Finding(f"{family} on the CPU", "fault", reference)
            continue
        yield Finding(f"{family} on the CPU", "ok", f"loss {reference.losses[-1]:.4g}")
        for device, form in ((device, form) for device in devices for form in forms):
            if case.pack_size or form not in PACKED_FORMS:
                outcome = _step(case, form, device)
                fault = outcome if isinstance(outcome, str) else outcome.why_unlike(reference)
                subject = f"{family} on {device}" + (f", {form}" if form in PACKED_FORMS else "")
                yield Finding(subject, "fault" if fault else "ok", fault or "the same values as on the CPU")


def storage(store: Store) -> Finding:
    """Write, list, read and delete a file, as a sweep must be able to."""
    try:
        exists = store.exists()
        # A store that is yet to be made is not left behind.
        places = (store.root, *store.root.parents) if isinstance(store.root, Path) else (store.root,)
        folder = next(place for place in places if not isinstance(place, Path) or place.exists())
        file = folder / f".doctor-{uuid.uuid4().hex}"
        write_atomically(file, b"ready")
        works = file.name in names_in(folder) and read_bytes(file, limit=9) == b"ready"
        file.unlink()
    except (InputError, OSError) as error:
        return Finding("store", "fault", str(error))
    if not works:
        return Finding("store", "fault", f"{store.root} does not list or return a file that was just written")
    free = f", with {shutil.disk_usage(folder).free / 1e9:.0f} GB free" if isinstance(folder, Path) else ""
    return Finding("store", "ok", f"{store.root} can be {'written' if exists else 'created'}{free}")


def tracking(uri: str) -> Finding:
    from orchestrator.backends.mlflow.location import with_escaped_login

    uri = with_escaped_login(uri)
    try:
        from orchestrator.backends.mlflow.connection import client_for, describe_fault
    except ImportError as error:
        return Finding("tracking", "fault", f"{error}. {_REINSTALL}")
    try:
        client_for(uri).search_experiments(max_results=1)
    except Exception as error:
        return Finding("tracking", "fault", f"{redacted(uri)}: {describe_fault(error, uri)}")
    return Finding("tracking", "ok", f"{redacted(uri)} answers")
