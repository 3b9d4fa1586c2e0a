"""Saved views of an experiment, so that a link opens on F1 and self-F1 and not on durations.

Their format is that of MLflow's interface, which does not document it. A browser test holds it.
"""

import json
import time
from typing import Any

from orchestrator.backends.mlflow_location import redacted

_METRICS = [f"metrics.`{name}`" for name in ("f1", "f1_std", "self_f1")]
_NESTED = {
    "selectedColumns": [*_METRICS, "params.`data`"],
    "columnWidths": {"attributes.`Run Name`": 330} | dict.fromkeys(_METRICS, 100),
    "runsHiddenMode": "SHOW_ALL",
}
# Sorting would mix the seeds in among their parents.
_BY_F1 = _NESTED | {"searchFilter": "tags.level = 'configuration'", "orderByKey": _METRICS[0], "orderByAsc": False}
_CHARTS: dict[str, Any] = {
    "compareRunSections": [{"uuid": "f1", "name": "F1 and self-F1", "display": True, "columns": 2, "cardHeight": 560}],
    "compareRunCharts": [
        {"uuid": name, "type": "BAR", "metricKey": name, "metricSectionId": "f1", "runsCountToCompare": 100}
        for name in ("f1", "self_f1")
    ],
}
VIEWS = {"table": _BY_F1, "charts": _BY_F1 | _CHARTS, "seeds": _NESTED}


def experiment_tags() -> dict[str, str]:
    now = int(time.time() * 1000)
    saved = {name: {"name": name, "createdAt": now, "state": json.dumps(view)} for name, view in VIEWS.items()}
    return {
        # Without this, the interface may open on its tracing view, where no runs show.
        "mlflow.experimentKind": "custom_model_development",
        **{f"mlflow.sharedViewState.treesweep-{name}": json.dumps(view) for name, view in saved.items()},
    }


def view_link(server: str, experiment_id: str, view: str = "table") -> str:
    query = f"workflowType=machine_learning&viewStateShareKey=treesweep-{view}"
    if view == "charts":
        query += "&compareRunsMode=CHART"
    return f"{redacted(server).rstrip('/')}/#/experiments/{experiment_id}/runs?{query}"
