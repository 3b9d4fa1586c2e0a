"""A teacher from outside the package."""

import pytest

from data_pipelines.errors import InputError
from models.config import ContractError
from orchestrator.spec.load import load_spec
from orchestrator.spec.plan import make_plan
from orchestrator.training.loop import CPU
from orchestrator.training.teaching import votes_for
from tests.outside_support import EXAMPLE, forget_modules, importing_from
from tests.support import treesweep
from tests.sweep_support import reported, train_here, training_data
from tests.test_docs import blocks

PAGE = "docs/own-teacher.md"
SOURCE = (EXAMPLE / "chunk_teacher.py").read_text()
TEACHER = "chunk_teacher:ChunkTeacher"
PUPIL = ["model=low_rank_pcfg", "seeds=1", "epochs=1", "model.nonterminals=3", "model.preterminals=4", "model.rank=3"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "chunk_teacher.py").write_text(SOURCE)
    monkeypatch.chdir(tmp_path)
    with importing_from(tmp_path):
        yield tmp_path


def pupil_id(teacher=TEACHER):
    (trials,) = make_plan(load_spec([*PUPIL, f"teachers={teacher}"]), data="d", word_vectors=None).values()
    return trials[0].id


def test_the_page_shows_the_file_in_under_25_lines():
    assert blocks(PAGE, "python") == [SOURCE]
    assert SOURCE.count("\n") < 25


@pytest.mark.ray
def test_the_pages_grid_runs(project, data):
    (project / "chunks.yaml").write_text(blocks(PAGE, "yaml")[0])
    treesweep("sweep", "grid=chunks.yaml", f"data={data}", "seeds=1", "cpus=1")
    trees = {path.read_text() for path in project.glob("runs/sweeps/chunks/trees/*/seed1.test.txt")}
    assert len(trees) == 3


def test_its_code_and_settings_enter_the_pupils_id(project):
    first = pupil_id()
    assert pupil_id(f"{TEACHER}(markers=on)") != first
    for edit, is_same in (("# a comment\n" + SOURCE, True), (SOURCE.replace(".lower()", ""), False)):
        (project / "chunk_teacher.py").write_text(edit)
        forget_modules(project)
        assert (pupil_id() == first) == is_same


@pytest.mark.slow
def test_its_votes_are_converted_for_the_pupil_and_its_sweep_opens_without_it(project, data, cli):
    (data / "train_caps.txt").write_text("Look , a red dog ; on the sofa .\n" * 320)
    sweep = train_here(*PUPIL, f"data={data}", f"teachers={TEACHER}", "tokens=words", "direction=left")
    (trial,) = sweep.trials()
    votes = votes_for(trial, sweep.train, training_data(sweep), sweep.store.trial(trial.id), CPU)
    # The pupil reads: sofa the on dog red a look
    assert votes.spans.spans()[0] == [(0, 2), (2, 6)]
    _, folder = reported(sweep)
    (project / "chunk_teacher.py").unlink()
    forget_modules(project)
    assert "low_rank_pcfg" in cli("report", folder).out


@pytest.mark.parametrize(
    ("teacher", "message"),
    [
        (f"{TEACHER}(marker=on)", "unknown setting 'marker'. Did you mean 'markers'"),
        (f"{TEACHER}(nothing)", "unknown configuration 'nothing'"),
        ("chunk_teacher:Chunks", "unknown class 'Chunks'"),
        ("chunk_teacher:Brackets", "not a subclass of models.teacher.Teacher"),
        ("chunk_teacher:Teacher", "must define votes"),
    ],
)
def test_a_faulty_entry_is_refused(project, teacher, message):
    with pytest.raises(InputError, match=message):
        pupil_id(teacher)


def test_votes_on_other_sentences_are_refused(project, data):
    (project / "chunk_teacher.py").write_text(SOURCE.replace("lengths,", "lengths + 1,"))
    with pytest.raises(ContractError, match="must vote on every sentence"):
        train_here(*PUPIL, f"data={data}", f"teachers={TEACHER}")
