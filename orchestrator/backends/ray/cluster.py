"""Start a local Ray, or join a cluster, and decide what a trial asks of it."""

import gc
import logging
import os
import resource
import signal
import socket
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, chdir, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import DEFAULT, patch
from urllib.parse import urlsplit

from data_pipelines.errors import InputError, one_line
from orchestrator.backends.environment import confine_ray_to_loopback, limit_threads, scratch_home
from orchestrator.backends.ray.nodes import expected_growth
from orchestrator.backends.ray.process_cleanup import cleaning_up
from orchestrator.scheduling.machine import usable_cpus
from orchestrator.scheduling.placement import Growth
from orchestrator.spec.settings import SweepSettings
from orchestrator.store.provenance import PROJECT_ROOT


def address_of(settings: SweepSettings) -> str:
    return settings.address or os.environ.get("RAY_ADDRESS") or "local"


def _check_reachable(address: str) -> None:
    """Refuse a wrong address at once, since Ray would retry it for many minutes."""
    if "://" in address:
        raise InputError(f"address={address}: run the command on a node of the cluster, with address=auto or HOST:PORT")
    try:
        parts = urlsplit(f"//{address}")
        if not parts.hostname or not parts.port:
            raise ValueError("expected auto or HOST:PORT")
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise InputError(f"address={address}: no Ray cluster answers there ({error})") from None


def _limit_on_memory() -> str:
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit == resource.RLIM_INFINITY:
        return ""
    return f" Virtual memory is limited to {limit / 1e9:.1f} GB, and Ray maps far more than it uses: raise `ulimit -v`"


def _without_services() -> AbstractContextManager[object]:
    """Leave out the dashboard, the autoscaler and the log monitor. `ray.init` has no option for it, a local sweep
    uses none of them, and they take seconds to start."""
    return patch.multiple(
        "ray._private.node.Node", start_api_server=DEFAULT, start_monitor=DEFAULT, start_log_monitor=DEFAULT
    )


def _as_job(name: str) -> AbstractContextManager[object]:
    """Name Ray's job. Ray would store our command line, with any password in it, and show that on its dashboard."""
    return patch("ray._private.utils.get_entrypoint_name", return_value=f"treesweep {name}", create=True)


def _shut_down() -> None:
    """Shut Ray down with the garbage collector off: a reference freed meanwhile makes Ray end the process."""
    import ray

    was_collecting = gc.isenabled()
    gc.disable()
    try:
        ray.shutdown()
    finally:
        if was_collecting:
            gc.enable()


@contextmanager
def connect(settings: SweepSettings) -> Iterator[Path]:
    """Start or join Ray, and yield a scratch folder. Ray must not have been imported before."""
    address = address_of(settings)
    if address == "local":
        confine_ray_to_loopback()
    elif address != "auto":
        _check_reachable(address)
    if address != "local":
        limit_threads(usable_cpus())
    import ray

    with tempfile.TemporaryDirectory(prefix="treesweep-", ignore_cleanup_errors=True) as scratch, ExitStack() as stack:
        stack.enter_context(cleaning_up(scratch))
        stack.callback(_shut_down)
        quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
        on_terminate = signal.getsignal(signal.SIGTERM)
        # Ray puts the working directory first on its workers' path, where a user's own `models` would hide ours.
        with chdir(PROJECT_ROOT), _as_job(settings.name):
            if address == "local":
                try:
                    with scratch_home(Path(scratch)), _without_services():
                        ray.init(address, num_cpus=settings.cpus, include_dashboard=False, **quiet)
                except Exception as error:  # Ray has no one type for this
                    raise InputError(f"Ray could not start: {one_line(error, 160)}.{_limit_on_memory()}") from None
            else:
                try:
                    ray.init(address, **quiet)
                except ray.exceptions.AuthenticationError:
                    remedy = "the cluster wants its token, in RAY_AUTH_TOKEN or ~/.ray/auth_token"
                    raise InputError(f"address={address}: {remedy}") from None
                except ConnectionError:
                    raise InputError(f"address={address}: no running Ray cluster was found") from None
        signal.signal(signal.SIGTERM, on_terminate)
        yield Path(scratch)


def growth_ahead(settings: SweepSettings) -> Growth:
    return Growth() if address_of(settings) == "local" else expected_growth()
