"""MLflow's own server, with a list of the sweeps and one script added to its page.

`treesweep ui` runs it as an `mlflow.app` plug-in, in the folder of the store's database.
"""

import os
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

from flask import jsonify, render_template_string, request
from flask.typing import ResponseReturnValue
from jinja2.utils import htmlsafe_json_dumps
from mlflow import MlflowClient

from orchestrator.backends.mlflow.location import database_uri
from orchestrator.backends.mlflow.views import VIEWS, saved_views, view_link
from orchestrator.store.layout import Store

_SCRIPT = Path(__file__).with_name("page.js")
_LIST = Path(__file__).with_name("sweeps.html.j2")


class _Pages:
    def __init__(self, store: Store, uri: str, mlflow_page: str) -> None:
        self._store = store
        self._mlflow_page = mlflow_page
        self._client = MlflowClient(uri)
        # With a database elsewhere, the store still holds the artifacts.
        self._watched = store.mlflow_database if uri == database_uri(store) else store.on_disk
        self._opened = self._watched.stat()

    def _fault(self) -> str | None:
        """Say what has happened if the store is no longer where this server found it."""
        with suppress(OSError):
            if os.path.samestat(self._watched.stat(), self._opened):
                return None
        with suppress(OSError):
            moved = Path.cwd()  # a process's working directory moves with the folder
            if moved != self._store.root:
                return f"The store has moved to {moved}. Stop `treesweep ui`, and run it again on that folder."
        return f"{self._watched} was removed or replaced. Stop `treesweep ui`, and run it again."

    def _experiments(self) -> list[Any]:
        """Return the experiments that sweeps have made, the newest first."""
        experiments = self._client.search_experiments(order_by=["creation_time DESC"])
        return [experiment for experiment in experiments if saved_views(experiment.tags)]

    def _links(self) -> dict[str, dict[str, str]]:
        return {
            experiment.name: {view: view_link("", experiment.experiment_id, view) for view in VIEWS}
            for experiment in self._experiments()
        }

    def _list(self, **shown: object) -> str:
        return render_template_string(_LIST.read_text(), folder=self._store.root, **shown)

    def _with_script(self) -> str:
        views = {experiment.experiment_id: saved_views(experiment.tags) for experiment in self._experiments()}
        script = f"const treesweepViews = {htmlsafe_json_dumps(views)};\n{_SCRIPT.read_text()}"
        return self._mlflow_page.replace("</head>", f"<script>{script}</script></head>")

    def answer(self) -> ResponseReturnValue | None:
        """Answer a request, or return None to leave it to MLflow."""
        fault = self._fault()
        if fault:
            is_page = request.path in ("/", "/sweeps")
            return self._list(fault=fault) if is_page else jsonify(message=fault), HTTPStatus.SERVICE_UNAVAILABLE
        if request.path == "/":
            return self._with_script()
        if request.path == "/sweeps":
            return self._list(sweeps=self._links())
        if request.path == "/sweeps.json":
            sweeps = self._links()
            return jsonify(links=[[name, view, sweeps[name][view]] for name in sweeps for view in VIEWS])
        return None


def create_app() -> Any:
    # Importing these reads the settings that `mlflow server` gives only to its workers.
    from mlflow.server import app as flask_app
    from mlflow.server.fastapi_app import app

    mlflow_page = Path(str(flask_app.static_folder), "index.html").read_text()
    pages = _Pages(Store(Path.cwd()), os.environ["MLFLOW_BACKEND_STORE_URI"], mlflow_page)
    flask_app.before_request(pages.answer)
    return app
