"""How commands that share a store keep off each other's work."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from orchestrator.store.claims import LAPSE_SECONDS, Claims
from orchestrator.store.layout import Store


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def test_of_many_that_claim_at_once_each_key_goes_to_at_most_one(store):
    def claim_all(claims):
        return [key for key in map(str, range(30)) if claims.claim([key])]

    with Claims(store) as one, Claims(store) as two, Claims(store) as three, ThreadPoolExecutor(3) as threads:
        won = [key for keys in threads.map(claim_all, [one, two, three]) for key in keys]
        assert 0 < len(won) == len(set(won))
    assert list(store.running.iterdir()) == []


def test_a_lock_is_held_by_one_at_a_time(store, monkeypatch):
    monkeypatch.setattr("random.uniform", lambda *_: int.from_bytes(os.urandom(1)) / 10_000)
    counter = store.root / "counter"
    counter.write_text("0")

    def count(_):
        with Claims(store) as claims:
            for _ in range(5):
                with claims.holding("counter"):
                    value = int(counter.read_text())
                    time.sleep(0.005)
                    counter.write_text(str(value + 1))

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(count, range(3)))
    assert counter.read_text() == "15"


def test_a_claim_lapses_with_its_process_or_its_heartbeat(store):
    with Claims(store) as other:
        other.claim(["trial"])
        notice = json.loads(other.file.read_text())
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass

    def is_free(age=0, **changes):
        other.file.write_text(json.dumps(notice | changes))
        os.utime(other.file, (time.time() - age,) * 2)
        with Claims(store) as claims:
            return claims.claim(["trial", "free"]) == {"trial", "free"}

    assert not is_free()
    assert is_free(pid=ended.pid)
    assert not is_free(pid=ended.pid, machine="another")
    assert is_free(LAPSE_SECONDS + 5, machine="another")
