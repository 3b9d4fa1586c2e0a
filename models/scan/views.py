"""Random views of images."""

import math

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

_MAX_ASPECT_RATIO = 4 / 3


def random_crops(
    images: Float[Tensor, "image 1 side side"], *, least_area: float, flip: bool
) -> Float[Tensor, "image 1 side side"]:
    """Crop each image at random, from torch's global random stream, and resize the crop to the full size."""
    area = torch.empty(len(images), 1).uniform_(least_area, 1)
    aspect_ratio = torch.empty(len(images), 1).uniform_(-math.log(_MAX_ASPECT_RATIO), math.log(_MAX_ASPECT_RATIO)).exp()
    size = (area * torch.cat([aspect_ratio, 1 / aspect_ratio], 1)).sqrt().clamp_max(1)
    centre = (1 - size) * (2 * torch.rand_like(size) - 1)
    if flip:
        size[:, 0] *= 2 * torch.randint(2, (len(images),)) - 1
    transform = torch.cat([size.diag_embed(), centre[:, :, None]], 2).to(images)
    grid = affine_grid(transform, list(images.shape), align_corners=False)
    return grid_sample(images, grid, padding_mode="border", align_corners=False)
