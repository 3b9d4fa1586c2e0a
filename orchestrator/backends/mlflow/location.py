"""Where MLflow's runs are kept."""

import re
from urllib.parse import quote

from orchestrator.store.layout import Store


def database_uri(store: Store) -> str:
    return "sqlite:///" + re.sub(r"[%?#]", lambda match: quote(match[0]), str(store.mlflow_database))


def is_database(uri: str) -> bool:
    return bool(re.match(r"(sqlite|postgresql|mysql|mssql)[+:]", uri))


def redacted(text: str) -> str:
    """Remove the user name and password from every URI in the text."""
    return re.sub(r"(?i)(?<=[?&])(password|pwd|token)=[^&\s]*", r"\1=...", re.sub(r"(?<=://)[^/\s]*@", "", text))
