"""Compute a language model's features on one of a cluster's GPUs. The head, which runs the command, often has none."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray
from ray.exceptions import GetTimeoutError, RayError

from data_pipelines.features.text_encoder import TextEncoder
from models.config import GPU_SHARE
from orchestrator.backends.ray.gpus import MINUTES_FOR_A_GPU, Gpus, GpuWorker, last_line
from orchestrator.console import say
from orchestrator.scheduling.placement import Growth
from orchestrator.spec.settings import SweepSettings


class _Encoding(GpuWorker):
    def features(self, encoder: TextEncoder, sentences: Sequence[str]) -> NDArray[np.float32]:
        return encoder.features(sentences)


def features_from_a_gpu(
    encoder: TextEncoder, sentences: Sequence[str], settings: SweepSettings, growth: Growth
) -> NDArray[np.float32] | None:
    """Take a trial's share of a GPU for the work. Return None if no GPU does it."""
    is_promised = growth.unknown and settings.gpus_per_trial
    if not is_promised and not Gpus().may_come(growth):
        return None
    minutes = min(MINUTES_FOR_A_GPU, settings.node_wait)
    say(f"Asking the cluster for a GPU, for up to {minutes:g} minutes...")
    worker: Any = ray.remote(_Encoding).options(num_cpus=1, num_gpus=settings.gpus_per_trial or GPU_SHARE).remote()
    try:
        cause = ray.get(worker.why_unusable.remote(), timeout=60 * minutes)
        if not cause:
            anywhere = replace(encoder, name=encoder.location)
            features: NDArray[np.float32] = ray.get(worker.features.remote(anywhere, sentences))
            return features
    except GetTimeoutError:
        cause = "none was free in time"
    except RayError as error:  # such as a model's folder that only this machine has
        cause = last_line(error)
    finally:
        ray.kill(worker)
    say(f"This machine's CPUs encode the sentences, since no GPU did: {cause}")
    return None
