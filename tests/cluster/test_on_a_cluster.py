"""Sweeps on real servers, and under real faults. Each is held to the results of an undisturbed local run."""

import json
import random
import re
import shlex
import shutil
import subprocess
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
from mlflow import MlflowClient

from orchestrator.backends.mlflow.location import database_uri
from orchestrator.store.layout import Store
from tests.cluster.campaign import CONFIGURATIONS, EPOCHS, SEEDS, SWEEP, VICTIMS, Cluster, results_in, write_captions
from tests.cluster.testbed import ENVIRONMENT, WEED, Service, family_of, wait_until
from tests.outside_support import SOURCE, importing_from
from tests.sandbox import has_namespaces, isolated
from tests.support import TREESWEEP, running, treesweep
from tests.sweep_support import train_here

pytestmark = pytest.mark.cluster

needs_namespaces = pytest.mark.skipif(not has_namespaces(), reason="needs unshare and ip")


def in_namespaces(script, **options):
    """With a disk layout of its own, and no network but loopback."""
    return subprocess.run(isolated("sh", "-c", script), capture_output=True, text=True, timeout=600, **options)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """Where it can be, this run is cut off from every network, and its connections are recorded."""
    folder = tmp_path_factory.mktemp("local")
    arguments = [*SWEEP, f"data={write_captions(folder)}"]
    if has_namespaces() and shutil.which("strace"):
        strace = "strace --follow-forks --seccomp-bpf --trace=connect,sendto,sendmsg,sendmmsg --output=calls"
        result = in_namespaces(f"{strace} {shlex.join([TREESWEEP, *arguments])}", cwd=folder)
        assert result.returncode == 0, result.stderr
    else:
        treesweep(*arguments, cwd=folder)
    return SimpleNamespace(folder=folder, arguments=arguments, results=results_in(folder / "runs/sweeps/table5"))


def test_a_local_run_needs_only_loopback_and_tries_nothing_else(local):
    if not (local.folder / "calls").exists():
        pytest.skip("needs unshare, ip and strace")
    calls = (local.folder / "calls").read_text(errors="replace")
    found = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls)
    addresses = {getattr(address, "ipv4_mapped", None) or address for address in map(ip_address, found)}
    assert addresses
    assert [address for address in addresses if not address.is_loopback] == []


@pytest.mark.skipif(not WEED, reason="needs SeaweedFS's `weed`")
def test_two_nodes_a_bucket_and_a_tracking_server_give_the_local_trees_though_each_is_killed(
    local, tmp_path, monkeypatch, cli
):
    for name, value in {**ENVIRONMENT, "XDG_CACHE_HOME": str(tmp_path / "cache")}.items():
        monkeypatch.setenv(name, value)
    rows = (*CONFIGURATIONS, "concrete")
    with Cluster(tmp_path, local.folder / "data", rows) as cluster, importing_from(cluster.home):
        # A model of the user's lies in the driver's folder, which the node cannot see. The node also joins late.
        (cluster.home / "mine.py").write_text(SOURCE)
        monkeypatch.chdir(cluster.home)
        mine = ["model=mine:ConcreteConfig", f"only={','.join(rows)}"]
        undisturbed = shutil.copytree(local.folder / "runs", tmp_path / "undisturbed")
        train_here(*local.arguments[1:], *mine, f"out={undisturbed}")
        cli(*local.arguments, *mine, f"out={undisturbed}")

        cluster.start()
        store = cluster.store("table5")
        with cluster.driver("table5", *mine) as driver:
            wait_until(lambda: "Waiting for a node with 1 CPU" in cluster.log() or driver.process.poll(), "the wait")
            assert "table5: running" in cli("status", store).out, cluster.log()
            cluster.node.start()
            victims = random.Random(1).sample(VICTIMS, len(VICTIMS))
            kills = [(victim, share / 10, 0.1) for share, victim in enumerate(victims, start=1)]
            assert cluster.suffer("table5", driver, kills) == victims
        cluster.check("table5", results_in(undisturbed / "sweeps/table5"))
        assert all(f"lost its {part}, and will go on" in cluster.earlier_logs for part in ("node", "worker"))

        assert "9 trials: 9 done" in cli("status", store).out
        assert "Removed" in cli("prune", store, "--yes").out
        captions = local.folder / "data/test_caps.txt"
        parsed = cli("parse", store / "sweeps/table5", CONFIGURATIONS[0], captions, "--tokenized").out
        assert parsed.encode() == local.results[f"trees/{CONFIGURATIONS[0]}/seed1.test.txt"]

        if has_namespaces():
            here = shutil.copytree(local.folder / "runs", cluster.home / "runs")
            arguments = [*local.arguments, "seeds=4", f"out={here}", f"address={cluster.head.address}"]
            refusal = treesweep(*arguments, expect=2).stderr
            assert f"the node 127.0.0.2 cannot see {here}. Put out= in a bucket" in refusal
            assert len(list((here / "trials").iterdir())) == len(CONFIGURATIONS) * SEEDS


def test_two_sweeps_share_the_trials_and_one_that_is_killed_leaves_no_process(local, tmp_path, cli):
    out = tmp_path / "runs"
    shutil.copytree(local.folder / "runs/word_vectors", out / "word_vectors")
    command = [TREESWEEP, *local.arguments, f"out={out}", "cpus=1"]
    stamps = {}

    def note_epochs():
        for path in out.glob("trials/*/epoch-*"):
            stamps.setdefault(path, set()).add(path.stat().st_mtime_ns)
        return len(stamps)

    with Service(tmp_path / "first", command) as first, Service(tmp_path / "second", command) as second:
        wait_until(lambda: note_epochs() > 2 * EPOCHS, "two trials")
        notices = [json.loads(path.read_text()) for path in out.glob("running/*.json")]
        busier = max(notices, key=lambda notice: len(notice["claims"]))["pid"]
        killed, survivor = (first, second) if first.process.pid == busier else (second, first)
        family = family_of(killed.process)
        killed.process.kill()
        wait_until(lambda: note_epochs() and survivor.process.poll() is not None, "the other sweep")
        assert survivor.process.returncode == 0, (survivor.folder / "log").read_text()
        assert len(family) > 3
        wait_until(lambda: not running(family), "the killed sweep's processes to end", seconds=10)

    assert results_in(out / "sweeps/table5") == local.results
    # Only the epoch that the kill cut short may have been written twice.
    assert sum(len(versions) - 1 for versions in stamps.values()) <= 1
    client = MlflowClient(database_uri(Store(out)))
    assert len(client.search_runs(["1"])) == len(CONFIGURATIONS) * (SEEDS + 1)


@needs_namespaces
def test_a_full_disk_stops_the_sweep_and_spoils_nothing(local, tmp_path):
    (tmp_path / "small").mkdir()
    kept = "store.json word_vectors data mlflow.db"
    sweep = shlex.join([TREESWEEP, *local.arguments, "out=small", "cpus=1"])
    script = f"mount -t tmpfs -o size=12m none small && (cd {local.folder}/runs && cp -r {kept} {tmp_path}/small)"
    full = in_namespaces(f"{script} && {sweep}; status=$?; cp -r small large; exit $status", cwd=tmp_path)
    assert full.returncode == 2, full.stderr
    assert re.search(r"error: \S+/small/\S+: the disk is full.* the same command resumes\n$", full.stderr), full.stderr
    assert "Traceback" not in full.stderr

    whole = Store(local.folder / "runs")
    large = Store(tmp_path / "large")
    stored = list(large.root.glob("trials/*/parser-*"))
    assert stored
    assert all(path.read_bytes() == (whole.root / path.relative_to(large.root)).read_bytes() for path in stored)
    assert [*large.root.rglob("*.partial"), *large.root.rglob("failure.txt")] == []
    for folder in (large.trial(path.name) for path in (large.root / "trials").iterdir()):
        folder.state()
        for epoch in range(1, folder.finished_epochs() + 1):
            assert folder.trees(epoch, "test") == whole.trial(folder.path.name).trees(epoch, "test")


def test_a_sweep_trains_again_the_weights_that_were_pruned_and_are_now_selected(local, tmp_path, cli):
    out = shutil.copytree(local.folder / "runs", tmp_path / "runs")
    cli("prune", "--yes")
    assert len(list(out.glob("trials/*/parser-*"))) == len(CONFIGURATIONS) * SEEDS
    # With one seed, the last of these epochs is taken.
    chosen = json.loads(local.results["selection.json"])[CONFIGURATIONS[0]]["1"]
    epoch = 2 if chosen == 1 else 1
    one = [f"only={CONFIGURATIONS[0]},1_ws_mean_hi", "seeds=1", "name=one", "cpus=1"]
    # A new configuration is trained first, so Ray Data reads twice.
    again = treesweep(*local.arguments, *one, f"epochs={epoch}", cwd=tmp_path)
    assert f"{CONFIGURATIONS[0]} seed 1 is trained again" in again.stderr
    trial = json.loads((out / "sweeps/one/sweep.json").read_text())["selected"][CONFIGURATIONS[0]]["1"]["trial"]
    restored, original = (Store(root).trial(trial) for root in (out, local.folder / "runs"))
    assert restored.parser_file(epoch).read_bytes() == original.parser_file(epoch).read_bytes()
    assert restored.finished_epochs() == EPOCHS
