"""Waiting for a node, and shutting Ray down."""

import gc
import sys
from types import SimpleNamespace

import pytest

from data_pipelines.errors import InputError
from orchestrator.backends.ray import nodes
from orchestrator.backends.ray.cluster import _shut_down
from orchestrator.backends.ray.nodes import NodeWait

CPUS = {"CPU": 8}
GPU = {"CPU": 4, "GPU": 1}


def test_a_wait_for_a_node_is_heard_and_ends_but_a_busy_cluster_is_waited_for(monkeypatch, capsys):
    world = SimpleNamespace(now=0, nodes=[CPUS, GPU])
    monkeypatch.setattr(nodes, "time", SimpleNamespace(monotonic=lambda: world.now))
    monkeypatch.setattr(nodes, "live_resources", lambda: world.nodes)
    wait = NodeWait({"CPU": 1, "GPU": 1}, minutes=2)
    for world.now in range(300):
        wait(world.now)
    assert capsys.readouterr().err.count("Waiting for a free worker") == 4
    world.nodes = [CPUS]
    with pytest.raises(InputError, match="no node with 1 CPU and 1 GPU came in 2 minutes"):
        for world.now in range(300, 600):
            wait(world.now)
    assert world.now == 420
    assert "Waiting for a node" in capsys.readouterr().err


def test_nothing_is_collected_while_ray_shuts_down(monkeypatch):
    """The report is written meanwhile, and its thread would free one of Ray's references, which ends the process."""
    collecting = []
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(shutdown=lambda: collecting.append(gc.isenabled())))
    _shut_down()
    assert (collecting, gc.isenabled()) == ([False], True)
