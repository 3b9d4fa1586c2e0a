"""A task from outside the package, and models of captions that are more, or less, than a parser."""

import csv
import json
import shutil
from statistics import fmean, stdev

import mlflow.pyfunc
import numpy as np
import pytest
from mlflow import MlflowClient

import treesweep
from models.contract import ContractError, check_model
from tests.outside_support import EXAMPLE, forget_modules, importing_from
from tests.sweep_support import reported, train_here

VARIANTS = """
import numpy as np
import torch

from arcs import ArcsConfig, ArcsParser
from attachment import Attachment
from concrete_parser import ConcreteConfig, ConcreteParser
from models.api import Model, Prediction
from models.config import ModelConfig
from treesweep.tasks import Array


class Treeless(ConcreteConfig):
    abilities = property(lambda self: ())
    name = property(lambda self: "treeless")

    def build(self, inputs):
        return TreelessModel(self, inputs)


class TreelessModel(ConcreteParser):
    def predict(self, split):
        return Prediction()


class Agreeing(Attachment):
    output = Array("heads", lambda heads, _: 100 * np.mean([[a == b for a in heads] for b in heads], 2), "word")


class OnlyArcs(ArcsConfig):
    abilities = property(lambda self: ())
    extra_tasks = {"heads": "variants:Agreeing"}


class NextWord(ModelConfig):
    training, extra_tasks = None, {"heads": "attachment:Attachment"}
    abilities = property(lambda self: ())
    name = property(lambda self: "next_word")

    def build(self, inputs):
        return NextWordModel()


class NextWordModel(Model):
    def predict(self, split):
        return Prediction(arrays={"heads": np.concatenate([[*range(1, n), -1] for n in split.sentences.lengths])})


class WithTexts(ConcreteConfig):
    uses_text_features = property(lambda self: True)

    def build(self, inputs):
        return TextParser(self, inputs)


class TextParser(ConcreteParser):
    def __init__(self, config, inputs):
        super().__init__(config, inputs)
        self.texts = torch.nn.Parameter(torch.ones(inputs.text_size))

    def loss(self, batch):
        return {"loss": super().loss(batch)["loss"] + (batch.texts - self.texts).square().mean()}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A user's folder, which is the working directory."""
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "variants.py").write_text(VARIANTS)
    monkeypatch.chdir(tmp_path)
    with importing_from(tmp_path):
        yield tmp_path


def lines_of(folder):
    return list(csv.DictReader((folder / "results.csv").read_text().splitlines()))


def heads_by_hand(tree):
    """From the smallest phrase up, each word that has no head yet gets the phrase's last word."""
    heads = [-1] * len(tree.words)
    for start, end, _ in sorted(tree.nodes, key=lambda node: node[1] - node[0]):
        heads[start : end - 1] = [end - 1 if head < 0 else head for head in heads[start : end - 1]]
    return heads


@pytest.mark.slow
def test_its_figure_is_in_the_csv_latex_html_mlflow_and_dataframe(cli, data, project):
    arguments = ["model=arcs:ArcsConfig", "name=arcs", f"data={data}", "seeds=2", "epochs=2"]
    sweep = train_here(*arguments)
    printed = cli("sweep", *arguments).out
    results = treesweep.load("runs/sweeps/arcs")
    gold = np.concatenate(list(map(heads_by_hand, sweep.source.gold["test"].trees)))
    seeds = [
        100
        * np.mean(sweep.store.trial(trial.id).arrays(results.selection["arcs"][trial.seed], "test")["heads"] == gold)
        for trial in sweep.plan["arcs"]
    ]
    mean = fmean(seeds)
    std = stdev(seeds)
    assert 0 < mean < 100

    (line,) = lines_of(results.folder)
    assert [name for name in line if name.startswith("heads")] == ["heads_uas", "heads_uas_std", "heads_next_word"]
    assert (float(line["heads_uas"]), float(line["heads_uas_std"])) == pytest.approx((mean, std), abs=1e-4)
    assert results.table["heads_uas"].tolist() == pytest.approx([mean], abs=1e-4)
    assert f"{mean:.1f} ± {std:.1f} (next word) {float(line['heads_next_word']):.1f}" in " ".join(printed.split())
    assert rf"arcs & 2 & {mean:.1f} $\pm$ {std:.1f} \\" in (results.folder / "results.tex").read_text()
    page = (results.folder / "report.html").read_text()
    assert ("<button>UAS</button>" in page, f"{mean:.1f} <span>± {std:.1f}<" in page) == (True, True)
    client = MlflowClient(f"sqlite:///{project}/runs/mlflow.db")
    runs = {run.info.run_name: run.data.metrics["heads_uas"] for run in client.search_runs(["1"])}
    assert runs == pytest.approx({"arcs": mean, "arcs seed 1": seeds[0], "arcs seed 2": seeds[1]}, abs=1e-4)
    assert "heads_uas" in client.get_experiment("1").tags["mlflow.sharedViewState.treesweep-charts"]
    assert cli("report", results.folder).out == printed


def test_on_objects_it_is_scored_in_each_category_and_over_all(small_partit):
    tables, folder = reported(train_here("model=variants:NextWord", f"data={small_partit}", "seeds=1"))
    lines = lines_of(folder)
    assert [(line["category"], line["modality"]) for line in lines] == [
        (category, "heads") for category in ("all", "chair", "table", "bed", "bag")
    ]
    assert all(line["uas"] == line["next_word"] for line in lines)
    assert len({line["uas"] for line in lines}) == 5
    assert tables[0].header[2:4] == ["all UAS", "chair UAS"]
    assert tables[0].rows[0][2:] == [f"{float(line['uas']):.1f}" for line in lines]


def test_an_output_that_can_agree_selects_the_checkpoints(data):
    sweep = train_here("model=variants:OnlyArcs", f"data={data}", "seeds=2", "epochs=3")
    for trial in sweep.plan["arcs"]:
        folder = sweep.store.trial(trial.id)
        heads = {split: folder.arrays(1, split)["heads"] for split in ("dev", "test")}
        for epoch in (1, 2, 3):  # only seed 1's first epoch and seed 2's second agree
            shift = 0 if epoch == trial.seed else 10 * trial.seed + epoch
            arrays = {f"{split}-arrays.heads": np.full_like(heads[split], shift) for split in heads}
            folder.write_epoch(epoch, {"loss": 1.0}, {}, arrays)
    (table,), folder = reported(sweep)
    assert lines_of(folder)[0]["selected_epochs"] == "1 2"
    assert "selected by the seeds' agreement" in table.notes[-1]


@pytest.mark.parametrize("name", ["arcs:ArcsConfig", "variants:OnlyArcs", "variants:Treeless", "variants:WithTexts"])
def test_such_models_meet_the_contract(name):
    check_model(name)


def test_a_model_must_give_the_array_that_its_task_scores(project):
    (project / "arcs.py").write_text((project / "arcs.py").read_text().replace('{"heads": np.', '{"arcs": np.'))
    with pytest.raises(ContractError, match="predict must give 'heads'"):
        check_model("arcs:ArcsConfig")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("arcs.py", "attachment:Attachment", "attachment:Attachmnt", "Did you mean 'Attachment'"),
        ("arcs.py", "attachment:Attachment", "absent:Attachment", "the task absent:Attachment: there is no module"),
        ("arcs.py", "attachment:Attachment", "arcs:ArcsParser", "not a subclass of treesweep.tasks.Task"),
        ("arcs.py", '{"heads": "', '{"arcs": "', "under 'arcs', but its output is 'heads'"),
        ("arcs.py", '{"heads": "', '{"language": "', "another task has the output 'language'"),
        ("attachment.py", "    title =", "    name =", "must define title"),
        ("attachment.py", "def score(", "def measure(", "abstract method score"),
    ],
)
def test_a_faulty_task_is_refused_before_training(cli, data, project, file, old, new, message):
    (project / file).write_text((project / file).read_text().replace(old, new))
    assert message in cli("sweep", "model=arcs:ArcsConfig", f"data={data}", expect=2).err
    assert not (project / "runs").exists()


def test_a_fault_in_scoring_names_its_line_and_mending_it_trains_nothing(data, project):
    arguments = ["model=arcs:ArcsConfig", f"data={data}", "seeds=1", "epochs=1"]
    source = project / "attachment.py"
    sound = source.read_text()
    source.write_text(sound.replace("first += length", "first += lenght"))
    sweep = train_here(*arguments)
    with pytest.raises(treesweep.InputError, match=r"scoring arcs: NameError.*attachment\.py, line 34"):
        reported(sweep)
    source.write_text(sound)
    forget_modules(project)
    assert train_here(*arguments).plan["arcs"][0].id == sweep.plan["arcs"][0].id


@pytest.mark.slow
def test_a_model_of_captions_may_give_no_trees(cli, data):
    arguments = [
        "grid=baselines",
        "only=right_branching",
        "model=variants:Treeless",
        f"data={data}",
        "seeds=2",
        "epochs=2",
    ]
    train_here(*arguments)
    printed = cli("sweep", *arguments).out
    assert "trained, with nothing to report" in printed
    assert "A model with no trees to agree on is scored at its last epoch: treeless." in printed
    table = treesweep.load("runs/sweeps/baselines").table.set_index("config")
    assert (table["selected_epochs"]["treeless"], table["f1"].isna().tolist()) == ("2 2", [False, True])
    assert "does not parse sentences" in cli("parse", "runs/sweeps/baselines", "treeless", expect=2).err
    assert "no kind of tree" in cli("compare", "runs/sweeps/baselines", "treeless", "right_branching", expect=2).err


@pytest.mark.slow
@pytest.mark.parametrize("as_released", [False, True])
def test_a_model_of_captions_with_text_features_loads_again(cli, data, text_model, project, as_released):
    _, folder = reported(
        train_here("model=variants:WithTexts", f"data={data}", f"text_model={text_model}", "seeds=1", "epochs=1")
    )
    (description,) = project.glob("runs/trials/*/trial.json")
    for path, key in ((description, "inputs"), (folder / "inputs.json", "sizes")):
        stored = json.loads(path.read_text())
        assert stored[key].pop("text_size") == 12
        if as_released:
            stored.pop("checksum", None)
            stored.pop("text", None)
            path.write_text(json.dumps(stored))
    trees = (folder / "trees/concrete/seed1.test.txt").read_text()
    assert cli("parse", folder, "concrete", data / "test_caps.txt", "--tokenized").out == trees
    cli("sync")
    (model,) = MlflowClient(f"sqlite:///{project}/runs/mlflow.db").search_logged_models(["1"])
    captions = (data / "test_caps.txt").read_text().splitlines()
    loaded = mlflow.pyfunc.load_model(model.artifact_location)
    assert loaded.predict(captions, params={"tokenized": True}) == trees.splitlines()
