"""What a user waits for: parsing, starting up, an epoch, and a seed of the recipe.

python -m benchmarks.waiting GUM COCO [ROW ...]

GUM and COCO are data folders. The rows are parse, start, cores, epoch, recipe, viterbi and scale; by default, all.
"""

import io
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout
from functools import cache, partial
from itertools import chain, takewhile
from pathlib import Path

import numpy as np
import torch

from benchmarks.clocks import cpu_seconds, wall_seconds
from benchmarks.memory import sample_memory
from data_pipelines.corpus import SPLITS
from data_pipelines.sources.layouts import read_source
from models.structs.derivations import viterbi
from models.structs.potentials import Potentials
from orchestrator import cli
from orchestrator.run.bench.timing import unit_work
from orchestrator.run.loading import load_sweep
from orchestrator.spec.load import load_spec
from orchestrator.training.loop import CPU, prepare_process, train

LOW_RANK = f"grid={Path(__file__).with_name('low_rank.yaml')}"
TREESWEEP = [sys.executable, "-m", "orchestrator"]
SENTENCES = 5000
_REPEATS = 7


def in_units(work: Iterable[object]) -> float:
    """Time work that pauses now and then. U is timed in each pause, so that both meet the same load on the machine."""
    product = partial(next, unit_work())
    product()
    units = [cpu_seconds(product)]
    seconds = cpu_seconds(lambda: units.extend(cpu_seconds(product) for _ in work))
    return (seconds - sum(units[1:])) / statistics.mean(units)


def quietly(*arguments: object) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        status = cli.main(list(map(str, arguments)))
    if status:
        sys.exit(errors.getvalue())


def run(command: Sequence[object], text: str = "") -> None:
    subprocess.run(list(map(str, command)), input=text, text=True, capture_output=True, check=True)


def training(arguments: Sequence[str]) -> Iterator[int]:
    """Read a sweep's data, and return an iterator that trains its trials in this process.

    It pauses about once a second, with `MID_EPOCH`, and after each epoch, with its number.
    """
    sweep = load_sweep(load_spec(list(arguments)))
    data = sweep.data_of({name: sweep.corpus.split(name) for name in SPLITS}, {})
    trials = (train(trial, data, sweep.store.trial(trial.id), report_every=1) for trial in sweep.pending())
    return (epoch for epoch, _ in chain.from_iterable(trials))


class Benchmark:
    def __init__(self, gum: Path, coco: Path, scratch: Path) -> None:
        self._gum = gum
        self._coco = coco
        self._scratch = scratch
        self._exported = cache(self._export)

    def _export(self, data: Path) -> Path:
        arguments = [LOW_RANK, "only=large", f"data={data}", f"out={self._scratch}/runs", f"name={data.name}"]
        list(training(arguments))
        run([*TREESWEEP, "sweep", *arguments])
        quietly("export", self._scratch / "runs/sweeps" / data.name, "large", self._scratch / data.name)
        return self._scratch / data.name

    def _sentences(self, data: Path, copies: int = 1) -> Path:
        lines = read_source(data).corpus.captions["train"][:SENTENCES]
        file = self._scratch / f"{data.name}.{copies}.txt"
        file.write_text("".join(f"{line}\n" for line in lines) * copies, encoding="utf-8")
        return file

    def parse(self) -> None:
        for data in (self._gum, self._coco):
            parse = partial(quietly, "parse", self._exported(data), self._sentences(data), "--tokenized", "--jobs", 1)
            parse()  # start-up
            units = in_units(parse() for _ in range(_REPEATS)) / _REPEATS
            print(f"parse of {SENTENCES:,} sentences of {data.name}: {units:.1f} U")

    def start(self) -> None:
        one_line = partial(run, [*TREESWEEP, "parse", self._exported(self._gum)], "The kettle whistled twice.")
        torch_alone = partial(run, [sys.executable, "-c", "import torch"])
        ratio = statistics.median(cpu_seconds(one_line) / cpu_seconds(torch_alone) for _ in range(_REPEATS))
        print(f"parse of one raw line: {ratio:.2f} times `import torch`")

    def cores(self) -> None:
        parse = [*TREESWEEP, "parse", self._exported(self._gum), self._sentences(self._gum, 20), "--tokenized"]
        # One core's run lies between two of two cores, so that a drift in the machine's speed cancels.
        before, alone, after = (wall_seconds(partial(run, [*parse, "--jobs", jobs])) for jobs in (2, 1, 2))
        print(f"parse of {20 * SENTENCES:,} sentences: two cores are {2 * alone / (before + after):.2f} times as quick")

    def epoch(self) -> None:
        epochs = training([LOW_RANK, "only=small", "epochs=5", f"data={self._coco}", f"out={self._scratch}/runs"])
        list(takewhile(lambda epoch: epoch != 2, epochs))  # start-up, and two of the five epochs
        print(f"an epoch of the small low-rank model, with its parses and its checkpoint: {in_units(epochs) / 3:.1f} U")

    def recipe(self) -> None:
        arguments = ["grid=best", "only=focused_pcfg", "seeds=1", f"data={self._gum}", f"out={self._scratch}/runs"]
        print(f"one seed of focused_pcfg, with its teacher: {in_units(training(arguments)):.0f} U")

    def viterbi(self) -> None:
        torch.manual_seed(1)
        rules = (3 * torch.randn(32, 20, 60 * 60)).log_softmax(2).unflatten(2, (60, 60))
        words = (3 * torch.randn(32, 12, 40)).log_softmax(2)
        potentials = Potentials(torch.randn(32, 20).log_softmax(1), rules, words, torch.full((32,), 12))
        viterbi(potentials)  # start-up
        plain, tuned = (cpu_seconds(partial(viterbi, potentials, plain=plain)) for plain in (True, False))
        print(f"Viterbi on random grammars: {tuned / plain:.2f} of the plain form's time")

    def _costs(self, lines: Sequence[str]) -> list[float]:
        """Return the seconds to prepare, train on and parse these sentences."""
        text = self._scratch / f"{len(lines)}.txt"
        text.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        data = text.with_suffix("")
        preparing = cpu_seconds(partial(quietly, "prepare", "text", data, "--train", text))
        trials = training([LOW_RANK, "only=small", f"data={data}", f"out={self._scratch}/runs"])
        epoch = cpu_seconds(partial(list, trials))
        parse = partial(quietly, "parse", self._exported(self._coco), text, "--tokenized", "--jobs", 1)
        return [preparing, epoch, cpu_seconds(parse)]

    def scale(self) -> None:
        lines = read_source(self._coco).corpus.captions["train"]
        tenth = len(lines) // 10
        self._costs(lines[:200])  # start-up
        ratios = np.divide(self._costs(lines[: 10 * tenth]), self._costs(lines[:tenth]))
        print("ten times the sentences: prepare {:.1f}, train {:.1f} and parse {:.1f} times as long".format(*ratios))
        parse = [*TREESWEEP, "parse", self._exported(self._coco), "--tokenized", "--jobs", 1]
        few, many = (max(sample_memory([*parse, self._sentences(self._coco, copies)])) for copies in (3, 30))
        print(f"ten times the sentences: parse takes {many / few:.2f} times the memory")


def main() -> None:
    gum, coco, *rows = sys.argv[1:]
    prepare_process(threads=1, device=CPU)
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(Path(gum), Path(coco), Path(scratch))
        for row in rows or ("parse", "start", "cores", "epoch", "recipe", "viterbi", "scale"):
            getattr(benchmark, row)()


if __name__ == "__main__":
    main()
