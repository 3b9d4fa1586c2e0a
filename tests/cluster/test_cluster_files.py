"""The files that start a cluster."""

import json
import re
import shlex
import subprocess
import sys
import tomllib

import pytest
import yaml

from orchestrator.scheduling.placement import growth_of, places_on
from orchestrator.spec.load import load_spec
from orchestrator.spec.values import VARIABLES
from tests.cluster import aws
from tests.sandbox import has_namespaces, isolated
from tests.support import ROOT, treesweep

FILES = ROOT / "docs/clusters"
LAUNCHED = [ROOT / "cluster.yaml", FILES / "lab.yaml"]


def read(path):
    return yaml.safe_load(path.read_text())


def commands(config):
    return [command for key, commands in config.items() if key.endswith("_commands") for command in commands]


@pytest.mark.parametrize("path", LAUNCHED, ids=lambda path: path.name)
def test_it_passes_rays_own_check(path):
    from jsonschema import ValidationError
    from ray.autoscaler._private.util import prepare_config, validate_config

    validate_config(prepare_config(read(path)))
    with pytest.raises(ValidationError):
        validate_config(prepare_config(read(path) | {"idle_timeout": 1}))


@pytest.mark.parametrize("path", LAUNCHED, ids=lambda path: path.name)
def test_its_commands_are_shell_install_the_pinned_versions_and_listen_on_loopback(path):
    script = "\n".join(commands(read(path)))
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    assert re.search(r"--constraint \S*constraints.txt", script)
    assert "--dashboard-host=127.0.0.1" in script
    assert set(re.findall(r"host[= ](\S+)", script)) == {"127.0.0.1"}
    assert "RAY_USAGE_STATS_ENABLED=0" in script
    assert set(re.findall(r"TREESWEEP_\w+", script)) <= set(VARIABLES.values())


def test_every_image_has_the_projects_ray_and_python():
    ray = re.search(r"^ray==(\S+)$", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1]
    python = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"].removeprefix(">=")
    from ray.autoscaler.v2.instance_manager.config import AutoscalingConfig

    # As the head's autoscaler reads it.
    config = AutoscalingConfig(read(ROOT / "cluster.yaml"), skip_content_hash=True)
    images = [config.get_docker_config(kind)["image"] for kind in ("head", "cpu", "gpu")]
    base = re.search(r"^FROM (\S+)", (FILES / "Dockerfile").read_text(), re.MULTILINE)[1]
    image = f"rayproject/ray:{ray}-py{python.replace('.', '')}"
    assert [*images, base] == [f"{image}-{kind}" for kind in ("cpu", "cpu", "gpu", "gpu")]
    assert read(FILES / "kuberay.yaml")["spec"]["rayClusterSpec"]["rayVersion"] == ray
    assert f"python{python} -m venv" in (FILES / "lab.yaml").read_text()


def test_aws_rents_cpus_and_gpus_only_on_demand():
    config = read(ROOT / "cluster.yaml")
    assert [kind.get("min_workers", 0) for kind in config["available_node_types"].values()] == [0, 0, 0]
    growth = growth_of(config, alive=1)
    assert (growth.kinds, growth.rented, growth.unknown) == ((({"CPU": 4, "GPU": 1}, 5), ({"CPU": 16}, 4)), True, False)


@pytest.mark.cluster
@pytest.mark.skipif(not has_namespaces(), reason="needs unshare and ip")
def test_ray_up_launches_a_head_and_spot_workers_with_their_roles_and_opens_only_ssh():
    printed = treesweep("launch", command=[sys.executable, "-m", "tests.cluster.aws"], cwd=ROOT).stdout
    asked = json.loads(printed[printed.index('{\n "launches"') :])
    keys = ["InstanceType", "IamInstanceProfile.Name", "InstanceMarketOptions.MarketType"]
    assert [[request.get(key) for key in keys] for request in asked["launches"]] == [
        ["m6i.xlarge", "treesweep-head", None],
        ["g4dn.xlarge", "treesweep-worker", "spot"],
        ["m6a.4xlarge", "treesweep-worker", "spot"],
    ]
    for request in asked["launches"]:
        assert request["ImageId"].startswith("resolve:ssm:/aws/service/deeplearning/")  # all that the head may read
        assert (request["BlockDeviceMapping.1.Ebs.VolumeSize"], request["MaxCount"]) == ("200", "1")
    assert [rule.get("FromPort") for rule in asked["rules"] if rule["IpRanges"]] == [22]


@pytest.mark.cluster
@pytest.mark.parametrize("file", ["cluster.yaml", "Dockerfile"])
def test_the_set_up_installs_beside_the_images_packages_and_never_among_them(tmp_path, file):
    """`python -m tests.cluster.aws image` does this with the real packages. Here pip only says how it was called."""
    aws.new_home(tmp_path, "--without-pip")
    (site,) = tmp_path.glob("anaconda3/lib/*/site-packages")
    (site / "OpenSSL.py").touch()
    commands = aws.CONFIG["setup_commands"] if file == "cluster.yaml" else aws.docker_commands()
    for command in commands:
        if "sudo" in command:  # it would install a compiler on this machine
            continue
        aws.on_node(tmp_path, re.sub(r"(\S*pip) install (.*)", r"test -x \1 && echo \1 \2 > ~/installed", command))
    assert re.fullmatch(
        rf"{tmp_path}/venv/bin/pip .*constraints.txt .*\[cluster\]\n", (tmp_path / "installed").read_text()
    )
    found = "import importlib.util, sys; print(sys.prefix, importlib.util.find_spec('OpenSSL'))"
    assert aws.on_node(tmp_path, f'python -c "{found}"') == f"{tmp_path}/venv None\n"


@pytest.mark.skipif(not has_namespaces(), reason="needs unshare and ip")
def test_a_pod_counts_its_own_cpus_and_not_its_hosts():
    limit = "mount -t tmpfs none /sys/fs/cgroup && echo '100000 100000' > /sys/fs/cgroup/cpu.max"
    count = f"{sys.executable} -c 'from orchestrator.scheduling.machine import usable_cpus; print(usable_cpus())'"
    assert treesweep(command=isolated("sh", "-c", f"{limit} && {count}")).stdout == "1\n"


def test_the_kuberay_jobs_command_is_valid_and_fits_its_workers():
    spec = read(FILES / "kuberay.yaml")["spec"]
    settings = load_spec(shlex.split(spec["entrypoint"])[2:]).settings
    limits = spec["rayClusterSpec"]["workerGroupSpecs"][0]["template"]["spec"]["containers"][0]["resources"]["limits"]
    node = {"CPU": int(limits["cpu"]), "GPU": int(limits["nvidia.com/gpu"])}
    assert places_on(node, {"CPU": settings.cpus_per_trial, "GPU": settings.gpus_per_trial}) == 4


def test_the_slurm_script_is_shell():
    subprocess.run(["bash", "-n", FILES / "slurm.sh"], check=True)
