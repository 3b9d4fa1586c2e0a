"""The backward pass of `sampling.py`. `of_x` is the gradient of `x`, which a kernel adds to."""

import numpy as np

from models.jit import Arrays, Buffer, kernel


@kernel
def through_scorer(
    of_scores: Buffer,
    pairs: Buffer,
    nodes: Arrays,
    scorer: Arrays,
    of_products: Buffer,
    of_tags: Buffer,
    of_scorer: Arrays,
) -> None:
    _, _, products, tags = nodes
    weight, bias = scorer
    of_weight, of_bias = of_scorer
    zero = weight.dtype.type(0)
    hidden = len(bias)
    dim = tags.shape[1]
    end = products.shape[1]
    of_hidden = np.empty_like(bias)
    for pair in range(len(pairs)):
        of_score = of_scores[pair]
        left = pairs[pair, 0]
        right = pairs[pair, 1]
        as_right = products[right, end - 2 * hidden :]
        as_left = products[left, end - hidden :]
        for unit in range(hidden):
            active = max(as_right[unit] + as_left[unit] + bias[unit], zero)
            of_weight[unit] += of_score * active
            of_hidden[unit] = (of_score if active > 0 else zero) * weight[unit]
        of_right = of_products[right, end - 2 * hidden :]
        of_left = of_products[left, end - hidden :]
        for unit in range(hidden):
            of_right[unit] += of_hidden[unit]
            of_left[unit] += of_hidden[unit]
            of_bias[unit] += of_hidden[unit]
        for column in range(dim):
            of_weight[column] += of_score * tags[left, column]
            of_weight[dim + column] += of_score * tags[right, column]
            of_tags[left, column] += of_score * weight[column]
            of_tags[right, column] += of_score * weight[dim + column]


@kernel
def through_tags(children: Buffer, tags: Buffer, takes_maximum: bool, of_tags: Buffer) -> None:
    words = len(tags) - len(children)
    for merge in range(len(children) - 1, -1, -1):
        left = children[merge, 0]
        right = children[merge, 1]
        for column in range(tags.shape[1]):
            left_share = 0.5
            if takes_maximum and tags[left, column] != tags[right, column]:
                left_share = 1.0 if tags[left, column] > tags[right, column] else 0.0
            of_tags[left, column] += left_share * of_tags[words + merge, column]
            of_tags[right, column] += (1 - left_share) * of_tags[words + merge, column]


@kernel
def through_products(
    children: Buffer, lengths: Buffer, products: Buffer, of_products: Buffer, of_lengths: Buffer
) -> None:
    """Backpropagate from each node's products to its children's products and to its length.

    A word's row of `of_products` ends as the gradient of its product before the division by its length.
    """
    real = products.dtype.type
    words = len(products) - len(children)
    for step in range(len(products)):
        # Visit the words first, since what they inherit is not divided, and then each merge before its children.
        node = step if step < words else len(products) - 1 - (step - words)
        along = real(0)
        scale = real(1) / lengths[node]
        for column in range(products.shape[1]):
            of_products[node, column] *= scale
            along += of_products[node, column] * products[node, column]
        of_lengths[node] -= along
        if node >= words:
            for side in range(2):
                child = children[node - words, side]
                for column in range(products.shape[1]):
                    of_products[child, column] += of_products[node, column]


@kernel
def through_lengths(
    sentences: Arrays, children: Buffer, nodes: Arrays, of_lengths: Buffer, of_embedded: Buffer
) -> None:
    """Backpropagate from the nodes' lengths to the word embeddings.

    A merge sets `c = y / |y|`. Given the gradient `g` of `c` and `n` of `|y|`, that of `y` is
    `g / |y| + (n - g . c / |y|) c`, which is also the `g` of its children.
    """
    _, sizes, turns = sentences
    vectors, lengths, _, _ = nodes
    real = vectors.dtype.type
    words = len(of_embedded)
    width = vectors.shape[1]
    # A row for each turn of a sentence, and zeros for the parent that its last merge lacks.
    of_sums = np.zeros((turns.shape[1] + 1, width), vectors.dtype)
    parent_turns = np.full(len(children), turns.shape[1])
    for sentence in range(len(sizes)):
        for turn in range(sizes[sentence] - 2, -1, -1):
            merge = turns[sentence, turn]
            node = words + merge
            parent = parent_turns[merge]
            along = real(0)
            scale = real(1) / lengths[node]
            for column in range(width):
                along += of_sums[parent, column] * vectors[node, column]
            outwards = of_lengths[node] - along * scale
            for column in range(width):
                of_sums[turn, column] = of_sums[parent, column] * scale + outwards * vectors[node, column]
            for side in range(2):
                child = children[merge, side]
                if child >= words:
                    parent_turns[child - words] = turn
                    continue
                for column in range(width):
                    of_embedded[child, column] += of_sums[turn, column]
    for word in range(words):
        outwards = of_lengths[word] / lengths[word]
        for column in range(width):
            of_embedded[word, column] += outwards * vectors[word, column]
