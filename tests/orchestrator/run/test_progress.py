import queue

from orchestrator.run import progress
from orchestrator.run.loading import load_sweep
from orchestrator.spec.load import load_spec


def test_the_time_left_leaves_out_the_workers_start(data, tmp_path, monkeypatch):
    arguments = ["grid=table5", "only=original_hi", "seeds=2", "epochs=10", f"data={data}", f"out={tmp_path}"]
    pending = load_sweep(load_spec(arguments), dry_run=True).progress()
    now = 0
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)
    shown = progress.Progress(pending, total=2)
    estimates = []
    for trial in pending:
        shown.started(trial)
    for epoch in (1, 2):
        now = 60 + 3 * epoch
        for trial in pending:
            shown.finished_epoch(trial, epoch, {})
        estimates.append(shown.activity().seconds_left)
    assert estimates == [None, 8 * 3]


def test_a_log_gets_a_line_during_a_long_epoch(data, tmp_path, monkeypatch):
    arguments = ["grid=table5", "only=original_hi", "seeds=1", f"data={data}", f"out={tmp_path}"]
    pending = load_sweep(load_spec(arguments), dry_run=True).progress()
    lines = queue.Queue()
    monkeypatch.setattr(progress, "say", lines.put)
    monkeypatch.setattr(progress, "_SECONDS_OF_SILENCE", 0.01)
    shown = progress.Progress(pending, total=1)
    shown.started(*pending)
    with shown:
        assert lines.get(timeout=60).endswith("elapsed] training original_hi seed 1")
