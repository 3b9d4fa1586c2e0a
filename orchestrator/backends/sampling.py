"""Draw a search space's values with Ray Tune's samplers. It starts nothing."""

from typing import Any

import numpy as np

from orchestrator.backends.cluster import address_of
from orchestrator.backends.environment import confine_ray_to_loopback
from orchestrator.spec.distributions import Distribution
from orchestrator.spec.settings import SweepSettings


def draw(distribution: Distribution, count: int, seed: int, settings: SweepSettings) -> list[Any]:
    """More draws begin with the same ones."""
    if address_of(settings) == "local":
        confine_ray_to_loopback()  # Ray reads this as it is imported
    from ray import tune

    kind, arguments = distribution
    if kind == "choice":
        domain: Any = tune.choice(list(arguments))
    elif kind == "randint":
        domain = tune.randint(int(arguments[0]), int(arguments[1]) + 1)
    else:
        domain = getattr(tune, kind)(*map(float, arguments))
    chance = np.random.RandomState(seed)  # its stream is the same in every release of NumPy
    return [domain.sample(random_state=chance) for _ in range(count)]
