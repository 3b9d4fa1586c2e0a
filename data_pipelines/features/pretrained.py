"""Pretrained models, by their name on Hugging Face or by their files."""

import hashlib
import os
from pathlib import Path
from typing import Any

from data_pipelines.storage.files import digest, open_input

_MODEL_FILES = (".json", ".txt", ".safetensors", ".bin")


def quiet_transformers() -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def identity_of(model: str) -> str:
    """Return a model's identity: a hash of its content if it is a file or folder, else its name."""
    model_path = Path(model).expanduser()
    if not model_path.exists():
        return model
    hashes = []
    for path in (
        sorted(path for path in model_path.iterdir() if path.suffix in _MODEL_FILES)
        if model_path.is_dir()
        else [model_path]
    ):
        with open_input(path) as file:
            hashes.append(hashlib.file_digest(file, "sha256").hexdigest())  # type: ignore[call-overload]
    return digest(hashes)
