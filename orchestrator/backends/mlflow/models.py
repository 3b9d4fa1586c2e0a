"""Log selected parsers as MLflow models, so that logging them again adds nothing.

The model's own files are written here. MLflow's `log_model` needs the fluent API, and its `save_model` copies a uv
project that it finds in the working directory.
"""

import platform
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import yaml
from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, LoggedModelStatus
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from data_pipelines.errors import InputError
from data_pipelines.storage.files import digest
from orchestrator.backends.mlflow.runs import KEY_TAG, SUPERSEDED
from orchestrator.backends.mlflow.stale_models import retire_models
from orchestrator.console import warn
from orchestrator.parsers.exporting import FILES, ParserSpec, export
from orchestrator.results.rows import Result
from orchestrator.results.sweep import Sweep
from orchestrator.spec.stored_models import settings_to_store
from orchestrator.store.sweep_record import DataRecord, SelectedEpoch

_LOADER = "treesweep.pyfunc"
_ENVIRONMENTS = {"conda": "conda.yaml", "virtualenv": "python_env.yaml"}
_TEXT = Schema([ColSpec("string")])
_SIGNATURE = ModelSignature(_TEXT, _TEXT, ParamSchema([ParamSpec("tokenized", "boolean", False)]))


def _parser_specs(sweep: Sweep, result: Result) -> Iterator[ParserSpec]:
    """Describe the parser of the first seed that finished, for each category that has its own trials."""
    config = result.configuration.model
    corpus = sweep.corpus
    if "language" not in config.abilities or config.conflict(sweep.inputs.for_model(config)):
        return
    for group in dict.fromkeys(seed.trial.group for seed in result.finished):
        first = min((seed for seed in result.finished if seed.trial.group == group), key=lambda seed: seed.trial.seed)
        yield ParserSpec.of_checkpoint(
            sweep.store,
            SelectedEpoch(trial=first.trial.id, epoch=first.epoch),
            name=group,
            model=settings_to_store(result.configuration),
            data=DataRecord.of(corpus),
            encoder=first.trial.text.encoder.location if first.trial.text.encoder else None,
        )


@cache
def _requirements(family: str) -> list[str]:
    """Pin what a model needs, with an outside model's package if that is installed under its own name."""
    outside = [re.split(r"[.:]", family)[0]] if ":" in family else []
    pinned = []
    for package in ("mlflow", "treesweep", "torch", *outside):
        with suppress(metadata.PackageNotFoundError):
            # An index has no builds such as +cpu.
            pinned.append(f"{package}=={metadata.version(package).partition('+')[0]}")
    return pinned


def _describe(model: LoggedModel, family: str, folder: Path) -> None:
    python = platform.python_version()
    requirements = _requirements(family)
    environments = {
        "conda": {"channels": ["conda-forge"], "dependencies": [f"python={python}", "pip", {"pip": requirements}]},
        "virtualenv": {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]},
    }
    for manager, name in _ENVIRONMENTS.items():
        (folder / name).write_text(yaml.safe_dump(environments[manager]))
    (folder / "requirements.txt").write_text("".join(f"{line}\n" for line in requirements))
    description = Model(
        artifact_path=model.artifact_location,
        run_id=model.source_run_id,
        model_id=model.model_id,
        model_uuid=model.model_id,
        signature=_SIGNATURE,
        model_size_bytes=sum(path.stat().st_size for path in folder.iterdir()),
    )
    description.add_flavor("python_function", loader_module=_LOADER, python_version=python, env=_ENVIRONMENTS)
    description.save(folder / "MLmodel")


def _is_whole(client: MlflowClient, model: LoggedModel) -> bool:
    """Whether a model has all its files. An earlier try may have been cut short, or the artifacts deleted."""
    if model.status != LoggedModelStatus.READY:
        return False
    return {file.path for file in client.list_logged_model_artifacts(model.model_id)} >= {*FILES, "MLmodel"}


def _key(spec: ParserSpec) -> str:
    """A model with any other key is replaced. A parser that reads plain text has no more in its key than it needs."""
    text_size = [spec.inputs["text_size"]] if "text_size" in spec.inputs and not spec.data.objects else []
    is_plain = (spec.text["tokens"], spec.text["direction"], spec.text["encoder"]) == ("all", "right", None)
    text = [] if is_plain else [spec.text]
    return digest(spec.name, spec.model, spec.trial, spec.epoch, *text_size, *text)


def _complete(
    client: MlflowClient, run_id: str, sweep: Sweep, spec: ParserSpec, begun: LoggedModel | None
) -> LoggedModel | None:
    """Log a model, or finish one that was `begun`. Return None if its weights cannot be had."""
    weights = sweep.store.trial(spec.trial).parser_file(spec.epoch)
    if not weights.exists():  # pruned
        return None
    with tempfile.TemporaryDirectory(prefix="treesweep-model-") as scratch:
        try:
            export(spec, weights, sweep.corpus.vocabulary, Path(scratch))
        except InputError as error:
            warn(f"{spec.name} has no model in MLflow: {error}")
            return None
        run = client.get_run(run_id)
        model = begun or client.create_logged_model(
            run.info.experiment_id,
            re.sub(r"[/.]", "-", spec.name),  # MLflow allows neither in a name
            run_id,
            tags={KEY_TAG: _key(spec), "trial": spec.trial},
            params={"config": spec.name, "seed": str(spec.seed), "epoch": str(spec.epoch)},
            model_type="parser",
        )
        _describe(model, spec.family, Path(scratch))
        client.log_model_artifacts(model.model_id, scratch)
    if model.model_id not in [out.model_id for out in (run.outputs.model_outputs if run.outputs else ())]:
        client.log_outputs(run_id, [LoggedModelOutput(model.model_id, step=0)])
    # This goes last, so a model that was cut short is completed next time.
    return client.finalize_logged_model(model.model_id, LoggedModelStatus.READY)


def put_models(client: MlflowClient, experiment_id: str, run_id: str, sweep: Sweep, result: Result) -> dict[str, str]:
    """Make the result's parsers the run's models. Return their URIs, by CONFIG or CONFIG/CATEGORY."""
    found = client.search_logged_models([experiment_id], f"source_run_id = '{run_id}'")
    ours = {model.tags[KEY_TAG]: model for model in found if KEY_TAG in model.tags}
    uris = {}
    for spec in _parser_specs(sweep, result):
        model = ours.pop(_key(spec), None)
        if not model or not _is_whole(client, model):
            model = _complete(client, run_id, sweep, spec, model)
        if model:
            uris[spec.name] = model.model_uri
            if SUPERSEDED in model.tags:
                client.delete_logged_model_tag(model.model_id, SUPERSEDED)
    retire_models(client, ours.values())  # they are no longer selected
    return uris
