"""Selected parsers beyond one checkpoint of a store: in an ensemble, and as MLflow models."""

import json
import shutil
import sys

import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from data_pipelines.formats.bracketed import read_trees
from data_pipelines.sentences import Vocabulary
from data_pipelines.trees import brackets_of, format_trees
from models.structs.consensus import consensus
from orchestrator.backends.mlflow.connection import create_database
from orchestrator.backends.mlflow.location import database_uri
from orchestrator.store.layout import Store
from orchestrator.store.sweep_record import read_record, write_record
from tests.support import ROOT, treesweep

pytestmark = pytest.mark.slow


@pytest.fixture
def store(tmp_path):
    return Store(shutil.copytree(ROOT / "tests/stores/format-1", tmp_path / "runs"))


@pytest.fixture
def folder(store):
    return store.sweep("tiny")


@pytest.fixture
def captions(folder, tmp_path):
    lines = [" ".join(tree.words) for tree in read_trees(folder / "trees/first/seed1.test.txt")]
    (tmp_path / "captions").write_text("\n".join(lines))
    return lines


@pytest.fixture
def parse(cli, folder, captions):
    return lambda *given, **options: cli("parse", folder, given[0], "captions", "--tokenized", *given[1:], **options)


@pytest.fixture
def votes(folder, captions):
    """Of the trees that the sweep wrote, given a weight for each seed of each configuration."""

    def of(weights):
        files = [folder / f"trees/{name}/seed{seed}.test.txt" for name in weights for seed in (1, 2)]
        shares = [weight for weight in weights.values() for _ in (1, 2)]
        parses = [brackets_of(read_trees(file)) for file in files]
        sentences = Vocabulary.of(captions).encode(captions)
        return format_trees(captions, consensus(parses, sentences, shares, ties="earlier"))

    return of


def change_record(folder, **changes):
    write_record(folder, read_record(folder).model_copy(update=changes))


def weights_of(store, name):
    checkpoint = read_record(store.sweep("tiny")).selected[name][1]
    return store.trial(checkpoint.trial).parser_file(checkpoint.epoch)


def test_in_an_ensemble_each_family_has_the_same_say(parse, votes):
    assert parse("random", "--ensemble").out.splitlines() == votes({"random": 1})
    by_family = {"1_ws_mean_hi": 1 / 2, "first": 1 / 4, "second": 1 / 4, "random": 1 / 2}
    assert votes(by_family) != votes(dict.fromkeys(by_family, 1))
    for names in ("*", "random, first,*d,1_WS*"):
        printed = parse(names, "--ensemble")
        assert printed.out.splitlines() == votes(by_family)
        assert "the votes of 8 checkpoints" in printed.err


def test_the_consensus_row_is_an_ensemble_with_or_without_the_flag(parse, votes, folder):
    assert "has no consensus row" in parse("consensus", expect=2).err
    selected = read_record(folder).selected
    change_record(folder, consensus=["1_ws_mean_hi", "first", "random"], selected=selected | {"first": {}})
    expected = votes({"1_ws_mean_hi": 1, "random": 1})
    assert parse("consensus").out.splitlines() == parse("consensus", "--ensemble").out.splitlines() == expected
    assert "leave out --seed" in parse("consensus", "--seed", 1, expect=2).err
    assert "is not a grammar" in parse("consensus", "--labelled", expect=2).err
    assert "first: none of its trials finished" in parse("first,random", "--ensemble", expect=2).err
    assert "none of these has a finished seed" in parse("f*", "--ensemble", expect=2).err
    change_record(folder, consensus=["random", "theirs"])
    assert "theirs votes in the consensus row, but only its trees" in parse("consensus", expect=2).err


def test_the_consensus_of_a_category_takes_its_trials_and_those_of_all_categories(parse, votes, folder):
    selected = read_record(folder).selected
    groups = {"first/bag": selected["first"], "first/bed": selected["second"], "random": selected["random"]}
    change_record(folder, consensus=["first", "random"], selected=groups)
    assert parse("consensus/bag").out.splitlines() == votes({"first": 1, "random": 1})
    assert parse("consensus/bed").out.splitlines() == votes({"second": 1, "random": 1}) != votes({"random": 1})
    assert "Choose from: consensus/bag, consensus/bed" in parse("consensus", expect=2).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("first --ensemble --seed 1", "leave out --seed"),
        ("first --ensemble --labelled", "--labelled cannot go with --ensemble"),
        ("first,secnod --ensemble", "Did you mean 'second'"),
        ("first,second", "only as an ensemble"),
    ],
)
def test_faults_of_an_ensemble(parse, arguments, message):
    assert message in parse(*arguments.split(), expect=2).err


def test_a_parser_that_cannot_be_loaded_says_why(store, parse):
    weights_of(store, "random").unlink()
    for arguments in (["random"], ["*", "--ensemble"]):
        assert "parser-0001.safetensors" in parse(*arguments, expect=2).err
    shutil.copy(weights_of(store, "1_ws_mean_hi"), weights_of(store, "first"))
    assert "these weights do not fit first" in parse("first", expect=2).err


@pytest.fixture(scope="module")
def empty_database(tmp_path_factory):
    """MLflow takes seconds to make one."""
    store = Store(tmp_path_factory.mktemp("mlflow"))
    MlflowClient(database_uri(store)).search_experiments()
    return store.mlflow_database


@pytest.fixture
def client(store, empty_database):
    shutil.copy(empty_database, store.mlflow_database)
    return MlflowClient(database_uri(store))


def models_of(client):
    models = client.search_logged_models(["1"])
    assert len(models) == len({model.name for model in models})
    return {model.name: model for model in models}


def ids_of(client):
    return {name: model.model_id for name, model in models_of(client).items()}


LOADING = """
import json, sys
import mlflow
mlflow.set_tracking_uri(sys.argv[1])
models = [mlflow.pyfunc.load_model(uri) for uri in sys.argv[2:]]
lines = open("captions").read().splitlines()
print(json.dumps([model.predict(lines, params={"tokenized": True}) for model in models]))
print(json.dumps([models[0].predict(["cats."]), models[0].predict(["cats."], params={"tokenized": True})]))
"""


def test_a_logged_parser_parses_in_a_fresh_process_without_the_store(store, folder, captions, client, cli, tmp_path):
    printed = cli("sync").out
    models = models_of(client)
    assert sorted(models) == ["1_ws_mean_hi", "first", "random", "second"]
    for name, model in models.items():
        run = client.get_run(model.source_run_id)
        assert (run.info.run_name, [output.model_id for output in run.outputs.model_outputs]) == (
            name,
            [model.model_id],
        )
        assert f"{name}: {model.model_uri}\n" in printed
    expected = [(folder / f"trees/{name}/seed1.test.txt").read_text().splitlines() for name in models]
    for path in (store.trials, store.sweeps, store.root / "data"):
        shutil.rmtree(path)
    uris = [model.model_uri for model in models.values()]
    result = treesweep(database_uri(store), *uris, command=[sys.executable, "-c", LOADING], cwd=tmp_path)
    assert list(map(json.loads, result.stdout.splitlines())) == [expected, [["( cats . )"], ["cats."]]]
    suffixes = {path.suffix for path in store.root.glob("mlflow-artifacts/models/*/artifacts/*")}
    assert suffixes == {"", ".json", ".safetensors", ".txt", ".yaml"}


def test_a_model_is_logged_once_until_the_selection_changes(store, client, cli):
    cli("sync")
    before = ids_of(client)
    stamps = {path: path.stat().st_mtime_ns for path in store.root.glob("mlflow-artifacts/models/*/*/*")}
    weights_of(store, "second").unlink()
    cli("sync")
    assert ids_of(client) == before
    assert {path: path.stat().st_mtime_ns for path in stamps} == stamps

    # With one seed, the last epoch is taken.
    selected = read_record(store.sweep("tiny")).selected
    second_seed = selected["1_ws_mean_hi"].pop(2)
    change_record(store.sweep("tiny"), selected=selected)
    (store.trial(second_seed.trial).path / "epoch-0002.safetensors").unlink()
    lost = store.root / "mlflow-artifacts/models" / before["first"]
    shutil.rmtree(lost)
    cli("sync")
    assert [name for name, model_id in ids_of(client).items() if model_id != before[name]] == ["1_ws_mean_hi"]
    assert models_of(client)["1_ws_mean_hi"].params == {"config": "1_ws_mean_hi", "seed": "1", "epoch": "2"}
    assert (lost / "artifacts/weights.safetensors").read_bytes() == weights_of(store, "first").read_bytes()


@pytest.mark.parametrize("shared_database", [False, True])
def test_a_renamed_store_keeps_its_models_and_nothing_is_written_where_it_was(store, cli, tmp_path, shared_database):
    moved = Store(tmp_path / "re named")
    uri = f"sqlite:///{tmp_path}/shared.db" if shared_database else database_uri(moved)
    if shared_database:
        create_database(store)
        store.mlflow_database.rename(tmp_path / "shared.db")
    given = ["--tracking-uri", uri] if shared_database else []
    treesweep("sync", *given, cwd=tmp_path)  # in this process, MLflow would remember where each run's files were
    store.root.rename(moved.root)
    shutil.rmtree(next(moved.mlflow_artifacts.glob("models/*")))
    cli("sync", moved.root, *given)
    assert not store.root.exists()
    client = MlflowClient(uri)
    models = client.search_logged_models(["1"])
    assert len(list(moved.mlflow_artifacts.glob("models/*/artifacts/MLmodel"))) == len(models) == 4
    assert all(client.list_logged_model_artifacts(model.model_id) for model in models)


def test_a_parser_that_is_pruned_or_damaged_gets_no_model(store, client, cli):
    weights_of(store, "first").unlink()
    damaged = weights_of(store, "second")
    damaged.write_bytes(damaged.read_bytes()[:-1])
    assert "second has no model in MLflow" in cli("sync").err
    assert sorted(models_of(client)) == ["1_ws_mean_hi", "random"]


def test_a_server_that_fails_on_models_gets_every_run_and_the_models_later(client, cli, monkeypatch):
    def refuse(*_):
        raise MlflowException("not now")

    monkeypatch.setattr("orchestrator.backends.mlflow.mirror._PAUSES_BEFORE_A_REPEAT", (0, 0))
    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, "finalize_logged_model", refuse)
        assert "not now" in cli("sync", expect=1).err
    assert len(client.search_runs(["1"])) == 12
    cli("sync")
    models = models_of(client).values()
    assert [str(model.status) for model in models] == ["READY"] * 4
    assert [len(client.get_run(model.source_run_id).outputs.model_outputs) for model in models] == [1] * 4
