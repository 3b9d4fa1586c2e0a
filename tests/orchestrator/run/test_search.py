import json
import shutil
from dataclasses import replace

import pytest

from data_pipelines.brackets import Brackets
from data_pipelines.errors import InputError
from data_pipelines.sources.layouts import read_source
from orchestrator.run.loading import load_sweep
from orchestrator.run.search import run_search
from orchestrator.spec.distributions import Distribution, draw
from orchestrator.spec.load import load_spec
from orchestrator.spec.rungs import most_epochs, rungs_of
from tests.support import ROOT, random_brackets


def margins(*arguments):
    spec = load_spec(["grid=search", "model.dim=1", "search.budget=null", *arguments])
    return [row.model.margin for row in spec.configurations]


def test_draws_are_seeded_within_their_bounds_and_more_of_them_extend_the_first():
    first = margins("search.samples=6")
    assert len(set(first)) == 6
    assert all(0.1 <= margin <= 0.4 for margin in first)
    assert margins("search.samples=9", "model.tau=LogUniform(1, 30)")[:6] == first
    assert margins("search.samples=6", "search.seed=2") != first


def test_whole_numbers_include_both_ends_and_lists_multiply_the_draws(tmp_path):
    grid = tmp_path / "space.yaml"
    grid.write_text(
        "model: vgnsl\nsearch: {samples: 40}\nconfigs:\n- {dim: 'randint(1, 3)', setting: [basic, hi]}\n"
        "exclude: {dim: 2, setting: hi}\n"
    )
    found = {(row.model.dim, row.model.setting) for row in load_spec([f"grid={grid}"]).configurations}
    assert found == {(1, "basic"), (2, "basic"), (3, "basic"), (1, "hi"), (3, "hi")}


@pytest.mark.parametrize("budget", [40, 70, 300])
def test_a_budget_buys_as_many_samples_as_fit(budget):
    spec = load_spec(["grid=search", f"search.budget={budget}"])
    assert most_epochs(spec.configurations, spec.settings) <= budget
    with pytest.raises(InputError, match=f"search.budget={budget}"):
        load_spec(["grid=search", f"search.budget={budget}", f"search.samples={len(spec.configurations) + 1}"])


def test_only_and_exclude_apply_to_every_sample_and_a_name_says_what_was_drawn(tmp_path):
    grid = tmp_path / "space.yaml"
    grid.write_text("extends: search\nexclude: {score: m}\n")
    assert {row.model.score for row in load_spec([f"grid={grid}"]).configurations} == {"ws", "mhi"}
    assert {row.model.score for row in load_spec(["grid=search", "only=1_ws_*"]).configurations} == {"ws"}
    rows = load_spec(["grid=table5", "only=original_hi", "model.margin=choice(0.1,0.2)", "search.samples=9"])
    assert sorted(row.name for row in rows.configurations) == ["original_hi_margin-0.1", "original_hi_margin-0.2"]


def test_a_search_warns_before_it_replaces_a_grids_rows(cli, data, tmp_path):
    shutil.copytree(ROOT / "tests/stores/format-1", tmp_path / "runs")
    path = tmp_path / "runs/sweeps/tiny/sweep.json"
    record = json.loads(path.read_text())
    record["data"]["fingerprint"] = read_source(data).corpus.fingerprint
    path.write_text(json.dumps(record | {"selected": {"original_hi": {}, "1_ws_mean_hi": {}}}))
    arguments = ["sweep", "grid=table5", "name=tiny", f"data={data}", "only=original_hi,1_ws_mean_hi", "--dry-run"]
    assert "replaces" not in cli(*arguments).err
    assert "replaces" in cli(*arguments, "search.reduction=2").err


def test_a_search_of_table5_takes_a_fraction_of_its_epochs():
    spec = load_spec(["grid=table5", "data=x", "search.reduction=3"])
    assert spec.is_search
    assert rungs_of(spec.configurations, spec.settings) == [(16, 1), (6, 3), (2, 9), (1, 30)]
    assert most_epochs(spec.configurations, spec.settings) == 5 * (16 + 6 * 2 + 2 * 6 + 21)
    assert not load_spec(["grid=table5"]).is_search
    assert not load_spec(["grid=search", "search.stop=false", "search.budget=200"]).is_search


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("grid=table5 model.margin=uniform(0,1)", "needs search.budget"),
        ("grid=table5 search.samples=3", "needs a distribution"),
        ("grid=search model.margin=unifrom(0,1)", "Did you mean 'uniform'"),
        ("grid=search model.margin=uniform(0.1", "put the value in quotes"),
        ("grid=search model.margin=uniform(1,0)", "must be less"),
        ("grid=search model.margin=uniform(0,inf)", "must be less"),
        ("grid=search model.margin=loguniform(0,1)", "above zero"),
        ("grid=search model.dim=randint(1,2.5)", "two whole numbers"),
        ("grid=search model.score=choice()", "a value is empty"),
        ("grid=search model.margin=uniform(-2,-1)", "model.margin=-1"),
        ("grid=vlg_table2 train.beta1=uniform(0,1) search.samples=2", "is a stage, so it cannot be sampled"),
        ("grid=search only=nothing", "unknown configuration"),
        ("grid=search seeds=1", "seeds=2 or more"),
        ("grid=search search.budget=5", "takes 27 epochs"),
        ("grid=baselines search.reduction=2", "two or more configurations"),
        ("grid=search images=real,random", "a sweep of its own"),
        ("grid=table5 search.samples=400 model.margin=uniform(0,1)", "limit of 5,000"),
    ],
)
def test_a_faulty_search_is_refused(cli, arguments, message):
    assert message in cli("sweep", *arguments.split(), expect=2).err


@pytest.mark.slow
@pytest.mark.parametrize("breaks_late", [False, True])
def test_collapsed_and_failed_configurations_lose_and_a_late_bloomer_can_win(tmp_path, data, breaks_late):
    names = ["stuck", "broken", "early", "late", "poor", "worse"]
    blocks = "".join(f"- {{name: {name}, dim: {dim}}}\n" for dim, name in enumerate(names, start=1))
    grid = tmp_path / "space.yaml"
    grid.write_text(f"model: vgnsl\nconfigs:\n{blocks}- {{model: baseline}}\n")
    arguments = [f"grid={grid}", f"data={data}", f"out={tmp_path}", "seeds=2", "epochs=9", "search.reduction=3"]
    workload = load_sweep(load_spec(arguments))
    workload = replace(workload, source=replace(workload.source, gold={}))
    lengths = workload.source.corpus.split("dev").sentences.lengths
    asked = {}

    def parse(name, seed, epoch):
        """The two seeds have the same trees for some of the 40 sentences."""
        if name == "stuck":
            return Brackets.from_spans(lengths, ([(start, n) for start in range(n)] for n in lengths))
        same = {"early": 30, "late": 20 if epoch == 1 else 36, "poor": 10, "worse": 0}[name]
        trees = random_brackets(lengths, epoch).spans()[:same] + random_brackets(lengths, 99 * seed).spans()[same:]
        return Brackets.from_spans(lengths, trees)

    def train(rung):
        for trial in (trial for trials in rung.plan.values() for trial in trials):
            name = trial.configuration.name
            asked[name] = trial.epochs
            last = {"broken": -1, "late": 4 if breaks_late else 9}.get(name, 9)
            for epoch in range(min(last, trial.epochs) + 1):
                rung.store.trial(trial.id).write_epoch(epoch, {}, {"dev": parse(name, trial.seed, epoch)})

    won = run_search(workload, train)
    first, second = ("early", "late") if breaks_late else ("late", "early")
    assert [candidate.name for candidate in won.search.candidates] == [
        first,
        second,
        "poor",
        "worse",
        "stuck",
        "broken",
    ]
    assert asked == {"stuck": 1, "broken": 1, "early": 9 if breaks_late else 3, "late": 9, "poor": 1, "worse": 1}
    assert won.search.candidates[4].standings[0].self_f1 == 100
    assert list(won.search.failed) == [
        f"{name} seed {n}" for name in ["broken", "late"][: 1 + breaks_late] for n in (1, 2)
    ]
    assert list(won.plan) == [first, "right_branching"]


@pytest.mark.parametrize(
    ("kind", "arguments", "drawn"),
    [
        ("uniform", ("0.1", "0.4"), [0.12289248681218716, 0.3339756376720344, 0.23152276943226807, 0.3170395533492824]),
        (
            "loguniform",
            ("2e-4", "5e-3"),
            [0.00025568450304334304, 0.002462122624208807, 0.0008201622963334975, 0.002053009280778068],
        ),
        ("randint", ("1", "6"), [5, 2, 4, 4]),
        ("choice", ("ws", "m", "mhi"), ["ws", "m", "mhi", "ws"]),
    ],
)
def test_draws_are_those_that_ray_tune_gave_so_stored_trials_keep_their_ids(kind, arguments, drawn):
    assert draw(Distribution(kind, arguments), 4, seed=7) == (
        drawn if kind == "choice" else pytest.approx(drawn, rel=1e-12)
    )
