"""The compound PCFG of part sequences."""

from collections.abc import Iterable

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from models.nn.layers import real_positions
from models.pcfg.rules import Rules, draw_latent
from models.structs.potentials import Potentials
from models.vlgrammar.config import VisionConfig


class VisionGrammar(nn.Module):
    log_normaliser: Tensor

    def __init__(self, config: VisionConfig, *, features: int, part_types: int) -> None:
        super().__init__()
        self.rules = Rules(config, nonterminals=config.vision_nonterminals, preterminals=part_types)
        self.head = nn.Linear(features, part_types)  # Eq. 8
        self.register_buffer("log_normaliser", torch.zeros(part_types))
        self.posterior = None
        if config.latent_size:
            hidden = config.posterior_size
            self.posterior = nn.Sequential(
                nn.Linear(features, hidden), nn.ReLU(), nn.Linear(hidden, 2 * config.latent_size)
            )

    @torch.no_grad()
    def fix_normaliser(self, training_parts: Iterable[Float[Tensor, "part feature"]]) -> None:
        sums = [self.head(features).logsumexp(0) for features in training_parts]
        self.log_normaliser.copy_(torch.stack(sums).logsumexp(0))

    def tags(self, features: Float[Tensor, "part feature"]) -> Int[Tensor, " part"]:
        """Return the preterminal that is likeliest to emit each part, without regard to the tree."""
        return torch.argmax(self.head(features) - self.log_normaliser, 1)

    def forward(
        self, features: Float[Tensor, "batch item feature"], counts: Int[Tensor, " batch"]
    ) -> tuple[Potentials, Float[Tensor, " #batch"]]:
        """Return the potentials and the KL term of Eq. 10. The features past an object's last part must be zeros."""
        scores = self.head(features)
        # Eq. 9 sums over the batch's parts. Evaluation uses the training set's, so no parse depends on its batch.
        normaliser = scores[real_positions(counts, scores)].logsumexp(0) if self.training else self.log_normaliser
        pooled = features.sum(1) / counts.to(features)[:, None]
        posterior = self.posterior(pooled) if self.posterior else features.new_zeros(1, 0)
        latent, divergence = draw_latent(posterior, sample=self.training)
        root, binary = self.rules(latent)
        return Potentials(root, binary, scores - normaliser, counts), divergence
