"""The rule networks that the grammars of words and of parts share. Equations are those of Hong et al. (2021)."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from models.nn.layers import residual_network
from models.pcfg.settings import GrammarSettings


def with_latent(
    symbols: Float[Tensor, "symbol size"], latent: Float[Tensor, "batch latent"]
) -> Float[Tensor, "batch symbol size+latent"]:
    return torch.cat([symbols.expand(len(latent), -1, -1), latent[:, None].expand(-1, len(symbols), -1)], 2)


def draw_latent(
    posterior: Float[Tensor, "batch 2*latent"], *, sample: bool
) -> tuple[Float[Tensor, "batch latent"], Float[Tensor, " batch"]]:
    """Return z and its KL divergence from the standard normal prior, given a mean and a log variance."""
    mean, log_variance = posterior.tensor_split(2, 1)
    divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum(1) / 2
    return (mean + torch.randn_like(mean) * (log_variance / 2).exp() if sample else mean), divergence


class Rules(nn.Module):
    def __init__(self, settings: GrammarSettings, *, nonterminals: int, preterminals: int) -> None:
        super().__init__()
        size = settings.symbol_size
        self.symbols = nonterminals + preterminals
        self.start = nn.Parameter(torch.randn(1, size))
        self.nonterminals = nn.Parameter(torch.randn(nonterminals, size))
        self.root = residual_network(size + settings.latent_size, size, nonterminals)
        self.binary = nn.Linear(size, self.symbols**2)
        # Eq. 4 is linear in [w; z], so z's share is found once for each sequence, and w's once for the batch.
        self.binary_latent = nn.Linear(settings.latent_size, self.symbols**2, False) if settings.latent_size else None
        self.own_size = nonterminals * self.symbols**2 if settings.latent_size else 1
        """The number of binary rule probabilities that are computed for each sequence, or 1 if all share them."""

    def forward(
        self, latent: Float[Tensor, "batch latent"]
    ) -> tuple[Float[Tensor, "batch nonterminal"], Float[Tensor, "batch nonterminal symbol symbol"]]:
        root = self.root(with_latent(self.start, latent))[:, 0].log_softmax(1)  # Eq. 3
        scores = self.binary(self.nonterminals)[None]
        if self.binary_latent:
            scores = scores + self.binary_latent(latent)[:, None]
        return root, scores.log_softmax(2).unflatten(2, (self.symbols, self.symbols))  # Eq. 4
