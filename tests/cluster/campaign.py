"""Kill parts of a cluster at seeded random moments, and hold every sweep's results equal to an undisturbed one's.

    python -m tests.cluster.campaign [--kills 50] [--seed 1]

The cluster has the shape of cluster.yaml's: a head with no CPUs, a worker node that does not share its disk, a bucket
for the data and the store, and an MLflow server. Every kill is SIGKILL.
"""

import argparse
import os
import random
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

import orchestrator.backends  # noqa: F401  (its settings must precede any import of MLflow)
from data_pipelines.storage.files import files_in, read_bytes, write_atomically
from data_pipelines.storage.remote import locate
from tests.cluster.testbed import ENVIRONMENT, ObjectServer, RayNode, Service, TrackingServer, wait_until
from tests.support import TREESWEEP, treesweep, write_data

VICTIMS = ("worker", "node", "driver", "mlflow", "objects")
CONFIGURATIONS = ("original_hi", "1_mhi_max_hi_fasttext_noimgnorm")
SEEDS = 3
EPOCHS = 12
SWEEP = ("sweep", "grid=table5", f"only={','.join(CONFIGURATIONS)}", f"seeds={SEEDS}", f"epochs={EPOCHS}")
_KILLS_IN_A_SWEEP = 10


def write_captions(folder):
    return write_data(folder / "data", train=640)


def results_in(folder):
    names = [name for name in files_in(folder, recursive=True) if name.startswith("trees/")]
    return {name: read_bytes(folder / name, limit=1 << 20) for name in [*names, "results.csv", "selection.json"]}


def draw_kills(chance, victims):
    """Each falls when a share of the epochs is stored, and then after a delay: some in start-up, some at the end."""
    shares = sorted(min(1, max(0, chance.uniform(-0.1, 1.1))) for _ in victims)
    return [
        (victim, share, chance.uniform(0, 8 if share in (0, 1) else 0.3))
        for victim, share in zip(victims, shares, strict=True)
    ]


class Cluster(ExitStack):
    def __init__(self, folder, data, configurations=CONFIGURATIONS):
        super().__init__()
        self._configurations = configurations
        self.folder = folder
        self._data = data
        self.earlier_logs = ""
        self.home = folder / "driver"
        self.home.mkdir()

    def start(self):
        self.objects = self.enter_context(ObjectServer(self.folder / "objects"))
        self.mlflow = self.enter_context(TrackingServer(self.folder / "mlflow"))
        self.head = self.enter_context(RayNode(self.folder / "head", 0))
        self.node = RayNode(self.folder / "node", 2, head=self.head, blind_to=self.home)
        self.callback(self.node.kill)
        self.objects.wait().create_bucket("lab")
        for path in self._data.iterdir():
            write_atomically(locate(self.objects.uri(f"lab/data/{path.name}")), path.read_bytes())
        self.mlflow.wait()
        return self

    def store(self, name):
        return locate(self.objects.uri(f"lab/stores/{name}"))

    def driver(self, name, *more):
        places = [f"data={self.objects.uri('lab/data')}", f"out={self.store(name)}", f"name={name}"]
        services = [f"address={self.head.address}", f"tracking_uri={self.mlflow.url}", "gpus_per_trial=0"]
        (self.home / "log").write_text("")
        return Service(self.home, [TREESWEEP, *SWEEP, *places, *services, *more])

    def log(self):
        return (self.home / "log").read_text()

    def _share_stored(self, name):
        names = files_in(self.store(name) / "trials", recursive=True)
        stored = sum("/epoch-" in path and "epoch-0000" not in path for path in names)
        return stored / (len(self._configurations) * SEEDS * EPOCHS)

    def _kill(self, victim, driver):
        """False if there was nothing left to disturb."""
        if victim == "worker":
            found = wait_until(lambda: driver.process.poll() is not None or self.node.workers(), "a worker")
            with suppress(psutil.NoSuchProcess):
                return found is not True and found[0].kill() is None
            return False
        if driver.process.poll() is not None:
            return False
        if victim == "driver":
            driver.process.kill()  # itself alone: what it started must end without help
        service = driver if victim == "driver" else getattr(self, victim)
        service.kill()
        service.start()
        if victim == "objects":  # a command that starts without its bucket refuses, rightly
            service.wait()
        return True

    def suffer(self, name, driver, kills):
        """Returns the victims that were hit."""
        hit = []
        for victim, share, delay in kills:
            if victim == "objects":
                wait_until(lambda: driver.process.poll() is not None or "Data:" in self.log(), "the start")
            wait_until(
                lambda share=share: (
                    driver.process.poll() is not None or time.sleep(0.2) or self._share_stored(name) >= share
                ),
                f"{share:.0%} of the epochs",
                seconds=600,
            )
            time.sleep(delay)
            if victim == "driver" and driver.process.poll() is None:
                self.earlier_logs += self.log()
                (self.home / "log").write_text("")
            hit += [victim] if self._kill(victim, driver) else []
        assert driver.process.wait(900) == 0, self.log()
        return hit

    def check(self, name, expected):
        from mlflow import MlflowClient
        from mlflow.entities import ViewType

        assert "Traceback" not in self.earlier_logs + self.log(), self.earlier_logs + self.log()
        assert len(expected) == 2 * len(self._configurations) * SEEDS + 2
        assert results_in(self.store(name) / "sweeps" / name) == expected
        self.mlflow.wait()
        if "treesweep sync" in self.log():
            treesweep("sync", self.store(name), "--tracking-uri", self.mlflow.url, env=self.environment())
        client = MlflowClient(self.mlflow.url)
        runs = client.search_runs([client.get_experiment_by_name(name).experiment_id], run_view_type=ViewType.ALL)
        seeds = [f"{row} seed {seed + 1}" for row in self._configurations for seed in range(SEEDS)]
        assert sorted(run.info.run_name for run in runs) == sorted([*self._configurations, *seeds])
        for run in runs:
            assert (run.info.status, "f1" in run.data.metrics) == ("FINISHED", True)
            steps = sorted(point.step for point in client.get_metric_history(run.info.run_id, "loss"))
            assert steps == (list(range(1, EPOCHS + 1)) if run.info.run_name in seeds else [])

    def environment(self):
        return os.environ | ENVIRONMENT | {"XDG_CACHE_HOME": str(self.home / "cache")}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    os.environ.update(ENVIRONMENT)
    chance = random.Random(arguments.seed)
    folder = Path(tempfile.mkdtemp(prefix="campaign-"))
    hit = Counter()
    print(f"The logs are in {folder}.", flush=True)
    data = write_captions(folder)
    treesweep(*SWEEP, f"data={data}", cwd=folder)
    expected = results_in(folder / "runs/sweeps/table5")
    with Cluster(folder, data) as cluster:
        cluster.start().node.start()
        while hit.total() < arguments.kills:
            name = f"sweep-{hit.total()}-{chance.randrange(1000)}"
            victims = [*VICTIMS] * (_KILLS_IN_A_SWEEP // len(VICTIMS))
            chance.shuffle(victims)
            began = time.monotonic()
            with cluster.driver(name) as driver:
                suffered = cluster.suffer(name, driver, draw_kills(chance, victims))
            cluster.check(name, expected)
            hit.update(suffered)
            print(
                f"{name}: the same results after {time.monotonic() - began:.0f} s and: {', '.join(suffered)}",
                flush=True,
            )
    print(f"{hit.total()} kills: {', '.join(f'{victim} {hit[victim]}' for victim in VICTIMS)}.")


if __name__ == "__main__":
    main()
