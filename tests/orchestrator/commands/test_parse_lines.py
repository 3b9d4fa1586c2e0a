"""`parse` answers every line of its input."""

import io
from types import SimpleNamespace

import pytest

from tests.stores.recording import RECORDED

pytestmark = pytest.mark.slow

SWEEP = RECORDED.with_name("format-1") / "sweeps/tiny"


@pytest.mark.parametrize(
    ("text", "lines"), [(b"a cat\n\n \n", 3), (b"\r\na cat\r\n\r\n", 3), (b"a cat", 1), (b"\n", 1), (b"", 0)]
)
def test_the_output_has_a_line_for_each_line_of_the_input(cli, tmp_path, monkeypatch, text, lines):
    (tmp_path / "text.txt").write_bytes(text)
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=io.BytesIO(text)))
    assert cli("parse", SWEEP, "first", "text.txt").out.count("\n") == lines
    assert cli("parse", SWEEP, "first", "--json").out.count("\n") == lines
