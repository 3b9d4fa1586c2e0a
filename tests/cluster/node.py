"""One Ray node on loopback, until its standard input closes: `python -m tests.cluster.node CPUS [HEAD_ADDRESS]`."""

import sys
import tempfile
from pathlib import Path

from orchestrator.backends.environment import confine_ray_to_loopback, scratch_home
from orchestrator.backends.ray.cluster import connect
from orchestrator.spec.settings import SweepSettings


def head(cpus):
    with connect(SweepSettings.model_construct(name="head", cpus=cpus)):
        import ray

        print(ray.get_runtime_context().gcs_address, flush=True)
        sys.stdin.read()


def worker(cpus, address):
    # `ray start --address` refuses to stay on loopback.
    confine_ray_to_loopback()
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    ports = {"min_worker_port": 0, "max_worker_port": 0, "dashboard_agent_listen_port": 0}
    with tempfile.TemporaryDirectory() as scratch, scratch_home(Path(scratch)):
        Node(RayParams(gcs_address=address, node_ip_address="127.0.0.2", num_cpus=cpus, **ports), head=False)
        print("joined", flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    (worker if sys.argv[2:] else head)(int(sys.argv[1]), *sys.argv[2:])
