"""Start a table with a row for each word from pretrained word vectors."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


@torch.no_grad()
def start_from_vectors(table: Tensor, vectors: NDArray[np.float32], words: Tensor) -> None:
    """Fill the table with the principal components of the `words`' vectors, at the scale that it was drawn with.

    A word with no vector keeps its random row, and any columns beyond the vectors' own stay random too.
    """
    ours = torch.tensor(vectors[words.cpu().numpy()], dtype=torch.float64)
    is_known = ours.any(1)
    if is_known.sum() < 2:
        return
    centred = ours[is_known] - ours[is_known].mean(0)
    directions = torch.linalg.svd(centred, full_matrices=False).Vh[: table.shape[1]]
    components = (centred @ directions.T).to(table)
    rows = is_known.nonzero()[:, 0].to(table.device)
    table[rows, : len(directions)] = components * table.std() / components.std().clamp_min(1e-12)
