"""`parse` answers every line of its input, and gives no probability to what a grammar cannot generate."""

import io
import json
import math
import shutil

import pytest

import treesweep
from tests.stores.recording import RECORDED

pytestmark = pytest.mark.slow

SWEEP = RECORDED.with_name("format-1") / "sweeps/tiny"


@pytest.mark.parametrize(
    ("text", "lines"), [(b"a cat\n\n \n", 3), (b"\r\na cat\r\n\r\n", 3), (b"a cat", 1), (b"\n", 1), (b"", 0)]
)
def test_the_output_has_a_line_for_each_line_of_the_input(cli, tmp_path, monkeypatch, text, lines):
    (tmp_path / "text.txt").write_bytes(text)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text)))
    assert cli("parse", SWEEP, "first", "text.txt").out.count("\n") == lines
    assert cli("parse", SWEEP, "first", "--json").out.count("\n") == lines


@pytest.mark.parametrize("row", ["focused_pcfg", "lc_pcfg"])
def test_a_sentence_of_one_word_is_impossible(cli, tmp_path, row):
    shutil.copytree(RECORDED.with_name("teachers-inputs"), tmp_path, dirs_exist_ok=True)
    lines = ["dog", "dog .", "a dog"]  # these rows see no punctuation
    (tmp_path / "text.txt").write_text("\n".join(lines))
    printed = cli("parse", f"exported/{row}", "text.txt", "--json").out
    found = treesweep.load_parser(f"exported/{row}").log_prob(lines)
    assert found[:2] == [-math.inf, -math.inf]
    assert -math.inf < found[2] < 0
    assert [json.loads(line)["log_prob"] for line in printed.splitlines()] == [None, None, found[2]]
