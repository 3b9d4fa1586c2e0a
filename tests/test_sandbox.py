"""A test run can harm neither the machine nor its user's services."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sandbox import has_namespaces
from tests.support import ROOT

SURROUNDINGS = """
import json, psutil, socket, sys, tempfile
interfaces = [name for name, state in psutil.net_if_stats().items() if state.isup]
print(json.dumps({"processes": len(psutil.pids()), "interfaces": interfaces, "folder": tempfile.mkdtemp()}))
sys.exit(3)
"""


@pytest.mark.skipif(not has_namespaces(), reason="needs unshare and ip")
def test_a_command_sees_only_its_own_processes_and_loopback_and_leaves_no_files():
    command = [sys.executable, "-m", "tests.sandbox", sys.executable, "-c", SURROUNDINGS]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 3, result.stderr
    seen = json.loads(result.stdout)
    assert seen["processes"] == 2  # itself and the shell
    assert seen["interfaces"] == ["lo"]
    assert not Path(seen["folder"]).exists()


def test_the_users_cluster_store_server_and_keys_are_hidden():
    names = ["RAY_ADDRESS", "TREESWEEP_OUT", "TREESWEEP_TRACKING_URI", "AWS_PROFILE", "AWS_SECRET_ACCESS_KEY"]
    script = "import os, tests.environment; tests.environment.confine(); print('theirs' in os.environ.values())"
    environment = os.environ | dict.fromkeys(names, "theirs")
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=environment, text=True) == "False\n"
