"""treesweep replaces or deletes only what it wrote itself and nobody has changed since, on a disk and in a bucket."""

import pytest

from data_pipelines.errors import InputError
from data_pipelines.storage.files import files_in, read_bytes, write_atomically
from data_pipelines.storage.own_files import LEDGER, OwnFiles, check_new_folder, free_name
from tests.data_pipelines.test_remote import bucket, server  # noqa: F401
from tests.stores.recording import RECORDED


@pytest.fixture(params=["tmp_path", pytest.param("bucket", marks=pytest.mark.slow)])
def folder(request):
    return request.getfixturevalue(request.param) / "out"


def contents(folder):
    names = files_in(folder, recursive=True).keys() - {LEDGER}
    return {name: read_bytes(folder / name, limit=99).decode() for name in names}


def written(folder, files):
    own = OwnFiles.load(folder)
    for name, text in files.items():
        own.write(name, text)
    own.save()
    return own


def test_only_unchanged_files_are_replaced_or_deleted(folder):
    written(folder, {"a.md": "1", "sub/b.md": "1", "stale.md": "1", "stale-edited.md": "1"})
    for name in ("sub/b.md", "stale-edited.md", "theirs.md", "same.md"):
        write_atomically(folder / name, "mine")
    own = written(folder, {"a.md": "2", "sub/b.md": "2", "theirs.md": "2", "same.md": "mine"})
    own.remove(["stale.md", "stale-edited.md", "absent.md"])
    assert [kept.kept_as.name for kept in own.kept] == ["b.kept.md", "theirs.kept.md"]
    assert contents(folder) == {
        **dict.fromkeys(["a.md", "sub/b.md", "theirs.md"], "2"),
        **dict.fromkeys(["sub/b.kept.md", "theirs.kept.md", "same.md", "stale-edited.md"], "mine"),
    }


def test_a_second_edit_does_not_replace_the_first(folder):
    for edit in ("first", "second"):
        write_atomically(folder / "a.md", edit)
        written(folder, {"a.md": "ours"})
    assert contents(folder) == {"a.md": "ours", "a.kept.md": "first", "a.kept-2.md": "second"}
    assert free_name(folder / "a.md").name == "a-2.md"
    assert free_name(folder / "a.md", content=b"ours").name == "a.md"


def test_with_a_damaged_ledger_every_file_is_the_users(folder):
    written(folder, {"a.md": "1"})
    write_atomically(folder / LEDGER, "{")
    assert OwnFiles.load(folder).users_files(["a.md", "absent.md"]) == ["a.md"]


def test_only_an_absent_or_empty_folder_is_new(folder):
    check_new_folder(folder)
    write_atomically(folder / ".hidden", "mine")
    for taken in (folder, folder / ".hidden"):
        with pytest.raises(InputError, match="Name a new folder"):
            check_new_folder(taken)


def test_links_folders_and_files_outside_are_never_own(tmp_path):
    own = written(tmp_path / "out", {"a.md": "1", "../outside.md": "1"})
    (tmp_path / "out/a.md").unlink()
    (tmp_path / "out/a.md").symlink_to(tmp_path / "outside.md")
    own.remove(["../outside.md"])
    own.write("a.md", "2")
    assert (tmp_path / "out/a.kept.md").is_symlink()
    assert (tmp_path / "out/a.kept.md").read_text() == "1"
    (tmp_path / "out/b.md").mkdir()
    with pytest.raises(InputError, match="in the way"):
        own.write("b.md", "2")


@pytest.mark.slow
def test_report_keeps_an_edit_in_a_bucket(bucket, cli):  # noqa: F811
    frozen = RECORDED.with_name("format-1")
    for name in files_in(frozen, recursive=True):
        write_atomically(bucket / name, (frozen / name).read_bytes())
    folder = bucket / "sweeps/tiny"
    write_atomically(folder / "results.md", "mine")
    assert "results.kept.md" in cli("report", folder).err
    assert read_bytes(folder / "results.kept.md", limit=9) == b"mine"
    assert "kept" not in cli("report", folder).err
