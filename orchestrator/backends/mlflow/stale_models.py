"""Remove the logged models that are no longer selected, unless a user has registered or annotated them."""

from collections.abc import Iterable
from http import HTTPStatus

from mlflow import MlflowClient
from mlflow.entities import LoggedModel
from mlflow.exceptions import MlflowException

from orchestrator.backends.mlflow.connection import http_status
from orchestrator.backends.mlflow.runs import KEY_TAG, SUPERSEDED

_OUR_TAGS = {KEY_TAG, "trial", SUPERSEDED}
# MLflow's own list of a model's versions, which stays when they are deleted.
_VERSIONS_TAG = "mlflow.modelVersions"


def _is_registered(client: MlflowClient, model: LoggedModel) -> bool:
    try:
        if client.search_model_versions(f"source_path LIKE '%{model.model_id}%'", max_results=1):
            return True
        # A copy of a version has the other version as its source.
        versions = client.search_model_versions(f"run_id = '{model.source_run_id}'")
        locations = [client.get_model_version_download_uri(version.name, version.version) for version in versions]
    except MlflowException as error:
        if (http_status(error) or 0) >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise
        return True  # the registry will not say
    return any(model.model_id in location for location in locations)


def _is_the_users(client: MlflowClient, model: LoggedModel) -> bool:
    if KEY_TAG not in model.tags or model.tags.keys() - _OUR_TAGS - {_VERSIONS_TAG}:
        return True
    # A server with a login leaves other people's versions out of a search.
    if _VERSIONS_TAG in model.tags and client.tracking_uri.startswith(("http", "databricks")):
        return True
    return _is_registered(client, model)


def retire_models(client: MlflowClient, models: Iterable[LoggedModel]) -> list[LoggedModel]:
    """Delete the models that are ours alone. Return the others, of which ours are tagged as superseded."""
    kept = []
    for model in models:
        if not _is_the_users(client, model):
            client.delete_logged_model(model.model_id)
            continue
        kept.append(model)
        if KEY_TAG in model.tags and SUPERSEDED not in model.tags:
            client.set_logged_model_tags(model.model_id, {SUPERSEDED: "true"})
    return kept
