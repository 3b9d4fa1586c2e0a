"""A researcher's day: a treebank, a changed PCFG, its probabilities, an export and a comparison."""

import csv
import json
import math
import re
import shutil
import subprocess
from contextlib import chdir
from itertools import product
from types import SimpleNamespace

import pytest
import torch

import treesweep as api
from data_pipelines.storage.files import digest
from models.config import ContractError
from models.contract import check_model
from models.pcfg.config import PCFGConfig
from models.pcfg.settings import LanguageSettings
from orchestrator.run.loading import load_sweep
from orchestrator.spec.load import load_spec
from orchestrator.spec.plan import Trial
from orchestrator.spec.settings import Configuration
from orchestrator.training.jobs import JobTrainer
from tests.outside_support import EXAMPLE, importing_from
from tests.support import TREESWEEP, demo, penn, treesweep
from tests.sweep_support import reported, train_here, training_data

pytestmark = pytest.mark.slow

RECIPE = (EXAMPLE / "confident_pcfg.py").read_text()
SIZES = {"nonterminals": 2, "preterminals": 3, "symbol_size": 8, "word_size": 8, "lstm_size": 8, "rank": 2}
GRID = {
    "protocol": "field",
    "seeds": 2,
    "epochs": 1,
    "train": {"batch_size": 32, "learning_rate": 0.05},
    "configs": [
        {"model": "pcfg", "latent_size": [0, 2]},
        {"model": "low_rank_pcfg"},
        {"model": "confident_pcfg:ConfidentConfig", "name": "confident", "latent_size": 0, "penalty": [0, 1000]},
    ],
}


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    folder = tmp_path_factory.mktemp("day")
    trees = demo().gold["dev"].trees
    for name, part in {
        "train/00": trees[:60],
        "train/01": trees[60:120],
        "dev": trees[120:150],
        "test": trees[150:180],
    }.items():
        path = folder / f"{name}.mrg"
        path.parent.mkdir(exist_ok=True)
        tagged = (penn(tree).replace("(X a)", "(DT a)").replace("(X ", "(NN ") for tree in part)
        path.write_text("".join(f"( {line.replace(' (NP', chr(10) + '    (NP')} )\n\n" for line in tagged))
    files = ["--train", "train/*.mrg", "--dev", "dev.mrg", "--test", "test.mrg"]
    prepared = treesweep("prepare", "treebank", "bank", *files, cwd=folder)
    (folder / "confident_pcfg.py").write_text(RECIPE)
    (folder / "grid.yaml").write_text(json.dumps(GRID))
    arguments = [f"grid={folder}/grid.yaml", f"data={folder}/bank", f"out={folder}/runs"]
    arguments += [f"model.{key}={value}" for key, value in SIZES.items()]
    with importing_from(folder):
        with chdir(folder):
            results = reported(train_here(*arguments))[1]
        yield SimpleNamespace(folder=folder, results=results, arguments=arguments, prepared=prepared)


def test_a_treebank_gives_a_table_with_f1_that_speaks_of_no_images(day):
    assert re.search(r"train +120 sentences", day.prepared.stdout)
    assert api.load(day.results).table["f1"].between(1, 100).all()
    said = day.prepared.stdout + day.prepared.stderr + (day.results / "results.md").read_text()
    assert re.findall("caption|image", said, re.IGNORECASE) == []


def test_the_recipe_is_short_keeps_the_contract_and_its_setting_gives_two_rows(day):
    assert len(RECIPE.splitlines()) < 30
    check_model(load_spec(day.arguments).configurations[-1].model)
    selected = json.loads((day.results / "sweep.json").read_text())["selected"]
    assert len({seeds["1"]["trial"] for seeds in selected.values()}) == 5
    assert api.load(day.results).table["perplexity"][3:].nunique() == 2


class Forgetful(PCFGConfig):
    l2: float = 0

    def as_trained(self):
        return self.model_copy(update={"l2": 0})


def test_a_setting_that_is_dropped_undeclared_is_caught(cli, tmp_path):
    with pytest.raises(ContractError, match="drops the setting l2"):
        check_model(Forgetful())
    source = RECIPE.replace("    def build", "    def as_trained(self):\n        return type(self)()\n\n    def build")
    (tmp_path / "forgetful.py").write_text(source)
    (tmp_path / "grid.yaml").write_text("configs: {model: 'forgetful:ConfidentConfig', penalty: [0, 1]}")
    with importing_from(tmp_path):
        assert "differ in penalty, but share one trial" in cli("sweep", "grid=grid.yaml", "--dry-run").err


def test_a_trial_stored_under_its_former_id_serves_only_the_settings_that_it_had(day, tmp_path):
    def firsts():
        plan = load_sweep(load_spec([*day.arguments, f"out={tmp_path}", "only=confident*"])).plan
        return [trials[0] for trials in plan.values()]

    second = firsts()[1]
    settings = second.configuration.model.model_dump(mode="json")
    of_the_grammar = settings.keys() & LanguageSettings.model_fields.keys() - {"span_lstm", "pretrained_words"}
    former = digest(second.identity | {"model": {key: settings[key] for key in of_the_grammar}})
    (tmp_path / "trials" / former).mkdir(parents=True)
    (tmp_path / "trials" / former / "trial.json").write_text(json.dumps({"model": settings}))
    assert [trial.id == former for trial in firsts()] == [False, True]


def test_debug_stops_at_a_breakpoint_shows_a_traceback_and_stores_no_trial(day, tmp_path):
    stops = "        print('shape', spans.ndim)\n        breakpoint()\n        raise KeyError('mine')\n        doubt ="
    (tmp_path / "confident_pcfg.py").write_text(RECIPE.replace("        doubt =", stops))
    command = [TREESWEEP, "sweep", *day.arguments, "out=runs", "--debug"]
    run = subprocess.run(command, input="p self.penalty + 7\nc\n", cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, "shape 3" in run.stdout, "(Pdb) 7.0" in run.stdout) == (1, True, True)
    assert re.search(r'confident_pcfg.py", line \d+, in loss\n.*\nKeyError', run.stderr)
    assert not (tmp_path / "runs/trials").exists()


def test_what_a_trial_prints_is_kept_in_its_log_with_its_traceback(day, tmp_path, monkeypatch):
    def loss(*_):
        print("about to fail")
        raise KeyError("mine")

    monkeypatch.setattr("models.pcfg.model.PCFG.loss", loss)
    sweep = load_sweep(load_spec([*day.arguments, f"out={tmp_path}", "only=neural_pcfg"]))
    list(JobTrainer(sweep.store, training_data(sweep), threads=1, wants_gpu=False).results(sweep.trials()[:1], "cpu"))
    log = sweep.store.trial(sweep.trials()[0].id).log_file.read_text()
    assert (log.startswith("about to fail\nTraceback"), log.endswith("KeyError: 'mine'\n")) == (True, True)


def test_an_unknown_key_gets_a_few_of_this_grids(day, cli):
    error = cli("sweep", *day.arguments, "penalti=3", expect=2).err
    assert "Did you mean 'model.penalty'?" in error
    assert (error.count(",") < 6, "model.dim" in cli("sweep", *day.arguments, "dim=1", expect=2).err) == (True, False)


def full_tables(module, words):
    """The root, binary and emission probabilities, with the nonterminals first among the symbols."""
    if not hasattr(module, "language"):
        parents = module.parents(module.symbols[:2]).softmax(1)
        left, right = (side(module.symbols).softmax(0) for side in (module.left, module.right))
        emission = module.emission(module.preterminals).softmax(1).T[module.words(words)]
        return (
            module.root(module.start_symbol)[0].softmax(0),
            torch.einsum("ak,bk,ck->abc", parents, left, right),
            emission,
        )
    potentials, _ = module.language.grammar(words[None], torch.tensor([len(words)]))
    return potentials.root[0].exp(), potentials.binary[0].exp(), potentials.emission[0].exp()


def every_tree(binary, emission, start, end):
    """Yield each tree's spans, and its weight under each symbol."""
    if end - start == 1:
        yield set(), torch.cat([torch.zeros(2), emission[start]])
    for cut in range(start + 1, end):
        for (one, left), (other, right) in product(
            every_tree(binary, emission, start, cut), every_tree(binary, emission, cut, end)
        ):
            yield one | other | {(start, end)}, torch.cat([binary @ right @ left, torch.zeros(3)])


@pytest.mark.parametrize("row", ["neural_pcfg", "compound_pcfg", "low_rank_pcfg"])
@torch.no_grad()
def test_probabilities_equal_an_enumeration_of_all_trees(day, row):
    parser = api.load_parser(day.results, row)
    words = ["a", "dog", "on", "the", "zzz"]
    ids = torch.tensor([parser.vocabulary.index(word if word in parser.vocabulary else "<unk>") for word in words])
    root, binary, emission = full_tables(parser.module, ids)
    trees = [(spans, float(root @ weights[:2])) for spans, weights in every_tree(binary, emission, 0, 5)]
    total = sum(weight for _, weight in trees)
    assert len(trees) == 14
    assert parser.log_prob([words, "a dog , on the zzz ."]) == pytest.approx([math.log(total)] * 2, abs=1e-4)
    plain, punctuated = parser.marginals([words, "a dog , on the zzz ."])
    assert plain == pytest.approx(
        {span: sum(w for spans, w in trees if span in spans) / total for span in plain}, abs=1e-5
    )
    assert (len(plain), punctuated[3, 6]) == (10, pytest.approx(plain[2, 5]))
    assert [len(found) for found in parser.marginals(["", "a"])] == [0, 0]


def test_the_command_gives_as_json_what_python_gives(day, cli, tmp_path):
    (tmp_path / "text").write_text("A dog on the sofa.\n\nqqq zzz a\n")
    printed = cli("parse", day.results, "neural_pcfg", "text", "--json", "--labelled")
    first, blank, _ = map(json.loads, printed.out.splitlines())
    parser = api.load_parser(day.results, "neural_pcfg")
    tokens = [first["words"]]
    assert (first["tree"], first["log_prob"]) == (str(parser.parse(tokens, labelled=True)[0]), *parser.log_prob(tokens))
    assert ({(a, b): p for a, b, p in first["marginals"]}, blank["log_prob"]) == (*parser.marginals(tokens), None)
    assert "text, line 3: most of the words are unknown" in printed.err


@pytest.mark.parametrize("choice", [["low_rank_pcfg", "--seed=2"], ["*_pcfg", "--ensemble"]])
def test_an_export_parses_with_no_store_and_holds_no_pickle(day, cli, tmp_path, choice):
    (tmp_path / "text").write_text("\n".join(demo().corpus.captions["test"][:20]))
    store = shutil.copytree(day.folder / "runs", tmp_path / "runs")
    expected = cli("parse", "runs/sweeps/grid", choice[0], "text", choice[1]).out
    cli("export", "runs/sweeps/grid", choice[0], "sent", choice[1])
    assert "it exists" in cli("export", "runs/sweeps/grid", choice[0], "sent", choice[1], expect=2).err
    shutil.rmtree(store)
    assert cli("parse", "sent", "text").out == expected
    assert list(map(str, api.load_parser("sent").parse(demo().corpus.captions["test"][:20]))) == expected.splitlines()
    assert {path.suffix for path in tmp_path.glob("sent/**/*.*")} == {".json", ".safetensors"}


def test_compare_takes_another_sweep_or_a_file_and_shows_where_each_wins(day, cli, tmp_path):
    def compared(*sides):
        return json.loads(cli("compare", day.results, "neural_pcfg", *sides, "--json").out)

    other = shutil.copytree(day.folder / "runs", tmp_path / "other") / "sweeps/grid"
    assert compared(other, "low_rank_pcfg")["difference"] == compared("low_rank_pcfg")["difference"]
    assert compared(day.folder / "test.mrg")["b"] == 100
    shown = cli("compare", day.results, "neural_pcfg", day.folder / "test.mrg", "--examples", "--csv=spans.csv").out
    assert re.search(r"Where B wins.*NP: DET NOUN.*Sentence \d+, with F1 \d+ for A and 100 for B", shown, re.DOTALL)
    spans = list(csv.DictReader((tmp_path / "spans.csv").read_text().splitlines()))
    phrases = [float(span["found_by_a"]) for span in spans if "NP" in span["label"].split("+")]
    assert 100 * sum(phrases) / len(phrases) == pytest.approx(compared("low_rank_pcfg")["by_label"]["NP"]["a"])
    assert {span["found_by_b"] for span in spans} == {"1.0"}


def test_the_latex_has_the_chosen_columns_readable_names_and_a_label(day, cli, tmp_path):
    folder = shutil.copytree(day.folder / "runs", tmp_path / "runs") / "sweeps/grid"
    assert "unknown column 'NPP'" in cli("report", folder, "--columns=f1,self_f1,NPP").err
    text = (folder / "results.tex").read_text()
    assert "\\toprule\nconfig & corpus F1 & self-F1 \\\\\n\\midrule\nneural PCFG" in text
    assert "\\caption{grid on bank.}\\label{tab:grid}" in text


@pytest.mark.parametrize(
    ("edit", "arguments", "message"),
    [
        (("", ""), ["model.grounded=true"], "grounded=true, but its loss reads no image"),
        (
            ("self.chart(batch)", "self.chart(Batch(batch.tokens, batch.lengths, batch.images))"),
            ["teachers=right_branching"],
            "has teachers, but its loss does not read",
        ),
        (
            ("from torch", "from models.encoder import X\nfrom torch"),
            [],
            "'models' is treesweep's own package, so give yours another name",
        ),
    ],
)
def test_a_subclass_that_would_mislead_is_refused(cli, data, tmp_path, edit, arguments, message):
    (tmp_path / "mine.py").write_text(RECIPE.replace(*edit))
    (tmp_path / "grid.yaml").write_text("configs: [{model: baseline}, {model: 'mine:ConfidentConfig'}]")
    small = ["model.latent_size=0", "model.symbol_size=4", "model.lstm_size=4", "model.nonterminals=3"]
    with importing_from(tmp_path):
        assert message in cli("sweep", "grid=grid.yaml", f"data={data}", *small, *arguments, "--dry-run", expect=2).err


class WithTuple(PCFGConfig):
    widths: tuple[int, ...] = (1, 2)


def test_a_setting_whose_default_is_a_tuple_changes_no_id():
    def id_of(config):
        return Trial(Configuration("row", "pcfg", config, None), 1, 1, "data", None).id

    assert id_of(WithTuple()) == id_of(PCFGConfig()) != id_of(WithTuple(widths=(1, 3)))
