"""The files of a trial."""

import pytest
import torch

from data_pipelines.errors import InputError
from orchestrator.store.layout import TrialFolder
from orchestrator.store.tensor_files import read_tensors, write_tensors
from tests.support import random_brackets


def test_stored_trees_come_back_and_damage_is_named(tmp_path):
    folder = TrialFolder(tmp_path)
    trees = random_brackets([1, 2, 250, 300], 0)
    folder.write_epoch(1, {"loss": 0.5}, {"dev": trees})
    assert (folder.trees(1, "dev"), folder.metrics(1), folder.finished_epochs()) == (trees, {"loss": 0.5}, 1)
    (tmp_path / "epoch-0001.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"epoch-0001\.safetensors: missing or damaged"):
        folder.trees(1, "dev")


def test_the_library_reads_the_tensors_that_we_write(tmp_path):
    table = torch.arange(12.0).reshape(3, 4)
    tensors = {str(kind): table.to(kind) for kind in (torch.bool, torch.bfloat16, torch.float64, torch.int64)}
    tensors |= {"é": table, "tied": table, "turned": table.T, "row": table[1], "one": table[:1, 2], "step": table[2, 1]}
    tensors |= {"odd": torch.ones(3, dtype=torch.uint8), "empty": table[:, :0]}
    write_tensors(tmp_path / "file", tensors, {"epoch": "2"})
    found, metadata = read_tensors(tmp_path / "file", "torch")
    torch.testing.assert_close(found, tensors, rtol=0, atol=0)
    assert metadata == {"epoch": "2"}
