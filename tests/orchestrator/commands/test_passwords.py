"""No message and no stored file shows the password of a URI."""

import base64
import subprocess
import sys
from contextlib import suppress

import pytest
import sqlalchemy
from hypothesis import assume, given
from hypothesis import strategies as st

import treesweep
from data_pipelines.errors import InputError, one_line, redacted
from orchestrator.backends.mlflow.location import with_escaped_login
from orchestrator.run.readiness import tracking
from tests.http_support import serving
from tests.sweep_support import train_here

# Every piece of a password is one of these two, so that a piece that escapes is noticed.
PIECES = ("Qz7", "Jx9")
PASSWORDS = [f"Qz7{sign}Jx9" for sign in ("/", "@", "?", "#", ":", " ", "%", "[", "//", "/@", "@/", "&", "'", "é")]


def shows_password(text):
    return any(piece.lower() in text.lower() for piece in PIECES)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("http://me:a/b@lab:5000/x failed", "http://lab:5000/x failed"),
        ("http://me@lab.org:12/b@c@lab", "http://lab"),
        ("https://TOKEN@lab", "https://lab"),
        ("/home/me/http:/me:a/b@lab: not a store", "/home/me/http:/lab: not a store"),
        ("redis://:a@lab and s3://KEY:a/b@bucket", "redis://lab and s3://bucket"),
        ("postgresql://me:a@lab/db?password=b@c&sslmode=require", "postgresql://lab/db?password=...&sslmode=require"),
        ("s3://bucket/runs?region=x&secret_key=a/b", "s3://bucket/runs?region=x&secret_key=..."),
        ("mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3Da", "mssql+pyodbc:///?odbc_connect=..."),
    ],
)
def test_a_login_is_removed_and_the_address_stays(text, shown):
    assert redacted(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        "http://lab:5000 failed. Write to me@lab.org",
        "http://lab: it failed. Write to me@lab.org",
        "abfs://container@account.dfs.core.windows.net/runs",
        "sqlite:////home/me@lab/a:b@c/mlflow.db",
        "models:/parser@champion",
        "postgresql://lab:5432/db?user=me@lab",
        "http://[::1]:5000 and me@lab",
    ],
)
def test_a_uri_without_a_password_is_left_as_it_is(text):
    assert redacted(text) == text


@given(st.text("Qz7/@?#: []&;'\"\\é", min_size=1))
def test_any_password_reaches_the_database_whole_and_is_never_shown(password):
    uri = with_escaped_login(f"postgresql://me:{password}@lab:5432/runs?application_name=a@b")
    parsed = sqlalchemy.make_url(uri)
    assert (parsed.password, parsed.host, parsed.database) == (password, "lab", "runs")
    assert with_escaped_login(uri) == uri
    assert redacted(uri) == "postgresql://lab:5432/runs?application_name=a@b"


@given(st.text("Qz7/@?#: []&;'\"\\é"), st.integers(10, 60))
def test_a_message_that_is_cut_short_shows_no_part_of_a_password(password, width):
    assume(" " not in password.partition("@")[2])  # that would read as a whole URI, and then other words
    assert "Q" not in one_line(f"cannot reach s3://key:Q{password}Q@bucket/runs", width)


@pytest.mark.parametrize("password", PASSWORDS[:-1])
def test_a_server_gets_the_password_as_typed_and_its_refusal_does_not_show_it(password):
    logins = set()

    def refuse(request, _):
        logins.add(base64.b64decode(request.headers["Authorization"].split()[1]).decode())
        return 401, {}, b"no"

    with serving(refuse) as address:
        finding = tracking(f"http://me:{password}@{address}")
    assert logins == {f"me:{password}"}
    assert finding.detail.startswith(f"http://{address}: it refuses these credentials")
    assert not shows_password(finding.detail)


@pytest.mark.parametrize(
    "command",
    [
        "sweep model=baseline out=s3://{}",
        "sweep model=baseline data=s3://{}",
        "sweep model=baseline seeds=https://{}",
        "sweep model=baseline https://{}",
        "sweep grid=https://{}",
        "sweep model=https://{}",
        "sweep model=baseline experiment=https://{}",
        "sweep model=baseline trees=s3://{}",
        "sync tracking_uri=https://{}",
        "prepare coco zips set --download --mirror https://{}",
        "status s3://{}",
        "report https://{}",
        "evaluate https://{0} https://{0}",
    ],
)
def test_no_fault_in_the_input_shows_a_password(cli, command):
    for password in PASSWORDS:
        arguments = [word.format(f"me:{password}@127.0.0.1:9/runs") for word in command.split()]
        printed = cli(*arguments, expect=2)
        assert not shows_password(printed.out + printed.err), printed.err


def test_neither_the_parser_of_arguments_nor_a_traceback_shows_a_password(cli, capsys, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.__excepthook__)
    with pytest.raises(SystemExit):
        cli("sync", "runs", "tracking_uri=http://me:Qz7/Jx9@127.0.0.1:9")
    assert "unrecognized arguments: tracking_uri=http://127.0.0.1:9" in capsys.readouterr().err
    sys.excepthook(ValueError, ValueError("no route to http://me:Qz7/Jx9@127.0.0.1:9"), None)
    assert capsys.readouterr().err == "ValueError: no route to http://127.0.0.1:9\n"


@pytest.mark.parametrize(
    ("uri", "message"),
    [("me:Qz7/Jx9@127.0.0.1:9", "begins with its scheme"), ("http://127.0.0.1:9/Qz7@127.0.0.1", "Write %2F")],
)
def test_a_tracking_uri_that_has_two_readings_is_refused(uri, message):
    with pytest.raises(InputError, match=message) as raised:
        tracking(uri)
    assert not shows_password(str(raised.value))


@pytest.mark.slow
def test_a_sweep_whose_server_fails_prints_and_stores_no_password(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("orchestrator.backends.mlflow.mirror._PAUSES_BEFORE_A_REPEAT", ())
    grid = tmp_path / "grid.yaml"
    with serving(lambda *_: (500, {}, b"")) as address:
        # A preset is listed in the notes of the table.
        grid.write_text(f"model: baseline\nseeds: 1\ngenerated:\n  tracking_uri: http://me:Qz7/Jx9@{address}\n")
        train_here(f"grid={grid}")
        printed = cli("sweep", f"grid={grid}")
    assert f"MLflow at http://{address} lacks some of this sweep" in printed.err
    assert not shows_password(printed.out + printed.err)
    files = [path for path in (tmp_path / "runs").rglob("*") if path.is_file()]
    assert [path for path in files if b"Qz7/" in path.read_bytes() or b"Qz7%2F" in path.read_bytes()] == []


def test_the_python_api_keeps_a_password_off_its_childs_command_line(monkeypatch):
    commands = []

    def start(command, **_):
        commands.append(command)
        raise ChildProcessError

    monkeypatch.setattr(subprocess, "Popen", start)
    with suppress(ChildProcessError):
        treesweep.sweep("baselines", settings={"tracking_uri": "http://me:Qz7@127.0.0.1:9"})
    assert len(commands) == 1
    assert not shows_password(str(commands))
