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
    """Sample a sequence's word ids and derivation, or return None if it grows past `max_length`.

    The rules are log probabilities, and the draws come from torch's global random stream.
    """
    nonterminals, symbols = binary.shape[:2]

    def draw(log_probabilities: Tensor) -> int:
        return int(torch.multinomial(log_probabilities.flatten().exp(), 1))

    words: list[int] = []
    nodes: Derivation = []
    # An entry is a symbol to expand (start is None), or a symbol whose children are done, with its start.
    stack: list[tuple[int, int | None]] = [(draw(root), None)]
    length = 1
    while stack:
        symbol, start = stack.pop()
        if start is not None:
            nodes.append((start, len(words), symbol))
        elif symbol >= nonterminals:
            nodes.append((len(words), len(words) + 1, symbol))
            words.append(draw(lexicon[symbol - nonterminals]))
        elif (length := length + 1) > max_length:
            return None
        else:
            left, right = divmod(draw(binary[symbol]), symbols)
            stack += [(symbol, len(words)), (right, None), (left, None)]
    return words, nodes
