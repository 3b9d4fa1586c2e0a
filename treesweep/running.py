"""Run a sweep, in a process of its own.

A sweep sets environment variables before it imports Ray and MLflow, and takes over signals, HOME and the working
directory. None of that could be done soundly in a caller's process, which may already be using both libraries.
Even the grid is read only in the child.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

from data_pipelines.errors import InputError
from data_pipelines.storage.remote import has_password
from orchestrator.console import ERROR_PREFIX, INPUT_FAULT, RESULTS_PREFIX, say
from treesweep.results import Results, load

_LINES_IN_AN_ERROR = 20


def _as_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_as_text, value))
    if isinstance(value, type):
        return f"{value.__module__}:{value.__qualname__}"
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _flatten(settings: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", _as_text(value)


def _arguments(named: Mapping[str, object], settings: Mapping[str, object]) -> list[str]:
    given: dict[str, str] = {}
    for key, text in [*_flatten({key: arg for key, arg in named.items() if arg is not None}), *_flatten(settings)]:
        if key in given:
            raise InputError(f"the key {key!r} is given twice")
        if key.startswith("-"):  # it would be taken for an option
            raise InputError(f"unknown key {key!r}")
        given[key] = text
    return [f"{key}={text}" for key, text in given.items()]


def _relay(messages: IO[str]) -> list[str]:
    """Copy the child's messages to `sys.stderr`, which in a notebook it does not inherit, and return them."""
    lines = []
    for line in messages:
        lines.append(line.rstrip("\n"))
        if not line.startswith(ERROR_PREFIX):  # an error is raised instead
            say(lines[-1])
    return lines


def _run(arguments: Sequence[str]) -> tuple[int, list[str]]:
    # The child imports what the caller would, such as a model of theirs.
    path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    # Every user of a machine can read a command line.
    public = [argument for argument in arguments if not has_password(argument)]
    private = [argument for argument in arguments if has_password(argument)]
    variables = {"PYTHONPATH": path, "PYTHONIOENCODING": "utf-8", "TREESWEEP_PRIVATE_ARGUMENTS": json.dumps(private)}
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "treesweep.child", *public],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        env=os.environ | variables,
        # A kernel is interrupted with its whole group, and a second signal would cut the child's cleaning up short.
        start_new_session=True,
    ) as child:
        assert child.stderr
        try:
            lines = _relay(child.stderr)
            return child.wait(), lines
        except KeyboardInterrupt:
            child.terminate()
            _relay(child.stderr)
            raise
        finally:
            # After a second interrupt, or an error here. `process_cleanup` then ends Ray.
            child.kill()
            child.wait()


def sweep(
    grid: str | os.PathLike[str] | None = None,
    *,
    model: str | type | None = None,
    data: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = None,
    out: str | os.PathLike[str] | None = None,
    name: str | None = None,
    seeds: int | None = None,
    epochs: int | None = None,
    only: str | Sequence[str] | None = None,
    settings: Mapping[str, object] | None = None,
) -> Results:
    """Do as `treesweep sweep` does, with `settings` for its other keys, such as `{"train.learning_rate": 1e-3}`.

    Progress goes to standard error. An interrupt stops the sweep, and the same call resumes it. A trial that fails
    raises nothing: see `Results.failed`.
    """
    if not isinstance(model, str | type | None):
        raise InputError("model= takes a name or a class. Give its settings as in settings={'model.width': 4}")
    named = {"grid": grid, "data": data, "out": out, "name": name, "seeds": seeds, "epochs": epochs, "only": only}
    status, lines = _run(_arguments(named | {"model": model}, settings or {}))
    errors = [number for number, line in enumerate(lines) if line.startswith(ERROR_PREFIX)]
    if status == INPUT_FAULT and errors:
        raise InputError("\n".join(lines[errors[-1] :]).removeprefix(ERROR_PREFIX))
    if status:
        ending = f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
        raise RuntimeError("\n".join([f"the sweep's process {ending}", *lines[-_LINES_IN_AN_ERROR:]]))
    return load(next(line for line in reversed(lines) if line.startswith(RESULTS_PREFIX)).removeprefix(RESULTS_PREFIX))
