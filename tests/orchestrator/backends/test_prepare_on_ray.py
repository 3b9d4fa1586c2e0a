"""From photographs to a table, with Ray Data, the real ResNet-50 and the real benepar."""

import csv
import json

import numpy as np
import pytest
import torch
from PIL import Image

from data_pipelines.sources.layouts import read_source
from tests.prepare_support import write_coco
from tests.support import treesweep
from tests.sweep_support import training_in_process

pytestmark = pytest.mark.ray

RESNET = "microsoft/resnet-50"


def test_photographs_become_a_set_that_a_sweep_scores(tmp_path, benepar_model, cli):
    from transformers import AutoImageProcessor, ResNetModel

    try:
        processor = AutoImageProcessor.from_pretrained(RESNET)
        resnet = ResNetModel.from_pretrained(RESNET)
    except OSError as error:
        pytest.skip(f"{RESNET} cannot be downloaded: {error}")
    write_coco(tmp_path / "coco")
    treesweep("prepare", "coco", "coco", "set", "--image-model", RESNET, "--parser", benepar_model, cwd=tmp_path)

    source = read_source(tmp_path / "set")
    paths = json.loads((tmp_path / "set/photographs.json").read_text())
    for split, row in (("train", 0), ("train", 31), ("test", 2)):
        with torch.no_grad():
            direct = resnet(
                **processor(Image.open(paths[split][row]).convert("RGB"), return_tensors="pt")
            ).pooler_output
        np.testing.assert_allclose(source.corpus.images[split].features[row], direct.flatten(), atol=1e-4)
    assert [" ".join(tree.words) for tree in source.gold["test"].trees] == source.corpus.captions["test"]
    origin = json.loads((tmp_path / "set/manifest.json").read_text())["prepared"]["gold"]
    assert (origin["version"], origin["model"]) == ("0.2.0", benepar_model.name)

    with training_in_process():
        printed = cli("sweep", "grid=table5", "data=set", "only=1_ws_mean_hi", "seeds=1", "epochs=1")
    assert f"Image features: {RESNET}" in printed.out
    assert "Gold, test: benepar 0.2.0" in printed.out
    (row,) = csv.DictReader((tmp_path / "runs/sweeps/table5/results.csv").read_text().splitlines())
    assert float(row["f1"]) > 0
    assert row["np"]
