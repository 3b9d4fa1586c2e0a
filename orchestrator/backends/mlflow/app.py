"""MLflow's own server with one script added to its page. `treesweep ui` runs it, as an `mlflow.app` plug-in."""

from pathlib import Path
from typing import Any

from flask import request


def create_app() -> Any:
    # Importing these reads the settings that `mlflow server` gives only to its workers.
    from mlflow.server import app as pages
    from mlflow.server.fastapi_app import app

    script = Path(__file__).with_name("keep_view.js").read_text()
    page = Path(str(pages.static_folder), "index.html").read_text()

    @pages.before_request
    def with_script() -> str | None:
        return page.replace("</head>", f"<script>{script}</script></head>") if request.path == "/" else None

    return app
