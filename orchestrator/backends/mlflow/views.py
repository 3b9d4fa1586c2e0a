"""Saved views of an experiment, so that a link opens on F1 and self-F1 and not on durations.

Their format is that of MLflow's interface, which does not document it. A browser test holds it.
"""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from data_pipelines.errors import redacted
from orchestrator.backends.mlflow.names import legal_name

VIEWS = ("table", "charts", "seeds")
_VIEW_TAG = "mlflow.sharedViewState.treesweep-"
_NAME = "attributes.`Run Name`"


def _showing(columns: Sequence[str]) -> dict[str, Any]:
    """Put these columns straight after the runs' names, and leave room for a whole name."""
    return {
        "selectedColumns": [*(column for column in columns if column != "duration"), "params.`data`"],
        "columnOrder": [_NAME, *columns],
        "columnWidths": {_NAME: 400},
        "runsHiddenMode": "SHOW_ALL",
    }


def experiment_tags(comparable: Mapping[str, str], charted: Sequence[str], title: str) -> dict[str, str]:
    """Make the saved views. The table and charts show only the `comparable` runs, sorted by the first of `charted`."""
    deviation = [] if charted[0].endswith("self_f1") else [f"{charted[0]}_std"]
    columns = [f"metrics.`{legal_name(name)}`" for name in (charted[0], *deviation, *charted[1:])]
    charts = {
        "compareRunSections": [{"uuid": "f1", "name": title, "display": True, "columns": 2, "cardHeight": 560}],
        "compareRunCharts": [
            {"uuid": name, "type": "BAR", "metricKey": name, "metricSectionId": "f1", "runsCountToCompare": 100}
            for name in map(legal_name, charted)
        ],
    }
    # Sorting would put the seeds in among their parents.
    wanted = {"tags.level": "configuration", **comparable}
    ordered = _showing(columns) | {
        "searchFilter": " and ".join(f"{key} = '{value}'" for key, value in wanted.items()),
        "orderByKey": columns[0],
        "orderByAsc": False,
    }
    seeds = _showing(["params.`seed`", "metrics.`selected_epoch`", "duration", *columns])
    # The table has the charts too, since one button turns it into them.
    states = zip(VIEWS, (ordered | charts, ordered | charts, seeds), strict=True)
    now = int(time.time() * 1000)
    saved = {name: {"name": name, "createdAt": now, "state": json.dumps(state)} for name, state in states}
    return {
        # Without this, the interface may open on its tracing view, where no runs show.
        "mlflow.experimentKind": "custom_model_development",
        **{_VIEW_TAG + name: json.dumps(view) for name, view in saved.items()},
    }


def saved_views(tags: Mapping[str, str]) -> dict[str, Any]:
    """Return the state of each of our views among an experiment's tags."""
    views = {}
    for name in VIEWS:
        with suppress(KeyError, ValueError):  # a user may have deleted it
            saved = json.loads(tags[_VIEW_TAG + name])
            views[name] = json.loads(saved["state"])
    return views


def view_link(server: str, experiment_id: str, view: str = "table") -> str:
    query = f"workflowType=machine_learning&viewStateShareKey=treesweep-{view}"
    if view == "charts":
        query += "&compareRunsMode=CHART"
    return f"{redacted(server).rstrip('/')}/#/experiments/{experiment_id}/runs?{query}"
