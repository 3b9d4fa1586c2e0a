"""Draw a new sequence from a grammar."""

import torch
from jaxtyping import Float
from torch import Tensor

from models.structs.derivations import Derivation


def generate(
    root: Float[Tensor, " nonterminal"],
    binary: Float[Tensor, "nonterminal symbol symbol"],
    lexicon: Float[Tensor, "preterminal word"],
    *,
    max_length: int,
) -> tuple[list[int], Derivation] | None:
    """From log probabilities, and torch's global random stream. None if it grows past `max_length`."""
    phrases, symbols = binary.shape[:2]

    def draw(log_probabilities: Tensor) -> int:
        return int(torch.multinomial(log_probabilities.flatten().exp(), 1))

    words: list[int] = []
    nodes: Derivation = []
    # A symbol to expand, or, with its start, one whose children are done.
    stack: list[tuple[int, int | None]] = [(draw(root), None)]
    length = 1
    while stack:
        symbol, start = stack.pop()
        if start is not None:
            nodes.append((start, len(words), symbol))
        elif symbol >= phrases:
            nodes.append((len(words), len(words) + 1, symbol))
            words.append(draw(lexicon[symbol - phrases]))
        elif (length := length + 1) > max_length:
            return None
        else:
            left, right = divmod(draw(binary[symbol]), symbols)
            stack += [(symbol, len(words)), (right, None), (left, None)]
    return words, nodes
