"""Damage a small store again and again, and hold every command to a right result or a useful error.

    python -m tests.damage.campaign --rounds 1000

Each round deletes, cuts, zeroes or flips a bit of one file, and runs one command. Then it repairs the store, sweeps,
and compares the result files with an undisturbed run's. To be quick, the trials run in this process and not on Ray,
and each figure is saved as a few fixed bytes. All else, MLflow's database included, is real.
"""

import argparse
import io
import json
import os
import random
import re
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import orchestrator.backends  # noqa: F401  (its settings must precede any import of Ray or MLflow)
import treesweep
from orchestrator.cli import main
from tests.support import write_data
from tests.sweep_support import training_in_process

GRID = {
    "seeds": 2,
    "epochs": 2,
    "memory": 1e-9,
    "trees": "theirs=data/test_trees.txt",
    "fasttext": "words.vec",
    "configs": [{"model": "vgnsl", "name": "ours", "embedding_size": 8, "dim": 1, "setting": "hi_fasttext"}],
}
SWEEP = ["sweep", "grid=small.yaml", "data=data"]
RESULTS = "runs/sweeps/small"
COMMANDS = {
    "sweep": SWEEP,
    "more epochs": [*SWEEP, "epochs=3", "name=longer"],
    "report": ["report", RESULTS],
    "parse": ["parse", RESULTS, "ours", "data/test_caps.txt", "--tokenized", "--ensemble"],
    "export": ["export", RESULTS, "ours", "sent"],
    "compare": ["compare", RESULTS, "ours", "theirs"],
    "status": ["status"],
    "prune": ["prune", "--yes"],
    "sync": ["sync"],
    "verify": ["verify"],
    "load": None,
}
HARMS = ("deleted", "cut", "zeroed", "flipped")
# These say how the store is, so a lost file rightly changes what they print.
_DESCRIBING = ("status", "prune", "verify", "sync")
_REMEDY = re.compile(r"treesweep verify|sweep's command")


@contextmanager
def quickly():
    with ExitStack() as stack:
        stack.enter_context(training_in_process())
        stack.enter_context(patch("orchestrator.reports.plots.plot.Plot._saved", lambda *_: b"a figure"))
        stack.enter_context(patch("signal.signal"))
        # Each command would be a new process, with no open connection to a database that has been replaced.
        stack.enter_context(patch.dict(os.environ, MLFLOW_SQLALCHEMYSTORE_POOLCLASS="NullPool"))
        yield


def run(arguments):
    """Return the exit status and what was printed. A traceback is an exception here."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            status = main(arguments) if arguments else print(treesweep.load(RESULTS).table.to_csv()) or 0
        except treesweep.InputError as error:
            status = print(error, file=err) or 2
        if arguments == COMMANDS["export"] and not status:
            assert main(["parse", "sent", "data/test_caps.txt"]) == 0
    shutil.rmtree("sent", ignore_errors=True)
    return status, out.getvalue(), err.getvalue()


def result_files():
    """`report` writes the store's full path into inputs.json, so only that file's presence is compared.

    A damaged result cannot be told from one that its user edited, so a copy of it is kept. Those are left out.
    """
    paths = (path for path in Path(RESULTS).rglob("*") if path.is_file() and ".kept" not in path.name)
    return {path: b"" if path.name == "inputs.json" else path.read_bytes() for path in paths}


def damage(path, harm, rng):
    content = bytearray(path.read_bytes())
    before = path.stat()
    if harm == "deleted":
        return path.unlink()
    place = rng.randrange(len(content))
    if harm == "cut":
        del content[place:]
    elif harm == "zeroed":
        end = rng.choice([len(content), place + 16])
        content[place:end] = bytes(len(content[place:end]))
    else:
        content[place] ^= 1 << rng.randrange(8)
    path.write_bytes(content)
    if rng.random() < 0.5:  # a failing disk leaves the time as it was
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


class Campaign:
    """It works in the current folder, and must be used within `quickly`."""

    def __init__(self):
        write_data(Path("data"), train=40, held_out=12)
        Path("small.yaml").write_text(json.dumps(GRID))
        Path("words.vec").write_text("a 1 0\nthe 0 1\n")
        assert run(SWEEP)[0] == 0
        self.files = result_files()
        self.expected = {}
        self.kinds = defaultdict(list)
        shutil.copytree("runs", "pristine")
        for path in sorted(path for path in Path("runs").rglob("*") if path.is_file()):
            self.kinds[re.sub(r"[0-9a-f]{16,}|\d+", "", str(path))].append(path)

    def restore(self):
        shutil.rmtree("runs")
        shutil.copytree("pristine", "runs")

    def round(self, path, harm, command, rng):
        """Return whether the command gave its result, or named the fault."""
        if command not in self.expected:
            self.restore()
            self.expected[command] = run(COMMANDS[command])[1]
        self.restore()
        damage(path, harm, rng)
        status, out, err = run(COMMANDS[command])
        if status:
            named = path.name in out + err or (path.name.startswith("epoch") and path.parent.name in out + err)
            assert named and _REMEDY.search(out + err), out + err
        else:
            assert command in _DESCRIBING or out == self.expected[command], out + err
        now = result_files()
        changed = [name for name, content in self.files.items() if name != path and now.get(name) != content]
        assert not changed, changed
        repaired = run(["verify", "--repair"])
        swept = run(SWEEP)
        assert (repaired[0], swept[0]) == (0, 0), [repaired, swept]
        assert swept[1] == self.expected.setdefault("sweep", swept[1])
        assert result_files() == self.files, [
            name for name, text in result_files().items() if self.files.get(name) != text
        ]
        assert "warning: MLflow" not in swept[2], swept[2]
        if command != "more epochs":
            final = run(["verify"])
            assert final[0] == 0, final
        return "error" if status else "result"

    def play(self, seeds):
        outcomes = Counter()
        for seed in seeds:
            rng = random.Random(seed)
            path = rng.choice(self.kinds[rng.choice(sorted(self.kinds))])
            harm = rng.choice(HARMS)
            command = rng.choice(list(COMMANDS))
            try:
                outcomes[self.round(path, harm, command, rng)] += 1
            except Exception as error:
                outcomes["FAILED"] += 1
                print(f"round {seed}: {path} {harm}, then {command}: {error!r:.900}", file=sys.stderr, flush=True)
        return outcomes


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first round's seed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder), quickly():
        campaign = Campaign()
        found = campaign.play(range(options.first, options.first + options.rounds))
    print(f"{len(campaign.kinds)} kinds of file. The command gave: {dict(found)}")
    sys.exit(bool(found["FAILED"]))
