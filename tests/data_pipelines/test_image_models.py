"""Other kinds of image model than a ResNet. These are tiny, with random weights."""

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from data_pipelines.prepare.image_features import ImageEncoder

SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
VISION = {**SIZES, "image_size": 32, "patch_size": 16}
SQUARE = {"height": 32, "width": 32}


def dinov2():
    network = transformers.Dinov2Model(transformers.Dinov2Config(**VISION))
    return network, transformers.BitImageProcessorPil(size={"shortest_edge": 32}, crop_size=SQUARE), network


def clip():
    network = transformers.CLIPModel(transformers.CLIPConfig(text_config=SIZES, vision_config=VISION))
    return (
        network,
        transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=SQUARE),
        network.vision_model,
    )


def siglip():
    network = transformers.SiglipModel(transformers.SiglipConfig(text_config=SIZES, vision_config=VISION))
    return network, transformers.SiglipImageProcessorPil(size=SQUARE), network.vision_model


@pytest.mark.slow
@pytest.mark.parametrize("make", [dinov2, clip, siglip])
def test_the_features_are_the_image_towers_pooled_output(make, tmp_path):
    torch.manual_seed(0)
    network, processor, tower = make()
    network.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    images = [
        Image.fromarray(np.random.default_rng(seed).integers(256, size=(40, 50, 3), dtype=np.uint8)) for seed in (0, 1)
    ]
    with torch.no_grad():
        expected = tower.eval()(**processor(images=images, return_tensors="pt")).pooler_output
    np.testing.assert_allclose(ImageEncoder(str(tmp_path))(images), expected, atol=1e-5)
    assert not np.allclose(expected[0], expected[1])
