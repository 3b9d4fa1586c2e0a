"""The parameters of VG-NSL, and its score and combine functions (Kojima et al., Sections 2 and 3)."""

from collections.abc import Callable

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from models.config import Inputs
from models.nn.embedding import LazyEmbedding
from models.vgnsl.config import VGNSLConfig

EPSILON = 1e-6


def length(vectors: Float[Tensor, "*any width"]) -> Float[Tensor, "*any 1"]:
    norms: Tensor = vectors.norm(dim=-1, keepdim=True)
    return norms.clamp_min(EPSILON)


def unit(vectors: Float[Tensor, "*any width"]) -> Float[Tensor, "*any width"]:
    return vectors / length(vectors)


COMBINE: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "normalized_sum": lambda left, right: unit(left + right),
    "mean": lambda left, right: (left + right) / 2,
    "max": torch.maximum,
}


def _dot(rows: Tensor, weight: Tensor) -> Tensor:
    # A matrix product may round equal rows differently, and ties must stay ties.
    return (rows * weight).sum(-1)


class MLPScorer(nn.Module):
    def __init__(self, dim: int, hidden: int, *, normalize: bool) -> None:
        super().__init__()
        self.normalize = normalize
        self.hidden = nn.Linear(2 * dim, hidden)
        self.out = nn.Linear(hidden, 1, bias=False)

    def forward(self, left: Float[Tensor, "*pair dim"], right: Float[Tensor, "*pair dim"]) -> Float[Tensor, "*pair"]:
        if self.normalize:
            left = unit(left)
            right = unit(right)
        return self.finish(self.hidden(torch.cat([right, left], dim=-1)))

    def finish(self, hidden: Float[Tensor, "*pair hidden"]) -> Float[Tensor, "*pair"]:
        return _dot(hidden.relu(), self.out.weight[0])


class LinearScorer(nn.Module):
    """A linear score function: WS when its weights are learned, and M or MHI when they are fixed."""

    weight: Tensor

    def __init__(self, dim: int, *, fixed: tuple[float, float] | None = None) -> None:
        super().__init__()
        if fixed is None:
            self.weight = nn.Linear(2 * dim, 1, bias=False).weight
        else:
            self.register_buffer("weight", torch.tensor([fixed]))

    def forward(self, left: Float[Tensor, "*pair dim"], right: Float[Tensor, "*pair dim"]) -> Float[Tensor, "*pair"]:
        return _dot(torch.cat([left, right], dim=-1), self.weight[0])


MergeScorer = MLPScorer | LinearScorer


def make_scorer(config: VGNSLConfig) -> MergeScorer:
    match config.score:
        case "mlp":
            # Narrow tags enter as they are: normalised, a 1-d tag would be only its sign.
            return MLPScorer(config.dim, config.scorer_hidden, normalize=not config.has_bottleneck)
        case "ws":
            return LinearScorer(config.dim)
        case "m":
            return LinearScorer(1, fixed=(0.5, 0.5))
        case "mhi":
            divisor = 1 + config.tau if config.mhi_form == "paper" else 1.0
            return LinearScorer(1, fixed=(1 / divisor, config.tau / divisor))


class Network(nn.Module):
    frozen: Tensor

    def __init__(self, config: VGNSLConfig, inputs: Inputs) -> None:
        super().__init__()
        self.config = config
        vectors = inputs.word_vectors
        frozen = torch.zeros(inputs.vocabulary_size, 0) if vectors is None else torch.tensor(vectors)
        self.register_buffer("frozen", frozen, persistent=False)
        self.embedding = LazyEmbedding(inputs.vocabulary_size, config.embedding_size - frozen.shape[1])
        self.image = nn.Linear(inputs.image_size, config.embedding_size)
        nn.init.xavier_uniform_(self.image.weight)
        nn.init.zeros_(self.image.bias)
        self.bottleneck = (
            nn.Sequential(
                nn.Linear(config.embedding_size, config.bottleneck_hidden),
                nn.ReLU(),
                nn.Linear(config.bottleneck_hidden, config.dim, bias=False),
            )
            if config.has_bottleneck
            else None
        )
        self.scorer = make_scorer(config)

    def embed(self, words: Int[Tensor, " word"]) -> Float[Tensor, "word width"]:
        return torch.cat([self.frozen[words], self.embedding(words)], dim=-1)

    def tag(self, embedded: Float[Tensor, "*word width"]) -> Float[Tensor, "*word dim"]:
        """Return each word's tag, the scorer's input: its embedding, through the bottleneck if there is one."""
        return embedded if self.bottleneck is None else self.bottleneck(unit(embedded))

    def project(self, images: Float[Tensor, "image feature"]) -> Float[Tensor, "image width"]:
        projected: Tensor = self.image(images)
        return unit(projected) if self.config.normalizes_images else projected
