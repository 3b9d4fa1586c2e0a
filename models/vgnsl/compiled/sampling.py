"""The merge loop, a sentence at a time. `forest.py` describes the arrays."""

import numpy as np

from models.jit import Arrays, Buffer, kernel


@kernel
def _score(products: Buffer, tags: Buffer, weight: Buffer, bias: Buffer, left: int, right: int) -> float:
    total = zero = weight.dtype.type(0)
    hidden = len(bias)
    dim = tags.shape[1]
    end = products.shape[1]
    as_right = products[right, end - 2 * hidden :]
    as_left = products[left, end - hidden :]
    for unit in range(hidden):
        total += weight[unit] * max(as_right[unit] + as_left[unit] + bias[unit], zero)
    for column in range(dim):
        total += weight[column] * tags[left, column] + weight[dim + column] * tags[right, column]
    return total  # type: ignore[no-any-return]


@kernel
def _merge_spans(
    vectors: Buffer,
    lengths: Buffer,
    products: Buffer,
    words: int,
    least_length: float,
    node: int,
    left: int,
    right: int,
) -> None:
    real = vectors.dtype.type
    squares = real(0)
    for column in range(vectors.shape[1]):
        summed = vectors[left, column] + vectors[right, column]
        squares += summed * summed
    lengths[node] = max(np.sqrt(squares), least_length)
    scale = real(1) / lengths[node]
    for column in range(vectors.shape[1]):
        vectors[node, column] = (vectors[left, column] + vectors[right, column]) * scale
    # A word enters a sum at its raw length, a span at length one.
    left_share = scale * lengths[left] if left < words else scale
    right_share = scale * lengths[right] if right < words else scale
    for column in range(products.shape[1]):
        products[node, column] = left_share * products[left, column] + right_share * products[right, column]


@kernel
def _choose(scores: Buffer, noise: Buffer, choices: int, slopes: Buffer) -> tuple[int, float]:
    """Sample a position, and return it with its log probability, whose gradient by the scores goes in `slopes`."""
    position = 0
    highest = scores[0]
    for other in range(1, choices):
        highest = max(highest, scores[other])
        if scores[other] + noise[other] > scores[position] + noise[position]:
            position = other
    total = scores.dtype.type(0)
    for other in range(choices):
        slopes[other] = np.exp(scores[other] - highest)
        total += slopes[other]
    for other in range(choices):
        slopes[other] /= -total
    slopes[position] += 1
    return position, scores[position] - highest - np.log(total)


@kernel
def sample_trees(
    sentences: Arrays,
    noise: Buffer,
    scorer: Arrays,
    takes_maximum: bool,
    least_length: float,
    nodes: Arrays,
    found: Arrays,
) -> int:
    """Fill `found` and the merges' rows of `nodes`, and return the number of pairs that were scored.

    A pair stays among the merges' candidates over many turns, and is scored once.
    """
    leaves, sizes, turns = sentences
    weight, bias = scorer
    vectors, lengths, products, tags = nodes
    children, log_probs, candidates, slopes, pairs = found
    words = len(vectors) - len(children)
    width = leaves.shape[1]
    items = np.empty(width, np.int64)
    live = np.empty(width, np.int64)
    scores = np.empty(width, vectors.dtype)
    scored = 0
    for sentence in range(len(sizes)):
        for place in range(sizes[sentence]):
            items[place] = leaves[sentence, place]
        first_new = 0
        last_new = width
        for turn in range(sizes[sentence] - 1):
            merge = turns[sentence, turn]
            choices = sizes[sentence] - 1 - turn
            for place in range(max(first_new, 0), min(last_new + 1, choices)):
                left = items[place]
                right = items[place + 1]
                pairs[scored, 0] = left
                pairs[scored, 1] = right
                live[place] = scored
                scores[place] = _score(products, tags, weight, bias, left, right)
                scored += 1
            for place in range(choices):
                candidates[merge, place] = live[place]
            position, log_probs[merge] = _choose(scores, noise[merge], choices, slopes[merge])

            node = words + merge
            left = items[position]
            right = items[position + 1]
            children[merge, 0] = left
            children[merge, 1] = right
            _merge_spans(vectors, lengths, products, words, least_length, node, left, right)
            for column in range(tags.shape[1]):
                first = tags[left, column]
                second = tags[right, column]
                tags[node, column] = max(first, second) if takes_maximum else (first + second) / 2
            items[position] = node
            for place in range(position + 1, choices):
                items[place] = items[place + 1]
                live[place - 1] = live[place]
                scores[place - 1] = scores[place]
            first_new = position - 1
            last_new = position
    return scored
