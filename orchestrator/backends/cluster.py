"""Start a local Ray, or join a cluster, and decide what a trial asks of it."""

import logging
import os
import signal
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from data_pipelines.errors import InputError
from orchestrator.backends.environment import confine_ray_to_loopback, scratch_home
from orchestrator.provenance import PROJECT_ROOT
from orchestrator.spec.settings import SweepSettings

_DEFAULT_GPU_SHARE = 0.25
# At 256 pixels a side, one batch of the largest objects takes over 10 GB.
_LARGEST_SIDE_TO_SHARE = 128


def _address(settings: SweepSettings) -> str:
    return settings.address or os.environ.get("RAY_ADDRESS") or "local"


def _check_reachable(address: str) -> None:
    """Ray itself would try a wrong address for many minutes."""
    if "://" in address:
        raise InputError(f"address={address}: run the command on a node of the cluster, with address=auto or HOST:PORT")
    try:
        parts = urlsplit(f"//{address}")
        if not parts.hostname or not parts.port:
            raise ValueError("expected auto or HOST:PORT")
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise InputError(f"address={address}: no Ray cluster answers there ({error})") from None


@contextmanager
def connect(settings: SweepSettings) -> Iterator[Path]:
    """Yields a scratch folder. Ray must not have been imported before."""
    address = _address(settings)
    if address == "local":
        confine_ray_to_loopback()
    elif address != "auto":
        _check_reachable(address)
    import ray

    with tempfile.TemporaryDirectory(prefix="treesweep-", ignore_cleanup_errors=True) as scratch, ExitStack() as stack:
        stack.callback(ray.shutdown)
        on_terminate = signal.getsignal(signal.SIGTERM)
        # Ray puts the working directory first on its workers' path, where a user's own `models` would hide ours.
        with chdir(PROJECT_ROOT):
            if address == "local":
                with scratch_home(Path(scratch)):
                    ray.init(
                        address,
                        num_cpus=settings.cpus,
                        include_dashboard=False,
                        logging_level=logging.ERROR,
                        log_to_driver=False,
                    )
            else:
                try:
                    ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
                except ConnectionError:
                    raise InputError(f"address={address}: no running Ray cluster was found") from None
        signal.signal(signal.SIGTERM, on_terminate)
        yield Path(scratch)


def trial_resources(settings: SweepSettings, *, part_side: int = 0) -> dict[str, float]:
    import ray

    available = ray.cluster_resources()
    gpus = settings.gpus_per_trial
    if gpus is None:
        share = 1 if part_side > _LARGEST_SIDE_TO_SHARE else _DEFAULT_GPU_SHARE
        gpus = share if available.get("GPU") else 0
    wanted = {"CPU": settings.cpus_per_trial, "GPU": gpus}
    # A cluster may still grow; this machine cannot.
    if _address(settings) == "local":
        for kind, amount in wanted.items():
            if amount > (present := available.get(kind, 0)):
                raise InputError(f"{kind.lower()}s_per_trial={amount:g}, but Ray has {present:g} {kind}s here")
    return wanted
