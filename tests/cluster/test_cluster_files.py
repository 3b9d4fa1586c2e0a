"""The files that start a cluster."""

import re
import shlex
import subprocess
import tomllib

import pytest
import yaml

from orchestrator.scheduling.placement import growth_of, places_on, request
from orchestrator.spec.load import load_spec
from orchestrator.spec.settings import SweepSettings
from orchestrator.spec.values import VARIABLES
from tests.support import ROOT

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
    head, worker = (config.get_docker_config(kind)["image"] for kind in ("head", "gpu"))
    base = re.search(r"^FROM (\S+)", (FILES / "Dockerfile").read_text(), re.MULTILINE)[1]
    image = f"rayproject/ray:{ray}-py{python.replace('.', '')}"
    assert [head, worker, base] == [f"{image}-cpu", f"{image}-gpu", f"{image}-gpu"]
    assert read(FILES / "kuberay.yaml")["spec"]["rayClusterSpec"]["rayVersion"] == ray
    assert f"python{python} -m venv" in (FILES / "lab.yaml").read_text()


def test_aws_rents_spot_gpus_only_on_demand_and_opens_no_port():
    config, account = read(ROOT / "cluster.yaml"), read(FILES / "aws-account.yaml")["Resources"]
    head, gpu = config["available_node_types"].values()
    assert (gpu["min_workers"], gpu["node_config"]["InstanceMarketOptions"]) == (0, {"MarketType": "spot"})
    assert "InstanceMarketOptions" not in head["node_config"]
    assert not re.search("security_?group", yaml.dump(config), re.IGNORECASE)
    profiles = [resource["Properties"].get("InstanceProfileName") for resource in account.values()]
    assert [node["node_config"]["IamInstanceProfile"]["Name"] for node in (head, gpu)] == list(filter(None, profiles))

    growth = growth_of(config, alive=1)
    wanted = request(SweepSettings(name="x"), [head["resources"]], growth, whole_gpu=False)
    assert (wanted, growth.rented, growth.unknown) == ({"CPU": 1, "GPU": 0.25}, True, False)
    assert [places_on(node, wanted) * count for node, count in growth.kinds] == [20]


def test_the_kuberay_jobs_command_is_valid_and_fits_its_workers():
    spec = read(FILES / "kuberay.yaml")["spec"]
    settings = load_spec(shlex.split(spec["entrypoint"])[2:]).settings
    limits = spec["rayClusterSpec"]["workerGroupSpecs"][0]["template"]["spec"]["containers"][0]["resources"]["limits"]
    node = {"CPU": int(limits["cpu"]), "GPU": int(limits["nvidia.com/gpu"])}
    assert places_on(node, {"CPU": settings.cpus_per_trial, "GPU": settings.gpus_per_trial}) == 4


def test_the_slurm_script_is_shell():
    subprocess.run(["bash", "-n", FILES / "slurm.sh"], check=True)
