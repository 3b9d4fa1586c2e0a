"""The losses of SimCLR and SCAN, and SCAN's search for neighbours."""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

_TINY = 1e-8
_ROWS_AT_ONCE = 256


def simclr_loss(views: Float[Tensor, "2*image size"], *, temperature: float) -> Float[Tensor, ""]:
    """Return Eq. 1 of Chen et al. (2020). The second half of the rows are other views of the first half's images."""
    unit = normalize(views)
    rows = torch.arange(len(views), device=views.device)
    scores = (unit @ unit.T / temperature).masked_fill(rows[:, None] == rows, -torch.inf)
    return cross_entropy(scores, rows.roll(len(views) // 2))


def scan_terms(
    anchors: Float[Tensor, "image cluster"], neighbours: Float[Tensor, "image cluster"]
) -> tuple[Float[Tensor, ""], Float[Tensor, ""]]:
    """Return the consistency loss and the cluster entropy of Van Gansbeke et al. (2020), Eq. 2, from logits."""
    probabilities = anchors.softmax(1)
    disagreement = -(probabilities * neighbours.softmax(1)).sum(1).clamp_min(_TINY).log().mean()
    shares = probabilities.mean(0).clamp_min(_TINY)
    return disagreement, -(shares * shares.log()).sum()


def nearest_neighbours(features: Float[Tensor, "image size"], count: int) -> Tensor:
    """Return the indices of each row's `count` nearest other rows, by cosine similarity."""
    unit = normalize(features)
    neighbours = []
    for first in range(0, len(unit), _ROWS_AT_ONCE):
        scores = unit[first : first + _ROWS_AT_ONCE] @ unit.T
        scores.diagonal(first).fill_(-torch.inf)
        neighbours.append(scores.topk(max(1, min(count, len(unit) - 1))).indices)
    return torch.cat(neighbours)
