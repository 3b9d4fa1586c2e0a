"""The table's trees, `parse`, an exported parser and MLflow's model agree, for every family and both protocols."""

import json
import shutil

import mlflow
import pytest
import yaml
from mlflow import MlflowClient

from models.registry import FAMILIES, config_class
from tests.support import set_line
from tests.sweep_support import reported, train_here

pytestmark = pytest.mark.slow

AWKWARD = ['Two dogs , 12 cats and a " quokka " sleep .', "( 3.5 zebras ) near a red ball !", "...", "dog"]
SMALL = {"symbol_size": 4, "nonterminals": 3, "preterminals": 4, "rank": 3, "word_size": 10, "lstm_size": 10}
SMALL |= {"latent_size": 2, "joint_size": 2, "image_side": 16, "encoder_width": 1, "vision_nonterminals": 2}
SMALL |= {"dim": 1, "shape": "edge", "hidden_size": 20, "embedding_size": 20, "max_words": 20, "classes": 4}
ON_OBJECTS = ["vlgrammar"]
NO_SENTENCES = [family for family in FAMILIES if "language" not in config_class(family)().abilities]
ON_CAPTIONS = [family for family in FAMILIES if family not in ON_OBJECTS + NO_SENTENCES]


def block(family, **more):
    settings = {key: value for key, value in SMALL.items() if key in config_class(family).model_fields}
    return {"name": family, "model": family, **settings, **more}


def sweep_of(blocks, tmp_path, *arguments):
    grid = {
        "seeds": 1,
        "epochs": 1,
        "train": {"batch_size": 400, "first_length": "null", "steps": 1},
        "configs": blocks,
    }
    (tmp_path / "all.yaml").write_text(yaml.safe_dump(grid))
    sweep = train_here("grid=all.yaml", *arguments)
    return sweep, reported(sweep)[1]


def mlflow_models(tmp_path):
    client = MlflowClient(f"sqlite:///{tmp_path}/runs/mlflow.db")
    return {model.name: model for model in client.search_logged_models(["1"])}


def assert_they_agree(cli, tmp_path, folder, name, lines):
    """The first lines are the test sentences."""
    (tmp_path / "lines.txt").write_text("\n".join(lines) + "\n")
    trees = cli("parse", folder, name, "lines.txt", "--tokenized").out.splitlines()
    scored = (folder / f"trees/{name}/seed1.test.txt").read_text().splitlines()
    assert trees[: len(scored)] == scored, name
    cli("export", folder, name, f"{name}-exported")
    assert cli("parse", f"{name}-exported", "lines.txt", "--tokenized").out.splitlines() == trees, name
    served = mlflow.pyfunc.load_model(mlflow_models(tmp_path)[name].artifact_location)
    assert served.predict(lines, params={"tokenized": True}) == trees, name


@pytest.mark.parametrize("protocol", ["null", "field"])
def test_on_captions(protocol, cli, data, text_model, tmp_path):
    (data / "test_trees.txt").unlink()
    for number, line in enumerate(AWKWARD, start=1):
        set_line(data / "test_caps.txt", number, line)
    blocks = [*map(block, ON_CAPTIONS), block("pcfg", name="backwards", direction="left")]
    blocks.append(block("pcfg_ensemble", name="segments", tokens="segments", direction="left"))
    sweep, folder = sweep_of(blocks, tmp_path, f"data={data}", f"protocol={protocol}", f"text_model={text_model}")
    cli("sync")
    for name in sweep.plan:
        assert_they_agree(cli, tmp_path, folder, name, list(sweep.corpus.captions["test"]))


@pytest.mark.parametrize("protocol", ["null", "field"])
def test_on_objects(protocol, cli, partit, text_model, tmp_path):
    for category in ("0.chair", "1.table", "2.bed"):
        shutil.rmtree(partit / category)
    blocks = list(map(block, ON_OBJECTS + NO_SENTENCES))
    sweep, folder = sweep_of(blocks, tmp_path, f"data={partit}", f"protocol={protocol}", f"text_model={text_model}")
    cli("sync")
    for name in ON_OBJECTS:
        assert_they_agree(cli, tmp_path, folder, name, [*sweep.corpus.captions["test"], *AWKWARD])
    assert list(mlflow_models(tmp_path)) == ON_OBJECTS
    for name in NO_SENTENCES:
        assert "does not parse sentences" in cli("parse", folder, name, "lines.txt", expect=2).err


def test_sync_replaces_a_model_that_was_logged_without_its_way_of_reading(cli, data, tmp_path, monkeypatch):
    from data_pipelines.storage.files import digest

    sweep_of([block("low_rank_pcfg")], tmp_path, f"data={data}", "protocol=field")
    with monkeypatch.context() as earlier:
        earlier.setattr(
            "orchestrator.backends.mlflow.models._key",
            lambda spec: digest(spec.name, spec.model, spec.trial, spec.epoch),
        )
        cli("sync")
    (wrong,) = mlflow_models(tmp_path).values()
    cli("sync")
    (right,) = mlflow_models(tmp_path).values()
    assert right.model_id != wrong.model_id
    spec = mlflow.artifacts.load_text(f"{right.artifact_location}/parser.json")
    assert json.loads(spec)["text"]["tokens"] == "words"
