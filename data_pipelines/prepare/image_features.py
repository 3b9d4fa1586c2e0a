"""Pooled features of photographs, from any image model of Hugging Face's."""

import io
import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from data_pipelines.errors import InputError
from data_pipelines.features.pretrained import quiet_transformers
from data_pipelines.prepare.collection import ImagePlace

RESNET_101 = "microsoft/resnet-101"
"""The default. VC-PCFG's authors report that the published features of VG-NSL are ResNet-152's."""


def open_photograph(location: ImagePlace) -> Image.Image:
    """Open a photograph as RGB, turned upright by its EXIF orientation."""
    content = location.read()
    try:
        with warnings.catch_warnings(action="ignore"):
            # The formats are limited because Pillow starts other programs to read some of the rest.
            image = Image.open(io.BytesIO(content), formats=["JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF"])
            upright = ImageOps.exif_transpose(image)
            # A 16-bit image is scaled first, since a plain conversion would clip it.
            return (upright.point(lambda value: value / 257) if upright.mode.startswith("I") else upright).convert(
                "RGB"
            )
    except UnidentifiedImageError:
        raise InputError(f"{location}: not an image") from None
    except Exception as error:  # a damaged image can raise nearly anything
        raise InputError(f"{location}: corrupt image ({error})") from None


class ImageEncoder:
    def __init__(self, model: str) -> None:
        import torch

        from data_pipelines.features.devices import best_device

        transformers = quiet_transformers()
        self._device = best_device()
        self._processor = transformers.AutoImageProcessor.from_pretrained(model, trust_remote_code=False)
        network, loaded = transformers.AutoModel.from_pretrained(
            model, trust_remote_code=False, output_loading_info=True
        )
        self._network = getattr(network, "vision_model", network).to(self._device, torch.float32)
        # A classifier's checkpoint, as ViT's, may lack the pooling layer, which would then be random.
        self._pools = not any("pooler" in name for name in loaded["missing_keys"])

    def __call__(self, images: Sequence[Image.Image]) -> NDArray[np.float32]:
        import torch

        with torch.no_grad():
            pixels = self._processor(images=list(images), return_tensors="pt")["pixel_values"]
            output = self._network(pixel_values=pixels.to(self._device))
        pooled = output.get("pooler_output") if self._pools else None
        if pooled is None:
            states = output.last_hidden_state
            pooled = states[:, 0] if states.dim() == 3 else states.mean((2, 3))
        features: NDArray[np.float32] = pooled.flatten(1).cpu().numpy()
        return features
