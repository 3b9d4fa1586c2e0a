"""Which code made a result."""

import hashlib
import json
import platform
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

PROJECT_ROOT = Path(__file__).resolve().parents[2]
_PACKAGES = ("treesweep", "torch", "numpy", "numba", "ray", "mlflow", "pyarrow", "fasttext")


def _git_commit() -> str:
    # Git must not look further up: an installed copy may lie inside the user's own repository.
    if (PROJECT_ROOT / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.run(command, cwd=PROJECT_ROOT, capture_output=True, text=True, check=True).stdout.strip()
    with suppress(metadata.PackageNotFoundError, KeyError):
        installed_from = json.loads(metadata.distribution("treesweep").read_text("direct_url.json") or "{}")
        return str(installed_from["vcs_info"]["commit_id"])
    return "unknown"


@cache
def provenance() -> dict[str, str]:
    facts = {"git_commit": _git_commit(), "host": platform.node(), "version.python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            facts[f"version.{package}"] = metadata.version(package)
    return facts


@cache
def code_fingerprint() -> str:
    """Hash treesweep's sources. Two machines with the same version agree, however each installed it."""
    folders = [PROJECT_ROOT / package for package in ("data_pipelines", "models", "orchestrator")]
    sources = sorted(path for folder in folders for path in folder.rglob("[!.]*.py"))
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in sources)).hexdigest()
