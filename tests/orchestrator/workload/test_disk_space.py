"""The estimate of the disk that a sweep needs."""

import pytest

from orchestrator.run.loading import load_sweep
from orchestrator.spec.load import load_spec
from orchestrator.workload.disk_space import bytes_needed
from tests.sweep_support import train_here


def test_the_disk_estimate_is_close(tmp_path):
    arguments = [
        "grid=table5",
        f"out={tmp_path}",
        "only=original_hi,1_ws_mean_hi",
        "seeds=1",
        "epochs=2",
        "train.max_length=5",
    ]
    workload = load_sweep(load_spec(arguments))
    workload.store.data(workload.source.corpus.fingerprint).mkdir(parents=True)
    estimate = bytes_needed(workload)
    train_here(*arguments)
    stored = [*tmp_path.glob("trials/*/*"), *tmp_path.glob("trials/*/parser-0001*")]  # MLflow copies one parser
    assert estimate == pytest.approx(sum(path.stat().st_size for path in stored), rel=0.05)
    assert bytes_needed(workload) == 0
