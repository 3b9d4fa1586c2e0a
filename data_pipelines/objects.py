"""Objects as sequences of parts. Neither the parts' names nor their trees are here."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MAX_PARTS = 250


@dataclass(frozen=True)
class Objects:
    """One for each sentence of a split."""

    ids: NDArray[np.str_]
    """The folder of each, as in `0.chair/test/12`."""
    categories: NDArray[np.str_]
    counts: NDArray[np.int64]
    """Of visible parts."""
    first_images: NDArray[np.int64]
    """The images of a data set are numbered, and those of one object follow each other."""

    def __len__(self) -> int:
        return len(self.counts)

    def select(self, rows: NDArray[np.int64]) -> "Objects":
        return Objects(self.ids[rows], self.categories[rows], self.counts[rows], self.first_images[rows])

    def images(self) -> NDArray[np.int64]:
        """The number of the image of every part, in order."""
        offsets = self.first_images - (np.cumsum(self.counts) - self.counts)
        numbers: NDArray[np.int64] = np.arange(self.counts.sum()) + np.repeat(offsets, self.counts)
        return numbers

    def rows_of(self, categories: tuple[str, ...] | None) -> NDArray[np.int64]:
        """None stands for all."""
        return np.arange(len(self)) if categories is None else np.flatnonzero(np.isin(self.categories, categories))
