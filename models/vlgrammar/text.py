"""A frozen text encoder's features, in the joint space."""

import numpy as np
import torch
from jaxtyping import Float
from numpy.typing import NDArray
from torch import Tensor, nn

from data_pipelines.corpus import Split
from models.nn.layers import start_with_xavier


class TextProjection(nn.Module):
    """Projects text features into the joint space.

    BERT's features of similar sentences nearly coincide, so each is standardised over the training set first.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, features: int, joint_size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("deviation", torch.ones(features))
        self.output = nn.Linear(features, joint_size)
        start_with_xavier(self)

    def standardise(self, train: Split) -> None:
        assert train.texts is not None
        self.mean.copy_(torch.from_numpy(train.texts.mean(0)))
        self.deviation.copy_(torch.from_numpy(train.texts.std(0) + 1e-3))

    def forward(self, texts: Float[Tensor, "batch feature"]) -> Float[Tensor, "batch joint"]:
        return nn.functional.normalize(self.output((texts - self.mean) / self.deviation))

    @torch.no_grad()
    def of(self, split: Split) -> NDArray[np.float32]:
        return self.forward(torch.tensor(split.texts, device=self.mean.device)).cpu().numpy()
