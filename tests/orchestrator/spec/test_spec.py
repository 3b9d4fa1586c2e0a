import codecs
import json
import pickle

import pytest

from data_pipelines.sentences import SPECIAL_WORDS
from orchestrator.spec.load import load_spec
from orchestrator.spec.plan import make_plan
from tests.support import Vocabulary, shared


@pytest.fixture
def grid(tmp_path):
    def write(text):
        (tmp_path / "mine.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return f"grid={tmp_path / 'mine.yaml'}"

    return write


def names(*arguments):
    return [configuration.name for configuration in load_spec(arguments).configurations]


def ids(*arguments, data="d", word_vectors="v"):
    plan = make_plan(load_spec(arguments), data=data, word_vectors=word_vectors)
    return {trial.id for trials in plan.values() for trial in trials}


def test_table5_is_the_papers_experiment():
    spec = load_spec(["grid=table5", "data=coco"])
    assert names("grid=table5") == names("grid=table1") == list(spec.paper.rows)
    assert (len(ids("grid=table5")), spec.settings.epochs, spec.preset) == (80, 30, ())
    train = spec.configurations[0].train
    assert (train.batch_size, train.clip_norm) == (128, 2)
    assert [train.rate_in(epoch) for epoch in (1, 15, 16, 30)] == pytest.approx([5e-4, 5e-4, 5e-5, 5e-5])


def test_the_papers_figures_are_those_of_its_text():
    text = shared("papers/kojima2020.txt").read_text()
    table = text[text.index("Avg. F_1\tSelf-") : text.index("Table 5: Test results")].splitlines()[1:]
    rows = [line.split("\t")[1:] for line in table if "±" in line and not line.startswith("Shi2019\t")]
    figures = [[*(cell.split()[0] for cell in row[:4]), *row[4].split(" ± "), row[5]] for row in rows]
    assert [tuple(map(float, row)) for row in figures] == list(load_spec(["grid=table5"]).paper.rows.values())


def test_the_preset_for_generated_data_yields_to_the_user(grid):
    assert load_spec(["grid=table5"]).preset == ("epochs=4",)
    for arguments in (["grid=table5", "epochs=7"], [grid("extends: table5\nepochs: 7")]):
        spec = load_spec(arguments)
        assert (spec.settings.epochs, spec.preset) == (7, ())


def test_products_lists_and_exclusions(grid):
    text = """
model: vgnsl
configs:
  - {dim: [1, 2], score: [WS, MHI], combine: [ME, MX]}
  - {dim: 1, score: ws}
  - {dim: 8, score: mlp, setting: +HI, name: wide}
  - {model: Baseline, shape: Balanced}
exclude:
  - {dim: 2, score: mhi}
  - {score: ws, combine: max, setting: basic}
"""
    expected = ["1_ws_mean_basic", "1_mhi_mean_basic", "1_mhi_max_basic", "2_ws_mean_basic", "wide", "balanced"]
    assert names(grid(text)) == expected
    assert names(grid(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())) == expected
    assert names(grid(text), "only=1_mhi*,WIDE") == ["1_mhi_mean_basic", "1_mhi_max_basic", "wide"]


def test_other_axes_extend_the_name_and_the_command_line_wins(grid):
    mine = grid("model: {family: vgnsl, margin: 0.3}\nconfigs: [{dim: 1, train: {learning_rate: [1e-3, 0.01]}}]")
    assert names(mine) == ["1_ws_mean_basic_learning_rate-0.001", "1_ws_mean_basic_learning_rate-0.01"]
    (only,) = load_spec([mine, "train.learning_rate=0.5", "train.clip_norm=null"]).configurations
    assert (only.model.margin, only.train.learning_rate, only.train.clip_norm) == (0.3, 0.5, None)


def test_a_setting_applies_to_the_families_that_have_it(grid):
    spec = load_spec([grid("model: vgnsl\nconfigs: [{}, {model: baseline}]"), "model.margin=0.3"])
    assert [getattr(each.model, "margin", None) for each in spec.configurations] == [0.3, None]


def test_sections_may_be_empty(grid):
    spec = load_spec([grid("extends: table5\npaper: null\nexclude:\n  # - {dim: 2}\ngenerated:")])
    assert (spec.paper, len(spec.configurations)) == (None, 16)


def test_a_vocabulary_of_other_words_is_pointed_out(cli, data):
    assert "warning" not in cli("sweep", "grid=baselines", f"data={data}", "--dry-run").err
    (data / "vocab.pkl").write_bytes(pickle.dumps(Vocabulary([*SPECIAL_WORDS, "hund"])))
    assert "100% of the dev captions' words" in cli("sweep", "grid=baselines", f"data={data}", "--dry-run").err


def test_values_stay_text_until_typed(grid):
    settings = load_spec([grid("model: vgnsl\nname: 007\ndescription: ${oc.env:HOME}"), "data=none"]).settings
    assert (settings.name, settings.description, str(settings.data)) == ("007", "${oc.env:HOME}", "none")


def test_an_id_holds_what_decides_the_result_and_nothing_else():
    base = ["grid=table5", "only=original_hi_fasttext", "seeds=1"]
    assert ids(*base) == ids(*base, "epochs=9", "name=other", "out=elsewhere", "model.margin=0.20")
    assert ids(*base) < ids(*base, "seeds=2")
    changed = [ids(*base, "model.margin=0.1"), ids(*base, "train.batch_size=64"), ids(*base, data="e")]
    assert len(set.union(ids(*base), ids(*base, word_vectors="w"), *changed)) == 5
    assert ids("grid=table5", "only=original_hi") == ids("grid=table5", "only=original_hi", word_vectors="w")


def test_ids_stay_as_stores_know_them():
    """If this fails, every user's finished trials would be trained again."""
    assert ids("grid=table5", "only=1_mhi_max*", "seeds=1") == {"3ca7253aeac4ba81"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "name a grid"),
        ("table5", "expected key=value"),
        ("grid=tabel5", "Did you mean 'table5'"),
        ("grid=gone.yaml", "gone.yaml: no such file"),
        ("grid=table5 epoch=3", "Did you mean 'epochs'"),
        ("grid=table5 Seeds=3", "Did you mean 'seeds'"),
        ("grid=table5 dim=3", "Did you mean 'model.dim'"),
        ("grid=table5 model.margn=3", "Did you mean 'model.margin'"),
        ("grid=table5 model.combine=maxx", "Did you mean 'max'"),
        ("grid=table5 model=vgnls", "Did you mean 'vgnsl'"),
        ("grid=table5 scoring.convention=pcgf", "Did you mean 'pcfg'"),
        ("grid=table5 only=orignal_hi", "Did you mean 'original_hi'"),
        ("grid=table5 model.dim=2 model.score=mhi", "needs dim=1, not dim=2"),
        ("grid=table5 model.embedding_size=0", "model.embedding_size=0"),
        ("grid=table5 model.embedding_size=300", "leaves none of embedding_size=300"),
        ("grid=table5 seeds=0", "seeds=0"),
        ("grid=table5 seeds=100 epochs=100", "limit of 5,000 checkpoints"),
        ("grid=table5 epochs=many", "epochs=many"),
        ("grid=table5 train.learning_rate=nan", "train.learning_rate=nan"),
        ("grid=table5 train.learning_rate=0.1,1", "list them under configs in a grid file"),
        ("grid=table5 model.margin=[0.1,0.2]", "list them under configs in a grid file"),
        ("grid=table5 train.max_length=1", "leaves no sentence"),
        ("grid=table5 name=../up", "name=../up"),
        ("grid=table5 data=", "the path is empty"),
        ("grid=table5 data=nowhere", "data=nowhere: no such folder"),
        ("grid=table5 data=.", "missing train_caps.txt"),
        ("grid=table5 out=s3://", "such as s3://BUCKET/FOLDER"),
        ("grid=table5 fasttext=gone.vec", "gone.vec: no such file"),
    ],
)
def test_a_bad_argument_gets_one_message_and_nothing_is_written(cli, tmp_path, arguments, message):
    printed = cli("sweep", *arguments.split(), expect=2)
    assert message in printed.err
    assert (printed.out, printed.err.count("\n"), list(tmp_path.iterdir())) == ("", 1, [])


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: vgnsl\nseeds: [1", "line 2: not valid YAML"),
        ("model: vgnsl\nseeds: 1\nseeds: 2", "line 3: the key 'seeds' is given twice"),
        ("- a", "expected lines of 'key: value'"),
        ("", "expected lines of 'key: value'"),
        ("seeds: 2", "no model is named"),
        ("model: vgnsl\nconfig: []", "Did you mean 'configs'"),
        ("model: vgnsl\nconfigs: []", "no configuration is left"),
        ("model: vgnsl\nconfigs: [{dim: []}]", "block 1 of configs: dim is an empty list"),
        ("model: vgnsl\nconfigs: [{}, {dim: 2, score: mhi}]", "block 2 of configs: 2_mhi_mean_basic"),
        ("model: vgnsl\nexclude: [{scor: ws}]", "Did you mean 'model.score'"),
        ("model: vgnsl\nexclude: [{score: mih}]", "Did you mean"),
        ("model: vgnsl\nconfigs: [{name: a/b}]", "a name becomes a folder"),
        ("extends: mine.yaml", "extends itself"),
        ("model: vgnsl\npaper: {source: x}", "paper.convention"),
        (f"model: vgnsl\nconfigs: [{{dim: {list(range(99))}, tau: {list(range(99))}}}]", "limit of 5,000"),
        ("a: " + "[" * 5000, "limit of 20 levels"),
        ("a: &a [*a]", "limit of 20 levels"),
        (ALIAS_BOMB, "limit of 100,000 values"),
        ("#" * 300_000, "larger than the limit"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_grid_file_is_named(cli, grid, text, message):
    printed = cli("sweep", grid(text), expect=2)
    assert "mine.yaml" in printed.err
    assert message in printed.err


def test_a_newer_store_is_refused(cli, tmp_path):
    (tmp_path / "store.json").write_text(json.dumps({"format": 2}))
    assert "the store has format 2" in cli("sweep", "grid=table5", "out=.", expect=2).err


def test_a_dry_run_lists_the_trials_and_writes_nothing(cli, tmp_path):
    printed = cli("sweep", "grid=table5", "--dry-run", "seeds=1")
    assert printed.out.count("0/4 epochs  to run") == 16
    assert "GENERATED" in printed.out
    assert "Disk needed: about" in printed.out
    assert "nothing can be selected by agreement" in printed.err
    assert not list(tmp_path.iterdir())
