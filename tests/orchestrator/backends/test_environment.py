import json
import os
import subprocess
import sys
from unittest.mock import patch

import pytest

from orchestrator.backends.environment import scratch_home
from tests.http_support import serving

READ = "import sys; from pyarrow.fs import FileSystem; FileSystem.from_uri(sys.argv[1])[0].get_file_info('lab')"


def test_no_login_is_named_where_there_is_none(tmp_path):
    with patch.dict(os.environ, {"HOME": str(tmp_path / "home")}, clear=True), scratch_home(tmp_path):
        assert "GOOGLE_APPLICATION_CREDENTIALS" not in os.environ


@pytest.mark.slow
def test_a_worker_reads_a_bucket_with_the_users_gcloud_login(tmp_path):
    logins = []

    def as_google(request, _):
        if request.path == "/token":
            return 200, {}, json.dumps({"access_token": "mine", "token_type": "Bearer", "expires_in": 3600}).encode()
        logins.append(request.headers["Authorization"])
        return 200, {}, b'{"name": "lab"}'

    login = tmp_path / "home/.config/gcloud/application_default_credentials.json"
    login.parent.mkdir(parents=True)
    with serving(as_google) as address:
        user = dict.fromkeys(("client_id", "client_secret", "refresh_token"), "test")
        login.write_text(json.dumps({"type": "authorized_user", "token_uri": f"http://{address}/token", **user}))
        # With no login, the client would ask a metadata server.
        environment = {"HOME": str(tmp_path / "home"), "GCE_METADATA_ROOT": address}
        with patch.dict(os.environ, environment, clear=True), scratch_home(tmp_path):
            uri = f"gs://lab?endpoint_override={address}&scheme=http&retry_limit_seconds=1"
            subprocess.run([sys.executable, "-c", READ, uri], check=True)
    assert logins == ["Bearer mine"]
