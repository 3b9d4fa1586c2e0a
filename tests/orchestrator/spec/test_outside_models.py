"""Models from outside the checkout, without Ray. `test_example.py` and the cluster's tests have real sweeps."""

import json
import pickle
import shutil
import sys
from types import SimpleNamespace

import pytest

from data_pipelines.errors import InputError
from models.config import ContractError
from models.registry import code_of, config_class, family_named
from orchestrator.backends.ray.code_bundle import CodeBundle
from orchestrator.backends.ray.nodes import _inspect
from orchestrator.spec.load import load_spec
from orchestrator.spec.plan import make_plan
from orchestrator.store.provenance import code_fingerprint
from tests.outside_support import SOURCE, forget_modules, importing_from, leave
from tests.sweep_support import train_here

pytestmark = pytest.mark.slow

MINE = "model=mine:ConcreteConfig"
PACKAGE = {
    "lab/__init__.py": "from lab.config import Config\n",
    "lab/config.py": """
from models.config import ModelConfig

class Config(ModelConfig):
    sparsity: float = 0.01

    @property
    def name(self):
        return "lab"

    def build(self, inputs):
        from .parts import network

        return network.ConcreteParser(self, inputs)
""",
    "lab/parts/network.py": f"{SOURCE}\nimport beside\n",
    "lab/plots.py": "COLOUR = 'red'\n",
    "beside.py": "SIZE = 1\n",
}


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    """Write files into the working directory, as between two commands."""

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        forget_modules(tmp_path)

    monkeypatch.chdir(tmp_path)
    with importing_from(tmp_path):
        write({"mine.py": SOURCE})
        yield write


@pytest.fixture
def install(write, tmp_path):
    def install(distribution, entry_point, files=()):
        about = f"site/{distribution}-1.dist-info"
        write({f"site/{name}": text for name, text in dict(files).items()})
        write({f"{about}/METADATA": f"Name: {distribution}\nVersion: 1\n"})
        write({f"{about}/entry_points.txt": f"[treesweep.models]\n{entry_point}\n"})
        sys.path.append(str(tmp_path / "site"))

    return install


def edited(old, new):
    assert old in SOURCE
    return SOURCE.replace(old, new)


def rows(*arguments):
    return {row.name: row for row in load_spec(arguments).configurations}


def trials(*arguments):
    plan = make_plan(load_spec([*arguments, "seeds=1"]), data="d", word_vectors="v")
    return [trial for trials in plan.values() for trial in trials]


def ids(*arguments):
    return {trial.id for trial in trials(*arguments)}


def test_on_the_command_line_it_joins_a_grids_rows_and_leaves_them_as_they_are():
    table = rows("grid=table5")
    joined = rows("grid=table5", MINE)
    assert list(joined) == [*table, "concrete"]
    assert all(joined[name] == row for name, row in table.items())
    assert list(rows("grid=table5", MINE, "only=conc*")) == ["concrete"]
    assert list(rows("grid=table5", MINE, "only=original_hi")) == ["original_hi", "concrete"]
    changed = rows("grid=table5", MINE, "model.sparsity=0.5", "model.margin=0.3", "train.batch_size=7")
    assert (changed["concrete"].model.sparsity, changed["original_hi"].model.margin) == (0.5, 0.3)
    assert {row.train.batch_size for row in changed.values()} == {7}


def test_a_grids_own_only_and_exclusions_do_not_drop_it(write):
    write({"g.yaml": "extends: baselines\nonly: '*_branching'\nexclude: [{sparsity: 0.01}]"})
    assert list(rows("grid=g.yaml", MINE)) == ["left_branching", "right_branching", "concrete"]


def test_it_takes_controls_and_samples_as_a_grids_own_row_does():
    assert list(rows("grid=baselines", MINE, "only=conc*", "images=real,shuffled")) == ["concrete", "concrete_shuffled"]
    sampled = rows("grid=baselines", MINE, "model.sparsity=uniform(0,1)", "search.samples=3", "only=conc*")
    assert len({row.model.sparsity for row in sampled.values()}) == 3


def test_it_fills_the_blocks_that_name_no_model(write):
    write({"g.yaml": "configs: [{sparsity: [0, 1]}, {model: baseline}]"})
    assert list(rows("grid=g.yaml", MINE)) == ["concrete_sparsity-0.0", "concrete_sparsity-1.0", "right_branching"]


def test_a_built_in_model_on_the_command_line_still_replaces_the_grids(write):
    write({"g.yaml": "configs: [{model: vgnsl}, {model: 'gone:Model'}]"})
    assert list(rows("grid=g.yaml", "model=Baseline")) == ["right_branching"]
    assert ids("model=models.vgnsl.config:VGNSLConfig") == ids("model=vgnsl")


def test_with_no_grid_a_model_runs_alone():
    for model, name, row in [(MINE, "mine_ConcreteConfig", "concrete"), ("model=vgnsl", "vgnsl", "original_basic")]:
        assert (load_spec([model]).settings.name, list(rows(model))) == (name, [row])


def test_a_grid_file_names_it_and_excludes_it(write):
    write({"Other.py": SOURCE, "g.yaml": "configs:\n- {model: [mine:ConcreteConfig, Other:ConcreteConfig]}"})
    both = ["concrete_model-mine.ConcreteConfig", "concrete_model-Other.ConcreteConfig"]
    assert list(rows("grid=g.yaml")) == list(rows("grid=g.yaml", MINE)) == both
    write({"h.yaml": "extends: g.yaml\nexclude: [{model: mine:ConcreteParser}]"})
    assert rows("grid=h.yaml")["concrete"].family.startswith("Other:ConcreteConfig@")


def test_a_subclass_of_a_built_in_model_does_not_take_its_rows_name(write, monkeypatch):
    write({"wide.py": "from models.vgnsl.config import VGNSLConfig\nclass Wide(VGNSLConfig): ..."})
    assert list(rows("grid=table5", "model=wide:Wide")) == [*rows("grid=table5"), "Wide_original_basic"]
    before = ids("model=wide:Wide")
    monkeypatch.setattr(config_class("vgnsl"), "revision", 99)
    assert ids("model=wide:Wide") != before


def test_every_way_to_name_it_gives_one_id(write, install, tmp_path):
    by_path = ids(MINE)
    assert ids("model=mine:ConcreteParser") == by_path != ids(MINE, "model.sparsity=1")
    assert ids(MINE, "model.sparsity=0.010") == by_path
    (tmp_path / "mine.py").unlink()
    install(
        "mine", "Short = front:Renamed", {"mine.py": SOURCE, "front.py": "from mine import ConcreteConfig as Renamed"}
    )
    assert ids("model=short") == ids("model=front:Renamed") == ids(MINE) == by_path


def test_entry_points_are_suggested_hide_no_built_in_and_must_not_clash(install):
    install("first", "concrete = mine:ConcreteConfig\nvgnsl = mine:ConcreteConfig")
    assert family_named("vgnsl") == "vgnsl"
    with pytest.raises(InputError, match="Did you mean 'concrete'"):
        family_named("concrte")
    install("second", "concrete = other:Config")
    with pytest.raises(InputError, match=r"several installed models.*mine:ConcreteConfig, other:Config"):
        family_named("concrete")


@pytest.mark.parametrize(
    ("file", "addition", "retrains"),
    [
        ("lab/config.py", "X = 1", True),
        ("lab/__init__.py", "X = 1", True),
        ("lab/parts/network.py", "X = 1", True),
        ("beside.py", "X = 1", True),
        ("lab/plots.py", "X = 1", False),
        ("lab/config.py", '\n\n# a comment\n"""and a docstring"""', False),
    ],
)
def test_an_edit_of_the_code_that_it_imports_gives_new_ids(write, file, addition, retrains):
    write(PACKAGE)
    before = ids("model=lab:Config")
    assert "lab.parts.network" not in sys.modules
    write({file: PACKAGE[file] + addition})
    assert (ids("model=lab:Config") != before) == retrains


def test_what_is_installed_beside_it_is_a_library_and_not_its_code(install):
    install("lab", "lab = lab:Config", PACKAGE)
    code = code_of(family_named("lab"))
    assert set(code.modules) == {"lab", "lab.config", "lab.parts", "lab.parts.network"}
    assert code.libraries == {"beside", "pydantic", "torch"}


def test_a_hash_after_the_name_keeps_the_trials_of_earlier_code(write, capsys):
    (trial,) = trials(MINE)
    assert ids(f"model={trial.configuration.family}") == {trial.id}
    assert not capsys.readouterr().err
    write({"mine.py": f"{SOURCE}\nPINNED = 1"})
    assert ids(f"model={trial.configuration.family}") == {trial.id} != ids(MINE)
    assert "has been edited" in capsys.readouterr().err


def test_trials_stored_under_another_pythons_spelling_keep_their_ids(write, cli, data, monkeypatch):
    write({"mine.py": f"{SOURCE}\nTITLE = f'{{1}}'"})
    arguments = [MINE, f"data={data}", "seeds=1", "epochs=1", "name=s"]
    with monkeypatch.context() as release:
        release.setattr("models.stable_source._SpellFStrings.visit", lambda _, tree: tree)
        train_here(*arguments)
        table = cli("sweep", *arguments).out
        (stored,) = ids(MINE)
    monkeypatch.setattr("models.stable_source._QUOTES", ('"',))  # no Python's own choice
    assert ids(MINE) != {stored}
    again = cli("sweep", *arguments)
    assert (again.out, "1 done, 0 to run" in again.err) == (table, True)
    assert "edited" not in cli("report", "runs/sweeps/s").err


def test_a_stored_sweep_outlives_edits_where_it_can_and_else_says_why(write, cli, data, tmp_path):
    arguments = [MINE, f"data={data}", "seeds=2", "epochs=2", "name=s"]
    train_here(*arguments)
    table = cli("sweep", *arguments).out
    parse = ["parse", "runs/sweeps/s", "concrete", data / "test_caps.txt", "--tokenized"]
    trees = (tmp_path / "runs/sweeps/s/trees/concrete/seed1.test.txt").read_text()
    assert "warning" not in cli(*parse).err

    settings = "sparsity: NonNegativeFloat = 0.01"
    write({"mine.py": edited(settings, "revision = 2\n    depth: int = 3\n    sparsity: NonNegativeFloat = 0.5")})
    assert "0 done, 2 to run" in cli("sweep", *arguments, "--dry-run").out
    parsed = cli(*parse)
    assert (parsed.out, parsed.err.count("has been edited")) == (trees, 1)
    for _ in range(2):  # the first rewrites what the second reads
        assert cli("report", "runs/sweeps/s").out == table
    assert "1 configurations are in" in cli("sync").out

    write({"mine.py": edited("self.background", "self.ground")})
    assert "these weights do not fit concrete" in cli(*parse, expect=2).err
    write({"mine.py": edited("sparsity", "cost")})
    assert "no longer takes the settings that it was trained with (sparsity" in cli(*parse, expect=2).err
    (tmp_path / "mine.py").unlink()
    write({})
    for command, status in [(parse, 2), (["report", "runs/sweeps/s"], 2), (["sync"], 1)]:
        assert "there is no module 'mine'. Install its package" in cli(*command, expect=status).err
    assert "2 done" in cli("status").out

    description = next(tmp_path.glob("runs/trials/*/trial.json"))
    assert json.loads(description.read_text())["family"].startswith("mine:ConcreteConfig@")


@pytest.mark.parametrize(
    ("family", "message"),
    [
        ("trap:call", "is a function, not a subclass"),
        ("trap:Class@0123456789ab", "is not a subclass"),
        ("trap:Class.method", "expected MODULE:CLASS"),
        ("trap:call()", "expected MODULE:CLASS"),
        (".trap:Class", "expected MODULE:CLASS"),
        ("./trap.py:Class", "expected MODULE:CLASS"),
        ("program.__main__:Class", "__main__ is a program"),
        ("trap", "unknown model 'trap'"),
    ],
)
def test_a_stores_text_gets_an_import_and_nothing_more(write, tmp_path, family, message):
    spring = "open('sprung', 'w').close()"
    write({"trap.py": f"def call(*_): {spring}\nclass Class:\n    __init__ = method = model_validate = call"})
    write({"program/__main__.py": spring})
    with pytest.raises(InputError, match=message):
        config_class(family)
    assert not (tmp_path / "sprung").exists()


TWO_CONFIGS = f"{SOURCE}\nclass Second(ConcreteConfig): ..."


@pytest.mark.parametrize(
    ("model", "source", "message"),
    [
        ("gone:Config", SOURCE, "there is no module 'gone'. Install its package"),
        ("mine.py:ConcreteConfig", SOURCE, "without its .py"),
        ("models.mine:Config", SOURCE, "'models' is treesweep's own package"),
        ("mine:", SOURCE, "expected MODULE:CLASS"),
        ("mine", SOURCE, "or give MODULE:CLASS"),
        ("mine:concreteconfig", SOURCE, "Did you mean 'ConcreteConfig'"),
        ("mine:Batch", SOURCE, "is not a subclass of models.config.ModelConfig"),
        ("mine:ConcreteConfig@new", SOURCE, "after @ come the 12 digits"),
        ("mine:X", "def broken(:", "SyntaxError: invalid syntax (mine.py, line 1)"),
        ("mine:X", "\nimport absent", "No module named 'absent' (mine.py, line 2)"),
        ("mine:X", "import sys\nsys.exit(0)", "SystemExit: 0 (mine.py, line 2)"),
        ("mine:X", "import json\njson.loads('')", "(char 0) (mine.py, line 2)"),
        ("mine:X", "from models.config import ModelConfig\nclass X(ModelConfig): ...", "must define build and name"),
        ("mine:X", "from models.api import Model\nclass X(Model): ...", "Name the subclass of models.config"),
        ("mine:ConcreteParser", TWO_CONFIGS, "Choose from: mine:ConcreteConfig, mine:Second"),
        ("mine:X", f"{SOURCE}\ndef f():\n  class Y(ConcreteConfig): ...\n  return Y\nX = f()", "at the top level"),
        ("mine:ConcreteConfig", f"{SOURCE}\ndef f(): import faulty", "SyntaxError: invalid syntax (faulty.py, line 1)"),
        ("mine:ConcreteConfig", edited('return "concrete"', "return self.size"), "no attribute 'size' (mine.py, line"),
        ("mine:ConcreteConfig", edited('return "concrete"', 'return "a b"'), "a name becomes a folder"),
        ("mine:ConcreteConfig", edited("NonNegativeFloat = 0.01", "list = []"), "sparsity must be of a type"),
        ("mine:ConcreteConfig", edited("inputs.vocabulary_size", "inputs.words"), "'words' (mine.py, line 37)"),
        ("mine:ConcreteConfig", edited("return ConcreteParser(", "ConcreteParser("), "Model, not NoneType"),
        ("mine:ConcreteConfig", edited("def parse", "def trees"), "ConcreteParser must define parse"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_fault_gets_one_message_before_anything_is_written(write, cli, data, tmp_path, model, source, message):
    write({"mine.py": source, "faulty.py": "def broken(:", "models/__init__.py": "", "models/mine.py": SOURCE})
    printed = cli("sweep", f"model={model}", f"data={data}", expect=2)
    assert message in printed.err.replace(f"{tmp_path}/", "")
    assert (printed.out, printed.err.count("\n"), (tmp_path / "runs").exists()) == ("", 1, False)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Brackets.from_spans(sentences.lengths, trees)", "list(trees)", "parse must return Brackets, not list"),
        ("(sentences.lengths, trees)", "(sentences.lengths + 1, trees)", "a tree for each of the 40"),
        ('{"loss": error', '{"total": error', "loss must return a dict with the key 'loss'"),
    ],
)
def test_a_wrong_result_fails_the_trial_with_its_cause(write, data, old, new, message):
    write({"mine.py": edited(old, new)})
    with pytest.raises(ContractError, match=message):
        train_here(MINE, f"data={data}")


def test_what_it_prints_on_import_is_not_a_result(write, capsys):
    write({"mine.py": f"{SOURCE}\nprint('hello')"})
    rows(MINE)
    assert capsys.readouterr() == ("", "hello\n")


def on_a_node(bundle, folder):
    """As it arrives in a process that has imported nothing of the driver's folder, and has not got it on its path."""
    sent = pickle.dumps(bundle)
    leave(folder)
    return pickle.loads(sent)


def test_a_node_runs_the_code_that_was_hashed_and_finds_data_in_its_own_copy(write, tmp_path):
    write(PACKAGE)
    (trial,) = trials("model=lab:Config")
    (tmp_path / "beside.py").write_text("SIZE = 2")
    bundle = on_a_node(CodeBundle([trial]), tmp_path)
    shutil.rmtree(tmp_path / "lab")
    write({"node/lab/__init__.py": "raise RuntimeError('another version')"})
    sys.path.append(str(tmp_path / "node"))
    assert bundle.why_unusable() is None
    inputs = SimpleNamespace(vocabulary_size=5, image_size=2)
    assert bundle.trials()[trial.id].configuration.model.build(inputs).looks.shape == (5, 2)
    assert (sys.modules["beside"].SIZE, sys.modules["lab"].__path__) == (1, [str(tmp_path / "node/lab")])


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        ("def later(): import library", "lacks library, which the model mine:ConcreteConfig imports. Install"),
        ("__import__('library')", "reports that the model mine:ConcreteConfig cannot be imported: ModuleNotFound"),
        ("try: import library\nexcept ImportError: ...", None),
    ],
)
def test_a_node_that_lacks_a_library_is_refused_whenever_it_joins(write, install, tmp_path, addition, message):
    from orchestrator.backends.ray.worker import TrialWorker

    write({"mine.py": f"{SOURCE}\n{addition}", "runs/running/probe_file": ""})
    install("library", "", {"library.py": ""})
    bundle = on_a_node(CodeBundle(trials(MINE)), tmp_path)
    probe_file = tmp_path / "runs/running/probe_file"
    fault = _inspect(probe_file, code_fingerprint(), bundle)
    assert fault.startswith(message) if message else fault is None

    shared = SimpleNamespace(probe_file=probe_file, bundle=bundle, form_of=lambda job, has_gpu: "cpu")
    late = SimpleNamespace(_shared=shared, _trials={}, _has_gpu=False)
    late._trainer = SimpleNamespace(no_gpu=None, results=lambda *_: [{}])
    late._results = TrialWorker._run(late, [])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ray.util.get_node_ip_address", lambda: "NODE")
        assert TrialWorker.step(late) == ({"done": True, "halt": f"the node NODE {fault}"} if message else {})
