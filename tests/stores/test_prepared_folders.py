"""Folders that commit 63718dd prepared. It misread two of them, and they must still hold what it read."""

import json
import shutil
from pathlib import Path

import pytest

from data_pipelines.sources.layouts import read_source

FOLDERS = Path(__file__).parent / "prepared-format-1"
RECORDED = json.loads((FOLDERS / "recorded.json").read_text())


@pytest.mark.parametrize("name", RECORDED)
def test_a_folder_opens_with_the_same_fingerprint_and_gold(name):
    source = read_source(FOLDERS / name)
    assert source.corpus.fingerprint == RECORDED[name]["fingerprint"]
    assert source.gold["test"].fingerprint == RECORDED[name]["gold"]


@pytest.mark.parametrize(("name", "was_misread"), [("penn", False), ("bare", True), ("ids", True)])
def test_preparing_again_gives_the_same_data_unless_it_was_misread(cli, tmp_path, name, was_misread):
    shutil.copytree(FOLDERS / name, tmp_path / name)
    arguments = ["prepare", "treebank", name]
    for split in ("train", "dev", "test"):
        (tmp_path / split).write_text(RECORDED[name]["source"])
        arguments += [f"--{split}", split]
    if was_misread:
        assert "--replace" in cli(*arguments, expect=2).err
        arguments.append("--replace")
    cli(*arguments)
    source = read_source(tmp_path / name)
    assert (source.corpus.fingerprint != RECORDED[name]["fingerprint"]) == was_misread
    assert all(source.gold["test"].trees)
    assert not list((tmp_path / name).glob("*.kept.*"))
