import os
from unittest.mock import patch

import pytest

from orchestrator.backends.environment import scratch_home


@pytest.mark.parametrize("is_logged_in", [False, True])
def test_workers_keep_a_gcloud_login(tmp_path, is_logged_in):
    login = tmp_path / "home/.config/gcloud/application_default_credentials.json"
    login.parent.mkdir(parents=True)
    if is_logged_in:
        login.write_text("{}")
    with patch.dict(os.environ, {"HOME": str(tmp_path / "home")}, clear=True), scratch_home(tmp_path):
        assert os.environ.get("GOOGLE_APPLICATION_CREDENTIALS") == (str(login) if is_logged_in else None)
