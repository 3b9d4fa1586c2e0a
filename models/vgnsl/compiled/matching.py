"""The hinge loss, its gradient and the reward, in one pass. `plain.hinge_and_reward` is the reference."""

import numpy as np

from models.jit import Buffer, kernel


@kernel
def _match_group(
    products: Buffer, nodes: Buffer, margin: float, slopes: Buffer, hinges: Buffer, rewards: Buffer
) -> None:
    """Compute the hinges, rewards and slopes of one group, in which node k belongs to image k.

    The hinge is piecewise linear, so its slopes count the margins violated.
    """
    real = products.dtype.type
    size = len(nodes)
    zero = real(0)
    share = real(1 / size)
    thresholds = np.empty(size, products.dtype)
    violations = np.zeros(size, products.dtype)
    for member in range(size):
        thresholds[member] = products[nodes[member], member] - margin
        hinges[member] = rewards[member] = 0
    for member in range(size):
        node = nodes[member]
        threshold = thresholds[member]
        # A span's matched image is not a negative: set to the threshold, it adds nothing.
        similarity = products[node, member]
        products[node, member] = threshold
        hinge = reward = violated = zero
        for image in range(size):
            span_gap = products[node, image] - threshold
            image_gap = products[node, image] - thresholds[image]
            span_slope = share if span_gap > 0 else zero
            image_slope = share if image_gap > 0 else zero
            slopes[node, image] += span_slope + image_slope
            violated += span_slope
            violations[image] += image_slope
            hinge += span_slope * span_gap
            hinges[image] += image_slope * image_gap
            reward += (span_slope - share) * span_gap
            rewards[image] += (image_slope - share) * image_gap
        products[node, member] = similarity
        violations[member] += violated
        hinges[member] += hinge
        rewards[member] += reward
    for member in range(size):
        slopes[nodes[member], member] -= violations[member]


@kernel
def match(
    products: Buffer, nodes: Buffer, group_sizes: Buffer, margin: float, slopes: Buffer, hinges: Buffer, rewards: Buffer
) -> None:
    """Fill `hinges` and `rewards`, an entry for each of `nodes`, and add the gradient of the hinges to `slopes`."""
    first = 0
    for size in group_sizes:
        last = first + size
        _match_group(products, nodes[first:last], margin, slopes, hinges[first:last], rewards[first:last])
        first = last
