"""Choose where a language model encodes a sweep's sentences."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

import numpy as np
from numpy.typing import NDArray

from data_pipelines.features.text_encoder import TextEncoder
from orchestrator.console import say
from orchestrator.spec.settings import SweepSettings


def text_features(
    encoder: TextEncoder, settings: SweepSettings, sentences: Sequence[str], *, may_join_ray: bool
) -> NDArray[np.float32]:
    """On a cluster, use only a GPU that Ray gives, since any other may be in use. Alone, use this machine's."""
    from orchestrator.backends.ray.cluster import address_of, connect, growth_ahead

    say(f"Encoding the sentences with {settings.text_model}, once for this data...")
    may_use_gpu = settings.gpus_per_trial != 0
    if not (may_use_gpu and may_join_ray) or address_of(settings) == "local":
        return encoder.features(sentences, may_use_gpu=may_use_gpu)
    with redirect_stdout(sys.stderr), connect(settings):
        from orchestrator.backends.ray.encoding import features_from_a_gpu

        features = features_from_a_gpu(encoder, sentences, settings, growth_ahead(settings))
    return encoder.features(sentences, may_use_gpu=False) if features is None else features
