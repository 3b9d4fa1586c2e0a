import shutil

import numpy as np
import pytest
import torch

from data_pipelines.errors import InputError
from data_pipelines.features.text_encoder import BERT, BERT_WIDTH, TextEncoder, encode
from data_pipelines.sources.partit.reader import read_partit


@pytest.mark.slow
def test_real_bert_puts_like_sentences_together_and_ignores_padding():
    sentences = [
        "a tall chair with four thin legs and two arms",
        "a bag",
        "a high seat that has four legs and armrests",
    ]
    try:
        features = encode(sentences, BERT)
    except InputError as error:
        pytest.skip(f"BERT cannot be downloaded: {error}")
    unit = features / np.linalg.norm(features, axis=1, keepdims=True)
    assert features.shape == (3, BERT_WIDTH)
    assert unit[0] @ unit[2] > unit[0] @ unit[1] + 0.1
    np.testing.assert_allclose(encode(["a bag"], BERT)[0], features[1], atol=1e-4)


def test_features_are_found_once_and_a_folder_is_known_by_its_content(small_partit, text_model, tmp_path):
    corpus = read_partit(small_partit).corpus
    copy = shutil.copytree(text_model, tmp_path / "copy")
    first, moved = (TextEncoder.named(str(folder)) for folder in (text_model, copy))
    features = first.of_corpus(corpus, tmp_path / "kept", first.features)
    np.testing.assert_allclose(features["test"][2], encode([corpus.captions["test"][2]], str(text_model))[0], atol=1e-5)
    assert moved.identity == first.identity

    (copy / "model.safetensors").write_bytes(b"cut")
    assert np.array_equal(moved.of_corpus(corpus, tmp_path / "kept", moved.features)["dev"], features["dev"])
    with pytest.raises(InputError, match="needs the language model that was there when it was trained"):
        moved.features(["a bag"])
    broken = TextEncoder.named(str(copy))
    with pytest.raises(InputError, match=r"text_model=.*copy: cannot be used"):
        broken.of_corpus(corpus, tmp_path / "kept", broken.features)


def test_a_fault_of_the_gpu_is_not_blamed_on_the_model(text_model, monkeypatch):
    move = torch.nn.Module.to

    def to_a_full_card(network, device, *rest):
        if device.type == "cuda":
            raise torch.OutOfMemoryError("CUDA out of memory.\nSee the documentation")
        return move(network, device, *rest)

    monkeypatch.setattr("data_pipelines.features.devices.best_device", lambda: torch.device("cuda"))
    monkeypatch.setattr(torch.nn.Module, "to", to_a_full_card)
    with pytest.raises(OSError, match=r"the GPU failed .* \(CUDA out of memory.\). gpus_per_trial=0"):
        encode(["a bag"], str(text_model))
    assert encode(["a bag"], str(text_model), may_use_gpu=False).shape == (1, 12)
