"""Every family trains and parses on a simulated GPU as it does on the CPU, with no tensor on the wrong device."""

import pytest
import torch

from models.low_rank.model import LowRankPCFG
from models.registry import FAMILIES
from orchestrator.run.loading import load_sweep
from orchestrator.spec.load import load_spec
from orchestrator.store.layout import TrialFolder
from orchestrator.training.loop import train
from orchestrator.training.packs import train_together
from tests.second_device import WrongDevice, second_device
from tests.support import write_data
from tests.sweep_support import training_data

SIZES = """
seeds: 1
epochs: 1
train: {steps: 2, batch_size: 3}
model: {symbol_size: 8, word_size: 10, lstm_size: 10, nonterminals: 3, preterminals: 4}
"""
CAPTIONS = """
configs:
  - {model: baseline, shape: [edge, random]}
  - {model: vgnsl, dim: [1, 16], embedding_size: 16, setting: hi}
  - {model: onlstm}
  - {model: pcfg, latent_size: 0, decoder: viterbi, teachers: edge}
  - {model: vc_pcfg}
  - {model: lc_pcfg}
  - {model: low_rank_pcfg, simple: true}
  - {model: low_rank_pcfg, normalised: true, rank: 4, teachers: simple_pcfg}
  - {model: class_edge, tokens: segments}
  - model: pcfg_ensemble
    tokens: segments
    teachers: class_edge
    sentence_grammars: 1
    segment_grammars: 1
    loose_grammars: 0
"""
OBJECTS = """
train_on: bag
configs:
  - &parts {name: simclr, model: simclr, image_side: 16, encoder_width: 2}
  - {<<: *parts, name: scan, model: scan, start: simclr}
  - {<<: *parts, name: retrieval, model: retrieval, start: scan}
  - {<<: *parts, name: v_pcfg, model: vision_pcfg, grounded: true, start: scan}
  - {<<: *parts, name: vlgrammar, model: vlgrammar, start: scan}
"""


@pytest.fixture
def captions(tmp_path):
    return write_data(tmp_path / "data", train=12, held_out=2)


def spec_of(folder, configs, *settings):
    (folder / "grid.yaml").write_text(SIZES + configs)
    return load_spec([f"grid={folder / 'grid.yaml'}", f"out={folder / 'runs'}", *settings])


def assert_alike(ours, on_cpu, trial):
    losses = [folder.metrics(trial.epochs).get("loss", 0) for folder in (ours, on_cpu)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-3), trial.label
    outputs = {"language", "vision"} if trial.train_on else {"language"}
    for output in outputs.intersection(trial.configuration.model.abilities):
        assert ours.trees(trial.epochs, "test", output) == on_cpu.trees(trial.epochs, "test", output), trial.label


def test_every_family_is_covered(tmp_path):
    rows = [row for configs in (CAPTIONS, OBJECTS) for row in spec_of(tmp_path, configs).configurations]
    assert {row.family for row in rows} == set(FAMILIES)


@pytest.mark.slow
@pytest.mark.parametrize("configs", [CAPTIONS, OBJECTS], ids=["captions", "objects"])
def test_each_trial_has_the_cpus_loss_and_trees(tmp_path, captions, small_partit, text_model, configs):
    folder = captions if configs == CAPTIONS else small_partit
    sweep = load_sweep(spec_of(tmp_path, configs, f"data={folder}", f"text_model={text_model}"))
    data = training_data(sweep)
    for trial in sweep.pending():
        on_cpu = sweep.store.trial(trial.id)
        ours = TrialFolder(tmp_path / "second" / trial.id)
        list(train(trial, data, on_cpu))
        with second_device() as device:
            list(train(trial, data, ours, device=device))
        assert_alike(ours, on_cpu, trial)


@pytest.mark.slow
def test_a_trial_resumes_there_alone_and_in_a_pack(tmp_path, captions):
    settings = ["model=vgnsl", "model.embedding_size=16", "model.dim=1", "seeds=1", "epochs=3"]
    sweep = load_sweep(load_spec([*settings, f"data={captions}", f"out={tmp_path / 'runs'}"]))
    data = training_data(sweep)
    (trial,) = sweep.pending()
    on_cpu = sweep.store.trial(trial.id)
    ours = TrialFolder(tmp_path / "second" / trial.id)
    list(train(trial, data, on_cpu))
    next(train(trial, data, ours))
    with second_device() as device:
        next(train(trial, data, ours, device=device))
        list(train_together([trial], data, [ours], device=device))
    assert_alike(ours, on_cpu, trial)


@pytest.mark.parametrize(
    ("slip", "error"),
    [
        (lambda lexicon: lexicon + torch.zeros(lexicon.shape), WrongDevice),
        (lambda lexicon: torch.zeros(lexicon.shape)[lexicon.argmax(0)], WrongDevice),
        (lambda lexicon: torch.from_numpy(lexicon.detach().numpy()), RuntimeError),
    ],
    ids=["zeros with no device", "its indices on the CPU's tensor", "numpy"],
)
def test_a_slip_that_the_cpu_hides_is_caught(tmp_path, captions, monkeypatch, slip, error):
    lexicon = LowRankPCFG.lexicon
    monkeypatch.setattr(LowRankPCFG, "lexicon", lambda model: slip(lexicon(model)))
    sweep = load_sweep(spec_of(tmp_path, CAPTIONS, "only=simple_pcfg", f"data={captions}"))
    (trial,) = sweep.pending()
    with second_device() as device, pytest.raises(error, match=r"on the CPU|numpy"):
        list(train(trial, training_data(sweep), sweep.store.trial(trial.id), device=device))
