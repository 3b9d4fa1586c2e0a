"""Small layers, and helpers for padding and initialisation."""

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn


def start_with_xavier(module: nn.Module) -> None:
    for parameter in module.parameters():
        if parameter.dim() == 2:
            nn.init.xavier_uniform_(parameter)


def real_positions(lengths: Int[Tensor, " batch"], padded: Tensor) -> Bool[Tensor, "batch item"]:
    return torch.arange(padded.shape[1], device=padded.device) < lengths.to(padded.device)[:, None]


def pad_rows(rows: Float[Tensor, "row feature"], counts: Int[Tensor, " batch"]) -> Float[Tensor, "batch item feature"]:
    return nn.utils.rnn.pad_sequence(list(rows.split(counts.tolist())), batch_first=True)


def mean_rows(rows: Float[Tensor, "row feature"], counts: Int[Tensor, " batch"]) -> Float[Tensor, "batch feature"]:
    return torch.stack([group.mean(0) for group in rows.split(counts.tolist())])


class Residual(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, size), nn.ReLU())

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs + self.layers(inputs)  # type: ignore[no-any-return]


def residual_network(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), Residual(hidden), Residual(hidden), nn.Linear(hidden, outputs))


class BiLSTM(nn.Module):
    """A bidirectional LSTM in which both directions read the padding last, so the fused kernels need no packing."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(inputs, hidden, batch_first=True)
        self.backwards = nn.LSTM(inputs, hidden, batch_first=True)

    def forward(
        self, inputs: Float[Tensor, "batch item input"], lengths: Int[Tensor, " batch"]
    ) -> Float[Tensor, "batch item 2*hidden"]:
        rows = torch.arange(len(inputs))[:, None]
        items = inputs.shape[1]
        mirrored = (lengths[:, None] - 1 - torch.arange(items)) % items
        return torch.cat([self.forwards(inputs)[0], self.backwards(inputs[rows, mirrored])[0][rows, mirrored]], 2)
