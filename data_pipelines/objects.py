"""Objects as sequences of parts. Neither the parts' names nor their trees are here."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MAX_PARTS = 250


@dataclass(frozen=True)
class Objects:
    """The objects of a split, one for each sentence."""

    ids: NDArray[np.str_]
    """Each object's folder, as in `0.chair/test/12`."""
    categories: NDArray[np.str_]
    counts: NDArray[np.int64]
    """The number of visible parts of each object."""
    first_images: NDArray[np.int64]
    """The number of each object's first image. A data set's images are numbered, an object's consecutively."""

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
        """Return the rows of the objects in `categories`. None selects every row."""
        return np.arange(len(self)) if categories is None else np.flatnonzero(np.isin(self.categories, categories))
