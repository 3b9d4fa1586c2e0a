"""Sample configurations from a search space's distributions, as many as its budget allows."""

from bisect import bisect_right
from collections.abc import Callable

from data_pipelines.errors import InputError
from data_pipelines.storage.files import digest
from orchestrator.spec.distributions import Drawn, distribution_of, draw
from orchestrator.spec.naming import NothingLeft
from orchestrator.spec.rungs import competes, most_epochs
from orchestrator.spec.settings import MAX_SAMPLES, Configuration, SweepSettings
from orchestrator.spec.values import Given, Values

Draws = Callable[[Values], list[Values]]
"""A function from one configuration's values, which may be distributions, to those of its samples."""
Configurations = tuple[Configuration, ...]


class _Sampler:
    def __init__(self, settings: SweepSettings, count: int) -> None:
        self._settings = settings
        self._count = count
        self.has_drawn = False

    def __call__(self, values: Values) -> list[Values]:
        columns = {}
        for key, given in values.items():
            if key.startswith(("model.", "train.")) and (distribution := distribution_of(key, given)):
                # A stream for each key, so that another distribution leaves these draws as they are.
                seed = int(digest(self._settings.search.seed, key), 16) % 2**32
                drawn = draw(distribution, self._count, seed)
                # Three digits, so that a name stays short and can be typed.
                texts = [f"{value:.3g}" if isinstance(value, float) else str(value) for value in drawn]
                columns[key] = [Given(Drawn(text), given.origin) for text in texts]
        self.has_drawn |= bool(columns)
        rows = zip(*columns.values(), strict=True)
        return [values | dict(zip(columns, row, strict=True)) for row in rows] or [values]


def _probe(expand: Callable[[Draws], Configurations], sampler: _Sampler) -> Configurations:
    try:
        return expand(sampler)
    except NothingLeft:
        if not sampler.has_drawn:
            raise
        return ()


def _samples_within_budget(expand: Callable[[Draws], Configurations], settings: SweepSettings, budget: int) -> int:
    def cost(count: int) -> int:
        return most_epochs(_probe(expand, _Sampler(settings, count)), settings)

    # By doubling first, since a count far too high could pass the limit on configurations.
    too_many = 2
    while too_many <= MAX_SAMPLES and cost(too_many) <= budget:
        too_many *= 2
    counts = range(too_many // 2, min(too_many, MAX_SAMPLES + 1))
    return counts[max(0, bisect_right(counts, budget, key=cost) - 1)]


def sample_space(
    expand: Callable[[Draws], Configurations], settings: SweepSettings, origin: str, *, asked: bool
) -> tuple[Configurations, bool]:
    """Return the configurations, and whether they are searched. `asked` is whether a `search` key was given."""
    search = settings.search
    sampler = _Sampler(settings, search.samples or 1)
    configurations = expand(sampler) if search.samples else _probe(expand, sampler)
    if not asked and not sampler.has_drawn:
        return configurations, False
    if sampler.has_drawn and not search.samples:
        if not search.budget:
            raise InputError(f"{origin}: a distribution needs search.budget, in epochs, or search.samples")
        configurations = expand(_Sampler(settings, _samples_within_budget(expand, settings, search.budget)))
    if search.samples and not sampler.has_drawn:
        raise InputError(f"{origin}: search.samples needs a distribution, as in train.learning_rate=uniform(0.1,0.2)")
    if search.budget and (cost := most_epochs(configurations, settings)) > search.budget:
        takes = f"the search takes {cost:,} epochs"
        raise InputError(f"{origin}: {takes}, and search.budget={search.budget}. Raise it, or use null")
    if search.stop:
        if settings.seeds < 2:
            raise InputError(f"{origin}: a search ranks by agreement between seeds, so it needs seeds=2 or more")
        if sum(map(competes, configurations)) < 2:
            raise InputError(f"{origin}: a search needs two or more configurations that learn to parse")
        if settings.images or settings.consensus.of:
            key = "images" if settings.images else "consensus.of"
            raise InputError(f"{origin}: a search leaves one row, so use {key}= in a sweep of its own")
    return configurations, search.stop
