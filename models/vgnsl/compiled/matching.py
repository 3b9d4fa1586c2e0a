"""The hinge, its gradient and the reward, in one pass. `plain.hinge_and_reward` states them."""

import numpy as np

from models.jit import Array, kernel


@kernel
def _match_group(products: Array, nodes: Array, margin: float, slopes: Array, hinges: Array, rewards: Array) -> None:
    """Node k belongs to image k. The hinge is piecewise linear, so its slopes count the margins violated."""
    real, size = products.dtype.type, len(nodes)
    zero, share = real(0), real(1 / size)
    bars, violations = np.empty(size, products.dtype), np.zeros(size, products.dtype)
    for own in range(size):
        bars[own] = products[nodes[own], own] - margin
        hinges[own] = rewards[own] = 0
    for own in range(size):
        node, bar = nodes[own], bars[own]
        # A sentence is no rival of itself: at its bar, it adds nothing.
        similarity, products[node, own] = products[node, own], bar
        hinge = reward = violated = zero
        for image in range(size):
            of_span, of_image = products[node, image] - bar, products[node, image] - bars[image]
            span_slope, image_slope = share if of_span > 0 else zero, share if of_image > 0 else zero
            slopes[node, image] += span_slope + image_slope
            violated += span_slope
            violations[image] += image_slope
            hinge += span_slope * of_span
            hinges[image] += image_slope * of_image
            reward += (span_slope - share) * of_span
            rewards[image] += (image_slope - share) * of_image
        products[node, own] = similarity
        violations[own] += violated
        hinges[own] += hinge
        rewards[own] += reward
    for own in range(size):
        slopes[nodes[own], own] -= violations[own]


@kernel
def match(
    products: Array, nodes: Array, group_sizes: Array, margin: float, slopes: Array, hinges: Array, rewards: Array
) -> None:
    """Fill `hinges` and `rewards`, an entry for each of `nodes`, and add the gradient of the hinges to `slopes`."""
    first = 0
    for size in group_sizes:
        last = first + size
        _match_group(products, nodes[first:last], margin, slopes, hinges[first:last], rewards[first:last])
        first = last
