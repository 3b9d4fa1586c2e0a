"""Try cluster.yaml and the Dockerfile as far as they go without AWS or Docker.

    python -m tests.cluster.aws launch       # `ray up` against moto, as far as the launch requests; prints them
    python -m tests.cluster.aws image HOME   # rebuilds the Python of Ray's image, and runs both files' set-up in it
    python -m tests.cluster.aws sweep HOME   # then starts the head and a worker from there, and runs a sweep

`image` needs a package index. The others run in namespaces with loopback alone, where `ray stop` sees only their own.
"""

import io
import json
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl

import yaml

from tests.cluster.testbed import wait_until
from tests.sandbox import isolated
from tests.support import ROOT

CONFIG = yaml.safe_load((ROOT / "cluster.yaml").read_text())
# The packages of Ray's docker/base-deps/requirements.in, with versions from its python/requirements_compiled.txt.
IMAGE_PACKAGES = """
    flatbuffers==25.12.19 cython==0.29.37 numpy==2.1.3 psutil smart_open[s3,gcs,azure,http] six boto3==1.29.7
    botocore==1.32.7 pyopenssl==25.1.0 cryptography==44.0.3 google-api-python-client==2.111.0 google-auth==2.39.0
    google-api-core==2.30.3 google-cloud-storage==2.14.0 google-oauth adlfs==2026.4.0 grpcio==1.75.0 fastapi==0.133.0
    ray[default,data,tune,serve]==2.61.0
""".split()  # noqa: SIM905
_ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_DEFAULT_REGION": CONFIG["provider"]["region"],
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:4566",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
}


def on_node(home, command, **variables):
    """Run a command as `ray up` does in a node's container: in a new shell that has read ~/.bashrc."""
    print(f"$ {command}", file=sys.stderr, flush=True)
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    environment |= {"HOME": str(home), "PATH": f"{home}/anaconda3/bin:/usr/bin:/bin", **variables}
    shell = ["bash", "-c", f"source ~/.bashrc && ({command})"]
    return subprocess.run(shell, env=environment, cwd=home, check=True, stdout=subprocess.PIPE, text=True).stdout


def new_home(home, *options):
    """Make a home as the image has it: a Python of its own, and this checkout as `ray up` copies it."""
    subprocess.run([sys.executable, "-m", "venv", *options, home / "anaconda3"], check=True)
    (home / ".bashrc").write_text("export PATH=~/anaconda3/bin:$PATH\n")
    left_out = shutil.ignore_patterns(".*", "__pycache__", "runs", "site", "tests")
    shutil.copytree(ROOT, home / "treesweep", ignore=left_out)


def docker_commands():
    return re.findall(r"^RUN (.+)", (ROOT / "docs/clusters/Dockerfile").read_text(), re.MULTILINE)


def image(home):
    new_home(home)
    on_node(home, "pip install --quiet " + " ".join(f"'{package}'" for package in IMAGE_PACKAGES))
    untouched = (home / ".bashrc").read_text()
    for commands in ([f"cd ~/treesweep && {command}" for command in docker_commands()], CONFIG["setup_commands"]):
        shutil.rmtree(home / "venv", ignore_errors=True)
        (home / ".bashrc").write_text(untouched)
        for command in commands:
            on_node(home, command)
        print(on_node(home, "pip check && python -c 'import boto3, ray.dashboard.agent' && treesweep doctor"))
        on_node(home, "~/anaconda3/bin/python -c 'import boto3, OpenSSL.SSL'")


@contextmanager
def mock_account():
    """Serve EC2, IAM, SSM, STS and S3 with the roles of aws-account.yaml. Yield the launch requests, as they come."""
    import boto3
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server
    from werkzeug.wrappers import Request

    launches = []
    services = DomainDispatcherApplication(create_backend_app)

    def application(environment, respond):
        body = Request(environment).get_data()
        environment["wsgi.input"] = io.BytesIO(body)
        answer = services(environment, respond)
        if b"Action=RunInstances" in body:
            launches.append(dict(parse_qsl(body.decode())))
        return answer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 4566, application, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    iam = boto3.client("iam")
    resources = yaml.safe_load((ROOT / "docs/clusters/aws-account.yaml").read_text())
    for profile in (each["Properties"] for each in resources["Resources"].values() if "Profile" in each["Type"]):
        name = profile["InstanceProfileName"]
        role = resources["Resources"][profile["Roles"][0]["Ref"]]["Properties"]
        iam.create_role(RoleName=name, AssumeRolePolicyDocument=json.dumps(role["AssumeRolePolicyDocument"]))
        iam.create_instance_profile(InstanceProfileName=name)
        iam.add_role_to_instance_profile(InstanceProfileName=name, RoleName=name)
    yield launches


def ray_up(home, launches):
    """Run `ray up` until it has launched the head and waits for SSH. Return the config that it would give the head."""
    ray = Path(sys.executable).with_name("ray")
    log = home / "up.log"
    environment = os.environ | {"HOME": str(home), "TMPDIR": str(home)}
    with log.open("w") as output:
        up = subprocess.Popen(
            [ray, "up", "--yes", "cluster.yaml"], cwd=ROOT, env=environment, stdout=output, stderr=output
        )
    wait_until(lambda: launches or up.poll() is not None, "the head's launch")
    up.kill()
    assert launches, log.read_text()
    (cached,) = home.glob("ray-config-*")
    return json.loads(cached.read_text())["config"]


def launch():
    from ray.autoscaler._private.providers import _get_node_provider

    with tempfile.TemporaryDirectory() as home, mock_account() as launches:
        config = ray_up(Path(home), launches)
        provider = _get_node_provider(config["provider"], config["cluster_name"])
        for name, kind in config["available_node_types"].items():
            if name != config["head_node_type"]:  # as the head's autoscaler would
                provider.create_node(kind["node_config"], {"ray-user-node-type": name}, 1)
        groups = provider.ec2.meta.client.describe_security_groups(GroupIds=[launches[0]["SecurityGroupId.1"]])
        print(json.dumps({"launches": launches, "rules": groups["SecurityGroups"][0]["IpPermissions"]}, indent=1))


def sweep(home):
    import boto3

    with mock_account() as launches:
        laptop = Path(tempfile.mkdtemp())
        config = ray_up(laptop, launches)
        shutil.copytree(laptop / ".ray", home / ".ray", dirs_exist_ok=True)  # `ray up` sends its token to each node
        boto3.resource("s3").create_bucket(
            Bucket="treesweep-123456789012",
            CreateBucketConfiguration={"LocationConstraint": config["provider"]["region"]},
        )
        (home / "ray_bootstrap_config.yaml").write_text(json.dumps(config | {"file_mounts": {}}))
        for command in [*CONFIG["head_setup_commands"], *CONFIG["head_start_ray_commands"]]:
            on_node(home, f"({command}) >&2")
        # The mock's machines never start, so one worker is started by hand. It shares the head's processes.
        on_node(home, f"{CONFIG['worker_start_ray_commands'][-1]} --num-cpus=2 >&2", RAY_HEAD_IP="127.0.0.1")
        print(on_node(home, "python -m orchestrator.sweep grid=table5 only='*_hi' seeds=2 epochs=1 node_wait=0.5"))
        print("The autoscaler asked for:", *sorted({request["InstanceType"] for request in launches[1:]}))


if __name__ == "__main__":
    step, *folders = sys.argv[1:]
    if step != "image" and "TREESWEEP_ISOLATED" not in os.environ:
        command = isolated(sys.executable, "-m", "tests.cluster.aws", *sys.argv[1:])
        sys.exit(subprocess.run(command, env=os.environ | _ENVIRONMENT | {"TREESWEEP_ISOLATED": "1"}).returncode)
    {"launch": launch, "image": image, "sweep": sweep}[step](*(Path(folder).resolve() for folder in folders))
