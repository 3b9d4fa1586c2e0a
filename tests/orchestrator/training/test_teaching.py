"""Teachers: their trials, their effect on a pupil, and what the table says of them."""

import csv
import shutil

import numpy as np
import pytest

from data_pipelines.brackets import Brackets
from data_pipelines.errors import InputError
from models.checks import check_trees
from models.structs.attachment import attached_high
from orchestrator.run.loading import load_sweep
from orchestrator.selection.agreement import self_f1
from orchestrator.spec.load import load_spec
from orchestrator.spec.plan import make_plan, with_stages
from tests.support import demo, penn, random_brackets
from tests.sweep_support import reported, scored, train_here

GRID = """
seeds: 2
epochs: 2
model: {nonterminals: 6, preterminals: 8, rank: 8, symbol_size: 16, latent_size: 0}
train: {batch_size: 32, learning_rate: 0.02, focus: 3}
configs:
  - {name: left, model: baseline, shape: left_branching}
  - {name: right, model: baseline, shape: right_branching}
  - {name: vg, model: vgnsl, dim: 1}
  - {name: pupil, model: %s, teachers: "%s"}
"""


@pytest.fixture
def grid(tmp_path, data):
    def arguments(teachers, family="low_rank_pcfg"):
        text = GRID % (family, teachers)
        unread = "rank: 8, " if family == "pcfg" else ", latent_size: 0"
        (tmp_path / "grid.yaml").write_text(text.replace(unread, ""))
        return [f"grid={tmp_path}/grid.yaml", f"data={data}", f"out={tmp_path}/runs", "only=pupil"]

    return arguments


def pupils(arguments):
    return make_plan(load_spec(arguments), data="d", word_vectors=None)["pupil"]


def last_trees(sweep, trial):
    return sweep.store.trial(trial.id).trees(trial.epochs, "test")


@pytest.mark.parametrize("family", ["low_rank_pcfg", "pcfg"])
@pytest.mark.parametrize("teacher", ["left", "right"])
def test_a_pupil_takes_after_its_teacher(grid, family, teacher):
    sweep = train_here(*grid(teacher, family), "seeds=1")
    (pupil,) = sweep.plan["pupil"]
    assert self_f1([last_trees(sweep, pupil), last_trees(sweep, pupil.stages[0])], "pcfg") > 90


def test_a_teacher_is_part_of_its_pupils_id(grid):
    teachers = ["", "left", "right", "left,right", "vg", "high(vg)", "consensus(vg)", "consensus(vg+left)"]
    assert len({pupils(grid(entry))[0].id for entry in teachers}) == len(teachers)
    assert pupils(grid("vg"))[0].id != pupils([*grid("vg"), "model.margin=0.5"])[0].id
    assert pupils(grid(" VG "))[0].id == pupils(grid("vg"))[0].id


@pytest.mark.parametrize("teacher", ["vg", "high(vg)", "consensus(vg+left)"])
def test_each_seed_has_teachers_of_its_own_so_that_one_more_changes_no_id(grid, teacher):
    trials = pupils(grid(teacher))
    assert {stage.seed for stage in with_stages([trials[1]])} == {2}
    assert [trial.id for trial in pupils([*grid(teacher), "seeds=3"])[:2]] == [trial.id for trial in trials]


@pytest.mark.parametrize(
    ("teachers", "message"),
    [
        ("lfet", "teachers: unknown configuration 'lfet'"),
        ("pupil", "pupil is taught by itself"),
        ("consensus(left", "a teacher is a row's name"),
    ],
)
def test_a_faulty_teacher_is_refused(grid, teachers, message):
    with pytest.raises(InputError, match=message):
        load_spec(grid(teachers))


@pytest.mark.slow
def test_a_file_teaches_by_its_content_and_its_pupil_is_marked(grid, tmp_path, data):
    file = tmp_path / "trees.txt"
    captions = (data / "train_caps.txt").read_text().splitlines()
    file.write_text(
        "".join(
            "( " * (len(words) - 1) + words[0] + "".join(f" {word} )" for word in words[1:]) + "\n"
            for words in map(str.split, captions)
        )
    )
    sweep = train_here(*grid(f"file({file})"))
    taught_by_row = train_here(*grid("left"), "name=by_row")
    assert last_trees(sweep, sweep.plan["pupil"][0]) == last_trees(taught_by_row, taught_by_row.plan["pupil"][0])
    (table, *_), folder = reported(sweep)
    assert table.rows[0][0] == "pupil (!)"
    assert "may be gold" in next(csv.DictReader((folder / "results.csv").open()))["flags"]
    assert (
        train_here(*grid(f"file({shutil.copy(file, tmp_path / 'moved.txt')})")).plan["pupil"][0].id
        == sweep.plan["pupil"][0].id
    )


def test_a_file_of_other_sentences_is_refused(grid, tmp_path):
    (tmp_path / "dev.txt").write_text("\n".join(map(penn, demo().gold["dev"].trees[:40])))
    with pytest.raises(InputError, match=r"dev\.txt.*320"):
        train_here(*grid(f"file({tmp_path}/dev.txt)"))


@pytest.mark.slow
def test_the_recipe_gives_the_same_trees_with_no_gold_and_no_true_images(data, tmp_path):
    bare = shutil.copytree(data, tmp_path / "bare", ignore=shutil.ignore_patterns("*_trees.txt"))
    np.save(bare / "train_ims.npy", np.ones((320, 1), np.float32))
    small = [
        "model.nonterminals=6",
        "model.preterminals=8",
        "model.rank=8",
        "model.symbol_size=16",
        "model.classes=8",
        "train.steps=5",
    ]
    files = []
    for folder in (data, bare):
        sweep = train_here("grid=best", f"data={folder}", f"out={folder}-runs", "seeds=1", "only=focused_pcfg", *small)
        files.append((reported(sweep)[1] / "trees/focused_pcfg/seed1.test.txt").read_text())
    assert files[0] == files[1]
    assert files[0].count("\n") == 40


def test_attaching_high_closes_the_phrase_after_each_lone_word():
    # dogs (sit (on ((a table) (near (it all)))))
    low = [(0, 8), (1, 8), (2, 8), (3, 8), (3, 5), (5, 8), (6, 8)]
    high = [(0, 8), (1, 8), (2, 8), (2, 5), (3, 5), (5, 8), (6, 8)]
    assert attached_high(Brackets.from_spans([2, 8], [[(0, 2)], low])) == Brackets.from_spans([2, 8], [[(0, 2)], high])
    trees = random_brackets(list(range(1, 30)) * 5, 0)
    check_trees(attached_high(trees), trees.lengths)


def test_the_question_of_images_is_asked_of_the_recipe_itself():
    best, images = (
        make_plan(load_spec([f"grid={grid}"]), data="d", word_vectors="v") for grid in ("best", "best_images")
    )
    assert best["focused_pcfg"][0].id == images["focused_pcfg"][0].id
    control = images["image_teacher_shuffled"][0]
    assert {stage.group for stage in control.stages} == {"class_edge", "grounded_shuffled"}


def test_more_epochs_lengthen_the_pupil_and_leave_its_teachers_alone(tmp_path):
    (tmp_path / "grid.yaml").write_text(
        "model: low_rank_pcfg\nconfigs:\n"
        "- {name: first, epochs: 2}\n- {name: teacher, start: first, epochs: 1}\n"
        "- {name: pupil, teachers: teacher, epochs: 3}\n- {name: other, epochs: 4}\n"
    )
    short, long = (
        make_plan(load_spec([f"grid={tmp_path}/grid.yaml", *more]), data="d", word_vectors=None)
        for more in ([], ["epochs=7"])
    )
    assert [trials[0].epochs for trials in long.values()] == [2, 1, 7, 7]
    assert long["pupil"][0].id == short["pupil"][0].id


@pytest.mark.slow
def test_a_collapse_is_judged_without_the_punctuation_that_is_put_back(grid, data):
    for split in ("train", "dev", "test"):
        (data / f"{split}_trees.txt").unlink(missing_ok=True)
        lines = (data / f"{split}_caps.txt").read_text().splitlines()
        marked = [line + " ." * (1 + number % 4) for number, line in enumerate(lines)]
        (data / f"{split}_caps.txt").write_text("\n".join(marked))
    sweep = train_here(*grid("right"), "seeds=1", "tokens=words", "train.focus=10", "epochs=3")
    assert "collapsed: trees are almost all right-branching" in scored(sweep).configs[0].flags


@pytest.mark.slow
def test_the_recipe_finds_its_direction_and_mirrors_its_trees(data, tmp_path):
    for split in ("train", "dev", "test"):
        (data / f"{split}_trees.txt").unlink(missing_ok=True)
        lines = (data / f"{split}_caps.txt").read_text().splitlines()
        (data / f"{split}_caps.txt").write_text("\n".join(line.removesuffix(".") for line in lines))
    mirror = shutil.copytree(data, tmp_path / "mirror")
    for file in mirror.glob("*_caps.txt"):
        file.write_text("\n".join(" ".join(line.split()[::-1]) for line in file.read_text().splitlines()))
    small = ["seeds=1", "model.preterminals=8", "model.classes=8", "train.steps=5", "only=focused_pcfg,edge"]
    forwards, backwards = (
        train_here("grid=best", f"data={folder}", f"out={folder}-runs", *small) for folder in (data, mirror)
    )
    for row in forwards.plan:
        assert last_trees(backwards, backwards.plan[row][0]) == last_trees(forwards, forwards.plan[row][0]).mirrored()
    (table, *_), _ = reported(backwards)
    assert table.rows[1][0].startswith("focused_pcfg (+punct)")
    assert any("branches to the left, so it is read backwards" in note for note in table.notes)
    forced = load_sweep(load_spec(["grid=best", f"data={mirror}", f"out={mirror}-runs", "direction=right"]))
    assert {trial.text.direction for trial in forced.trials()} == {"right"}
