"""The terms of VG-NSL's loss, as the plain and the fast form both return them."""

from dataclasses import dataclass

from jaxtyping import Float
from torch import Tensor


@dataclass(frozen=True)
class Objective:
    log_probs: Float[Tensor, "sentence merge"]
    """The log probability of each sentence's merges, in the order that they were made, padded with zeros."""
    rewards: Float[Tensor, "sentence merge"]
    hinge_sum: Float[Tensor, ""]

    @property
    def reinforce(self) -> Tensor:
        return -(self.log_probs * self.rewards).sum() / len(self.rewards)

    @property
    def matching(self) -> Tensor:
        return self.hinge_sum / len(self.rewards)

    @property
    def loss(self) -> Tensor:
        return self.reinforce + self.matching
