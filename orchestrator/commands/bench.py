"""`treesweep bench`: time the training steps, against their targets."""

import json
import platform
import re
from argparse import Namespace
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from statistics import fmean

import torch

from data_pipelines.errors import InputError
from data_pipelines.features.devices import why_unusable
from models.jit import has_numba
from orchestrator.console import say
from orchestrator.reports.formats import as_text
from orchestrator.results.tables import Table
from orchestrator.run.bench.rows import ROWS
from orchestrator.run.bench.samples import IMAGE_FEATURES, Sample, captions
from orchestrator.run.bench.timing import UNIT_SIDE, Timing, measure, unit_work
from orchestrator.run.bench.works import SIZES, works
from orchestrator.store.provenance import provenance
from orchestrator.training.loop import prepare_process


def _hardware(device: torch.device) -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            processor = found[1]
    cpu = f"{processor} ({torch.backends.cpu.get_cpu_capability()}), one thread"
    return f"{torch.cuda.get_device_name(device)}; {cpu}" if device.type == "cuda" else cpu


def _describe(sample: Sample, folder: Path | None) -> str:
    lengths = sample.split.sentences.lengths
    source = f"captions of {folder}" if folder else "generated captions"
    return (
        f"{len(lengths):,} {source}, {lengths.mean():.1f} words long on average, with a vocabulary of "
        f"{sample.inputs.vocabulary_size:,} and {IMAGE_FEATURES:,} random image features"
    )


def _rows(timings: Mapping[str, Timing], *, in_units: bool) -> list[list[str]]:
    rows = [["row", "work", "ms", *(["U", "target", "met"] if in_units else [])]]
    for name, (step, unit) in timings.items():
        target = ROWS[name].target
        units = [f"{step / unit:.3f}", f"{target:.2f}", "yes" if step / unit <= target else "no"]
        rows.append([name, ROWS[name].work, f"{step * 1000:.1f}", *(units if in_units else [])])
    return rows


def run(arguments: Namespace) -> int:
    device = torch.device(arguments.device)
    on_cpu = device.type == "cpu"
    if not on_cpu and (cause := why_unusable()):
        raise InputError(f"--device cuda: torch finds no GPU that it can use: {cause}")
    prepare_process(threads=1, device=device)
    sample = captions(arguments.data)
    product = unit_work()
    timings = {}
    waiting = works(sample, device)
    for name, row in ROWS.items():
        if not arguments.only or name in arguments.only:
            say(f"Timing {name}")
            torch.manual_seed(0)
            timings[name] = measure(waiting.pop(name), product, steps=row.steps, turns=arguments.turns, device=device)
    unit = fmean(timing.unit for timing in timings.values())
    hardware = _hardware(device)
    data = _describe(sample, arguments.data)
    if arguments.json:
        figures = {f"{name}_u": timing.step / timing.unit for name, timing in timings.items() if on_cpu}
        figures |= {f"{name}_ms": timing.step * 1000 for name, timing in timings.items()}
        method = {"unit_seconds": unit, "turns": arguments.turns, "device": device.type, "hardware": hardware}
        method["compiled"] = on_cpu and has_numba()
        inputs = {"data": data, "generated": not arguments.data, "grammar_sizes": SIZES}
        targets = {f"{name}_u": ROWS[name].target for name in timings}
        print(json.dumps(figures | method | inputs | {"targets": targets, "versions": provenance()}, indent=2))
        return 0
    notes = [
        f"U is a product of two float32 matrices of side {UNIT_SIDE:,} on one thread: {unit * 1000:.0f} ms here.",
        f"VG-NSL: {data}.",
        f"Grammars: generated items; {SIZES}.",
        *(["Numba is missing or switched off, so VG-NSL ran in torch alone."] if on_cpu and not has_numba() else []),
    ]
    header, *rows = _rows(timings, in_units=on_cpu)
    print(as_text(Table(f"{hardware}; torch {torch.__version__}", header, rows, notes)), end="")
    return 0
