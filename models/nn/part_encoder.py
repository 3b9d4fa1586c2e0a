"""The perception module of Hong et al. (2021): a ResNet-18 over grey part images."""

from collections.abc import Iterator

import torch
from jaxtyping import Float
from torch import Tensor, nn

from data_pipelines.batching import part_images
from data_pipelines.corpus import Split
from models.nn.layers import mean_rows
from models.nn.settings import EncoderConfig

_PIXELS_AT_ONCE = 1 << 18


class PartEncoder(nn.Module):
    def __init__(self, config: EncoderConfig) -> None:
        from transformers import ResNetConfig, ResNetModel

        super().__init__()
        widths = [config.encoder_width << stage for stage in range(4)]
        shape = {"embedding_size": widths[0], "hidden_sizes": widths, "depths": [2] * 4, "layer_type": "basic"}
        self.resnet = ResNetModel(ResNetConfig.from_dict({"num_channels": 1, **shape}))
        self.size = widths[-1]
        self._chunk = max(16, _PIXELS_AT_ONCE // config.image_side**2)

    def forward(self, images: Float[Tensor, "part 1 side side"]) -> Float[Tensor, "part feature"]:
        if self.training and len(images) == 1:  # batch normalisation needs two images
            return self.forward(images.repeat(2, 1, 1, 1))[:1]
        features: Tensor = self.resnet(images.contiguous(memory_format=torch.channels_last)).pooler_output.flatten(1)
        return features

    @torch.no_grad()
    def stream(self, split: Split) -> Iterator[Float[Tensor, "part feature"]]:
        """Yield the features of every part of a split, in chunks. This leaves the encoder in evaluation mode."""
        assert split.objects
        self.eval()
        image_ids = split.objects.images()
        device = next(self.parameters()).device
        for first in range(0, len(image_ids), self._chunk):
            images = part_images(split, image_ids[first : first + self._chunk], device)
            # Pad to a full chunk, so that the same kernels run, and rounding does not depend on the other images.
            yield self(nn.functional.pad(images, (0, 0, 0, 0, 0, 0, 0, self._chunk - len(images))))[: len(images)]

    def of_parts(self, split: Split) -> Float[Tensor, "part feature"]:
        return torch.cat(list(self.stream(split)))

    def of_objects(self, split: Split) -> Float[Tensor, "object feature"]:
        """Return each object's features: the mean over its parts."""
        assert split.objects
        return mean_rows(self.of_parts(split), torch.tensor(split.objects.counts))
