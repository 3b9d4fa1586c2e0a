"""One real Ray that claims a GPU: Ray Data, shared memory, and Tune with jobs of several kinds."""

import json
import os
import sys

import pytest

from tests.support import ROOT, treesweep

pytestmark = [pytest.mark.ray, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]

SCRIPT = """
import json, sys
from pathlib import Path
from orchestrator.backends.ray.cluster import connect
from orchestrator.run.loading import load_sweep
from orchestrator.run.progress import Progress
from orchestrator.scheduling.balance import Balancer, Capacity
from orchestrator.spec.load import load_spec
from orchestrator.store.claims import Claims
from orchestrator.workload.paces import Pace, Paces
from orchestrator.workload.workload import TrainingData

sweep = load_sweep(load_spec(sys.argv[1:]))
with connect(sweep.spec.settings) as scratch, Claims(sweep.store) as claims:
    import ray
    from orchestrator.backends.ray import data, tune

    @ray.remote
    def mapping_of_features(shared):
        address = shared.splits["train"].images.features.ctypes.data
        for line in Path("/proc/self/maps").read_text().splitlines():
            low, high = (int(edge, 16) for edge in line.split()[0].split("-"))
            if low <= address < high:
                return line

    data._BYTES_TO_READ_DIRECTLY = 0
    splits = data.read_splits(sweep.shards())
    found = {"same": bool((splits["train"].images.features == sweep.train.images.features).all())}
    shared, pending, held = tune.share(TrainingData(splits, sweep.inputs)), sweep.pending(), []
    found["mapping"] = ray.get(mapping_of_features.remote(shared))

    class Listener(Progress):
        def started(self, trial):
            held.append([trial.group, ray.available_resources().get("GPU", 0)])

    paces = Paces({"original_hi": {"cpu": Pace(99), "packed": Pace(1, 1)}, "original_basic": {"cpu": Pace(1)}})
    tune.run_trials(
        list(pending), store=sweep.store, data=shared, resources={"CPU": 1, "GPU": 0}, scratch=scratch, claims=claims,
        listener=Listener(pending, total=4), balancer=Balancer(paces, lambda: Capacity(2, 1), pending),
    )
print(json.dumps(found | {"held": held, "left": len(sweep.pending())}))
"""


def test_workers_share_what_ray_data_read_and_each_job_gets_the_device_that_it_was_given(data, tmp_path):
    sweep = ["grid=table5", "only=original_hi,original_basic", "seeds=2", "epochs=1", "cpus=2", f"data={data}"]
    claimed = os.environ | {"RAY_OVERRIDE_RESOURCES": '{"GPU": 1}', "PYTHONPATH": str(ROOT)}
    printed = treesweep(*sweep, command=[sys.executable, "-c", SCRIPT], cwd=tmp_path, env=claimed)
    found = json.loads(printed.stdout)
    assert (found["same"], "plasma" in found["mapping"], found["left"]) == (True, True, 0)
    assert [free for group, free in found["held"] if group == "original_hi"] == [0, 0]
    assert printed.stderr.count("cannot be used, so its trials train on the CPU") <= 1
