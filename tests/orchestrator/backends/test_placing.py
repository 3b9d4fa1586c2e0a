"""A real Ray of two nodes, one of which claims a GPU: Ray Data, shared memory, and where each job runs."""

import json
import os
import sys

import pytest
import torch

from tests.support import ROOT, treesweep

pytestmark = [pytest.mark.ray, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]

SCRIPT = """
import json, sys, tempfile
from pathlib import Path
from unittest.mock import patch
import numpy
from data_pipelines.features.text_encoder import TextEncoder
from orchestrator.backends.environment import confine_ray_to_loopback, scratch_home
from orchestrator.run.loading import load_sweep
from orchestrator.run.progress import Progress
from orchestrator.run.text_features import text_features
from orchestrator.scheduling.placement import Growth
from orchestrator.spec.load import load_spec
from orchestrator.store.claims import Claims
from orchestrator.workload.workload import TrainingData

confine_ray_to_loopback()
import ray
from ray.cluster_utils import Cluster
from orchestrator.backends.ray import data, encoding, tune
from orchestrator.backends.ray.gpus import Gpus
from orchestrator.backends.ray.placing import place

sweep = load_sweep(load_spec(sys.argv[1:]))
scratch = Path(tempfile.mkdtemp())
with scratch_home(scratch):
    cluster = Cluster()
    small = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    card = cluster.add_node(num_gpus=1, include_dashboard=False, **small).node_id
    cluster.add_node(**small)
    found = {}

    class OnAWorkingGpu(encoding._Encoding):
        def why_unusable(self):
            return None

        def features(self, encoder, sentences):
            is_given = ray.get_runtime_context().get_assigned_resources() == {"CPU": 1, "GPU": 0.25}
            return 2 * is_given * super().features(encoder, sentences)

    encoder = TextEncoder.named(sweep.spec.settings.text_model)
    settings = sweep.spec.settings.model_copy(update={"address": cluster.address})
    with patch.object(encoding, "_Encoding", OnAWorkingGpu):
        doubled = text_features(encoder, settings, ["a bag"], may_join_ray=True)
    here = text_features(encoder, settings, ["a bag"], may_join_ray=True)
    found["encoded on the card"] = bool(here.any() and numpy.allclose(doubled, 2 * here))
    ray.init(cluster.address, log_to_driver=False)
with Claims(sweep.store) as claims:
    @ray.remote
    def mapping_of_features(shared):
        address = shared.splits["train"].images.features.ctypes.data
        for line in Path("/proc/self/maps").read_text().splitlines():
            low, high = (int(edge, 16) for edge in line.split()[0].split("-"))
            if low <= address < high:
                return line

    data._BYTES_TO_READ_DIRECTLY = 0
    splits = data.read_splits(sweep.shards())
    data.dismiss_helpers()
    found["same"] = bool((splits["train"].images.features == sweep.train.images.features).all())
    shared = tune.share(TrainingData(splits, sweep.inputs))
    pending = sweep.pending()
    found["mapping"] = ray.get(mapping_of_features.remote(shared))

    gpus = Gpus()
    found["seated when it fails"] = bool(place(sweep.spec.settings, pending, gpus, Growth()).seating)
    gpus.faults.clear()
    gpus.try_nodes = lambda: None  # as if it had worked
    placement = place(sweep.spec.settings, pending, gpus, Growth())

    found["starts"] = []
    on_trial_start = tune._Relay.on_trial_start

    def note_node(relay, iteration, trials, trial, **info):
        actor = trial.temporary_state.ray_actor
        node = ray.get(actor.__ray_call__.remote(lambda _: ray.get_runtime_context().get_node_id()))
        found["starts"].append([relay.jobs[trial.trial_id][0].group, node == card])
        on_trial_start(relay, iteration, trials, trial, **info)

    tune._Relay.on_trial_start = note_node
    tune.run_trials(
        list(pending), store=sweep.store, data=shared, resources=placement.resources, scratch=scratch, claims=claims,
        listener=Progress(pending, total=4), seating=placement.seating, on_idle=placement.on_idle,
    )
ray.shutdown()
cluster.shutdown()
print(json.dumps(found | {"left": len(sweep.pending())}))
"""
GRID = """
seeds: 2
epochs: 1
train: {steps: 1}
configs:
  - {name: for_cpu, model: vgnsl, dim: 1}
  - {name: for_gpu, model: low_rank_pcfg, nonterminals: 4, preterminals: 4, rank: 4, symbol_size: 8}
"""


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a GPU that does not work")
def test_workers_share_the_data_and_cpu_jobs_leave_the_gpus_node_to_its_trials(data, text_model, tmp_path):
    (tmp_path / "grid.yaml").write_text(GRID)
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    script = [sys.executable, "-c", SCRIPT]
    settings = ["grid=grid.yaml", f"data={data}", f"text_model={text_model}"]
    printed = treesweep(*settings, command=script, cwd=tmp_path, env=environment)
    found = json.loads(printed.stdout.splitlines()[-1])
    assert (found["same"], "plasma" in found["mapping"], found["left"]) == (True, True, 0)
    assert found["encoded on the card"]
    assert printed.stderr.count("This machine's CPUs encode the sentences, since no GPU did: torch") == 1
    assert not found["seated when it fails"]
    assert printed.stderr.count("the GPU of this machine cannot be used") == 1
    # The CPU's trials come first in the grid, and yet neither gets the GPU's one CPU before its own trials.
    assert [group for group, has_card in found["starts"] if has_card][:2] == ["for_gpu", "for_gpu"]
    assert ["for_gpu", False] not in found["starts"]
    assert ["for_cpu", False] in found["starts"]
