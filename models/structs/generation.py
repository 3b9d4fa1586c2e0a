"""Draw a new sequence from a grammar."""

from collections.abc import Callable

import torch
from jaxtyping import Float
from torch import Tensor

from models.structs.derivations import Derivation


def draw(probabilities: Tensor) -> int:
    """Draw one place of a table, from torch's global random stream."""
    return int(torch.multinomial(probabilities.flatten(), 1))


def generate(
    root: Float[Tensor, " nonterminal"],
    draw_children: Callable[[int], tuple[int, int]],
    lexicon: Float[Tensor, "preterminal word"],
    *,
    max_length: int,
) -> tuple[list[int], Derivation] | None:
    """Sample a sequence's word ids and derivation, or return None if it grows past `max_length`.

    `root` and `lexicon` are probabilities. Nonterminals come first among symbols.
    """
    nonterminals = len(root)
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
        elif length == max_length:
            return None
        else:
            length += 1
            left, right = draw_children(symbol)
            stack += [(symbol, len(words)), (right, None), (left, None)]
    return words, nodes
