"""A layer of ordered neurons. Equations are those of Shen et al. (2019)."""

import torch
from jaxtyping import Float
from torch import Tensor, nn


class OrderedLayer(nn.Module):
    def __init__(self, inputs: int, hidden: int, *, chunk: int, weight_dropout: float) -> None:
        super().__init__()
        self.chunks = hidden // chunk
        self.chunk = chunk
        self.weight_dropout = weight_dropout
        self.input = nn.Linear(inputs, 2 * self.chunks + 4 * hidden)
        self.recurrent = nn.Linear(hidden, 2 * self.chunks + 4 * hidden, bias=False)

    def forward(
        self, inputs: Float[Tensor, "batch word input"]
    ) -> tuple[Float[Tensor, "batch word hidden"], Float[Tensor, "batch word"]]:
        """Return the hidden states, and each word's syntactic distance: how much of the memory it erases."""
        recurrent = nn.functional.dropout(self.recurrent.weight, self.weight_dropout, self.training).T
        cell = inputs.new_zeros(len(inputs), self.chunks, self.chunk)
        state = cell.flatten(1)
        states = []
        distances = []
        for from_word in self.input(inputs).unbind(1):
            masters, gates = torch.addmm(from_word, state, recurrent).tensor_split([2 * self.chunks], 1)
            master_forget, cumulative = masters.unflatten(1, (2, -1)).softmax(2).cumsum(2)[..., None].unbind(1)  # Eq. 9
            master_input = 1 - cumulative  # Eq. 10
            forget_gate, input_gate, output_gate, candidate = gates.unflatten(1, (4, self.chunks, self.chunk)).unbind(1)
            overlap = master_forget * master_input  # Eq. 11
            cell = (forget_gate.sigmoid() * overlap + master_forget - overlap) * cell  # Eq. 12 and 14
            cell = cell + (input_gate.sigmoid() * overlap + master_input - overlap) * candidate.tanh()  # Eq. 13 and 14
            state = (output_gate.sigmoid() * cell.tanh()).flatten(1)
            states.append(state)
            distances.append(self.chunks - master_forget.sum((1, 2)))  # Eq. 15
        return torch.stack(states, 1), torch.stack(distances, 1)
