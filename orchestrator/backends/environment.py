"""Every environment variable that we set for Ray and MLflow. A value that the user has set wins."""

import os
import secrets
import site
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

_STAY_ON_THIS_MACHINE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # With reports off, Ray still posts one that says so.
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
}
_BEHAVIOUR = {
    # The store holds the results, and we handle Ctrl-C.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "86400",
    # Tune would restart a pre-empted trial without telling the schedule.
    "RAY_TRAIN_COUNT_PREEMPTION_AS_FAILURE": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    # MLflow would print each run's address among our results, with any password in it.
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    # MLflow would retry a request that may have been served, and so create a run twice. We check before we retry.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}
# What libraries look for under HOME, and the variable that tells them where it is.
_UNDER_HOME = {
    "XDG_CACHE_HOME": ".cache",
    "NLTK_DATA": "nltk_data",
    "AWS_CONFIG_FILE": ".aws/config",
    "AWS_SHARED_CREDENTIALS_FILE": ".aws/credentials",
    "CLOUDSDK_CONFIG": ".config/gcloud",
}
# Ray reads its token once, so every Ray that this process starts must have the same.
_TOKEN = secrets.token_hex(32)


def _set_defaults(values: Mapping[str, str]) -> None:
    for name, value in values.items():
        os.environ.setdefault(name, value)


def apply_defaults() -> None:
    _set_defaults(_STAY_ON_THIS_MACHINE | _BEHAVIOUR)


def confine_ray_to_loopback() -> None:
    """Call before importing a local Ray, which would otherwise find its address through a public DNS server."""
    _set_defaults({"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"})
    # Ray would start a process for each CPU, and Tune uses none of them.
    _set_defaults({"RAY_enable_worker_prestart": "0", "RAY_prestart_worker_first_driver": "0"})


def limit_threads(cpus: int) -> None:
    """Size the thread pools of torch and pyarrow, which in a pod would take as many threads as its host has CPUs."""
    _set_defaults({"OMP_NUM_THREADS": str(cpus)})


def limit_waiting_trials(*, cpus: int) -> None:
    """Queue only as many trials as may ever fit, not Tune's 200. That is enough to make a cluster grow at once."""
    _set_defaults({"TUNE_MAX_PENDING_TRIALS_PG": str(min(200, max(8, cpus)))})


@contextmanager
def scratch_home(folder: Path) -> Iterator[None]:
    """Start Ray in this context. Without the bootstrap file, its dashboard asks three clouds which one it is on."""
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    # Ray would make this token itself, and announce it.
    token = folder / ".ray" / "auth_token"
    token.parent.mkdir(mode=0o700)
    token.touch(mode=0o600)
    token.write_text(_TOKEN)
    home = Path.home()
    # Hugging Face and torch keep their models under XDG_CACHE_HOME.
    _set_defaults({name: str(home / place) for name, place in _UNDER_HOME.items()})
    # pyarrow ignores CLOUDSDK_CONFIG, and fails if it is told of a file that is not there.
    if (google_login := Path(os.environ["CLOUDSDK_CONFIG"], "application_default_credentials.json")).is_file():
        _set_defaults({"GOOGLE_APPLICATION_CREDENTIALS": str(google_login)})
    _set_defaults({"PYTHONUSERBASE": site.getuserbase()})
    os.environ["HOME"] = str(folder)
    try:
        yield
    finally:
        os.environ["HOME"] = str(home)
