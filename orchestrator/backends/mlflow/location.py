"""Where MLflow's runs are kept."""

import re
from urllib.parse import quote

from orchestrator.store.layout import Store


def database_uri(store: Store) -> str:
    return "sqlite:///" + re.sub(r"[%?#]", lambda match: quote(match[0]), str(store.mlflow_database))


def redacted(text: str) -> str:
    """Without the user name and password of any URI in it."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
