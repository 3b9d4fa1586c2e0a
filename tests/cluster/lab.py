"""Run docs/clusters/lab.yaml for real: `ray up` over SSH, a sweep across two hosts, and `ray down`.

    pip wheel --constraint constraints.txt --wheel-dir WHEELS '.[encoders]' hatchling editables
    sudo .venv/bin/python -m tests.cluster.lab WHEELS

It needs sshd, rsync, iproute2 and the system's python3.11 with venv. Everything runs in namespaces with no route out:
a site with a bridge and an S3 server, and two hosts that each have their own network, processes, home and /tmp. So
`ray stop` can see only their processes, and pip installs from WHEELS.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from data_pipelines.storage.files import files_in, read_json, write_atomically
from data_pipelines.storage.remote import locate
from tests.cluster.campaign import SWEEP, results_in, write_captions
from tests.cluster.testbed import ENVIRONMENT, ObjectServer, wait_until
from tests.support import ROOT, treesweep

SITE = "192.0.2.1"
HOSTS = {"head": "192.0.2.10", "worker": "192.0.2.11"}
ISOLATED = ["unshare", "--net", "--pid", "--mount", "--uts", "--fork", "--kill-child", "--mount-proc"]
_USERS = """\
root:*:0:0::{folder}/user:/bin/sh
sshd:*:4241:65534::/run/sshd:/usr/sbin/nologin
lab:*:4242:4242::/home/lab:/bin/bash
"""
_HOST = """
set -e
hostname {name}
mount --bind {folder}/hosts /etc/hosts
mount --bind {folder}/{name} /home; mount --bind {wheels} /home/wheels
mount -t tmpfs none /dev/shm; mount -t tmpfs none /run; mkdir -m 755 /run/sshd; mount --bind /home/tmp /tmp
touch /home/ready
until ip link show to-{name} > /dev/null 2>&1; do sleep 0.1; done
ip link set lo up; ip address add {address}/24 dev to-{name}; ip link set to-{name} up; ip route add default via {site}
env -i /usr/sbin/sshd -D -e -f /dev/null -h /home/host_key -o UsePAM=no -o PasswordAuthentication=no &
while :; do wait; sleep 1; done
"""


def sh(command, **options):
    print(f"$ {command}", flush=True)
    return subprocess.run(command, shell=True, check=True, **options)


def start_host(folder, wheels, name):
    root = folder / name
    home = root / "lab"
    files = {
        ".ssh/authorized_keys": (folder / "user/.ssh/treesweep.pub").read_text(),
        ".config/pip/pip.conf": "[global]\nno-index = true\nfind-links = /home/wheels\n",
        ".aws/credentials": "[default]\naws_access_key_id = test\naws_secret_access_key = test\n",
        ".bashrc": "export AWS_EC2_METADATA_DISABLED=true\n",
    }
    for path, text in files.items():
        write_atomically(home / path, text)
    sh(f"mkdir {root}/wheels; mkdir -m 1777 {root}/tmp; chown -R 4242:4242 {home}")
    sh(f"ssh-keygen -q -t ed25519 -N '' -f {root}/host_key")
    script = _HOST.format(name=name, folder=folder, wheels=wheels, address=HOSTS[name], site=SITE)
    host = subprocess.Popen([*ISOLATED, "sh", "-c", script], stderr=(folder / f"{name}.log").open("w"))
    wait_until((root / "ready").exists, name)
    sh(f"ip link add {name} type veth peer name to-{name} netns {host.pid}; ip link set {name} master site up")


def in_site(wheels):
    assert os.getpid() < 10, "`ray down` must see none of this machine's processes"
    folder = Path(tempfile.mkdtemp(prefix="lab-"))
    folder.chmod(0o755)
    (folder / "user/.ssh").mkdir(parents=True)
    (folder / "user/tmp").mkdir()
    sh(f"ip link set lo up; ip link add site type bridge; ip address add {SITE}/24 dev site; ip link set site up")
    sh(f"ssh-keygen -q -t ed25519 -N '' -f {folder}/user/.ssh/treesweep")
    (folder / "passwd").write_text(_USERS.format(folder=folder))
    sh(f"mount --bind {folder}/passwd /etc/passwd")  # where ssh finds the user's home
    (folder / "hosts").write_text("127.0.0.1 localhost\n" + "".join(f"{ip} {name}\n" for name, ip in HOSTS.items()))
    for name in HOSTS:
        start_host(folder, wheels, name)
    data = write_captions(folder)
    treesweep(*SWEEP, "seeds=6", f"data={data}", cwd=folder)
    os.environ.update({name: value for name, value in ENVIRONMENT.items() if name.startswith("AWS")})

    with ObjectServer(folder / "objects", SITE) as objects:
        objects.wait().create_bucket("lab")
        for path in data.iterdir():
            write_atomically(locate(objects.uri(f"lab/data/{path.name}")), path.read_bytes())
        # The store is the one line of the file that differs from this site.
        text = (ROOT / "docs/clusters/lab.yaml").read_text()
        file = folder / "lab.yaml"
        file.write_text(text.replace("/shared/runs", objects.uri("lab/runs")))
        sh(f"git clone -q {ROOT} {folder}/checkout")
        user = {"HOME": f"{folder}/user", "RAY_TMPDIR": f"{folder}/user/tmp", "RAY_USAGE_STATS_ENABLED": "0"}
        options = {"cwd": folder / "checkout", "env": os.environ | user, "stdin": subprocess.DEVNULL}
        ray = Path(sys.executable).with_name("ray")

        def on_head(*command):
            return sh(f"{ray} exec {file} {shlex.quote(shlex.join(command))}", **options)

        sh(f"{ray} up --yes --no-config-cache {file}", **options)
        joined = "import ray, time\nray.init()\nwhile len(ray.nodes()) < 2: time.sleep(5)"
        on_head("timeout", "1500", "python", "-c", joined)
        on_head("python", "-m", "orchestrator.sweep", *SWEEP[1:], "seeds=6", f"data={objects.uri('lab/data')}")
        on_head("treesweep", "status")
        on_head("ss", "--listening", "--tcp", "--numeric")
        store = locate(objects.uri("lab/runs"))
        assert results_in(store / "sweeps/table5") == results_in(folder / "runs/sweeps/table5")
        described = [name for name in files_in(store / "trials", recursive=True) if name.endswith("trial.json")]
        hosts = [read_json(store / "trials" / name)["provenance"]["host"] for name in described]
        assert set(hosts) == HOSTS.keys(), hosts
        sh(f"{ray} down --yes {file}", **options)
    print(f"The same trees and table as a local run. Trials by host: {json.dumps({n: hosts.count(n) for n in HOSTS})}")
    sh(f"rm -rf {folder}")


if __name__ == "__main__":
    if sys.argv[2:] == ["inside"]:
        in_site(Path(sys.argv[1]).resolve())
    else:
        sys.exit(
            subprocess.run([*ISOLATED, sys.executable, "-m", "tests.cluster.lab", sys.argv[1], "inside"]).returncode
        )
