"""`parse` answers as it reads, on any number of cores."""

import os
import random
import subprocess
import sys
from itertools import chain, count, islice
from operator import length_hint

import pytest

import treesweep
from data_pipelines.errors import InputError
from data_pipelines.storage.files import decode_blocks
from orchestrator.parsers.cores import OnCores
from tests.stores.recording import RECORDED

PARSER = RECORDED.with_name("teachers-inputs") / "exported/focused_pcfg"


def sentences(number):
    chance = random.Random(1)
    words = ["a", "the", "dog", "cat", "on", "red", "ball", ",", "zebu"]
    return [" ".join(chance.choices(words, k=chance.randint(0, 12))) for _ in range(number)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("size", [4, 5, 7, 1000])
def test_the_lines_do_not_depend_on_where_a_chunk_ends(encoding, size):
    content = "私 は\r\n\r\nZoë\rb\nlast".encode(encoding)
    chunks = [content[start : start + size] for start in range(0, len(content), size)]
    assert [line for block in decode_blocks(chunks, "text") for line in block] == ["私 は", "", "Zoë", "b", "last"]


def test_a_bad_byte_is_found_on_its_line_in_a_later_chunk():
    with pytest.raises(InputError, match="text, line 4: not UTF-8"):
        list(decode_blocks([b"one\ntwo\n", b"three\nf\xffour\n"], "text"))


def test_an_endless_line_is_not_held():
    ((line,),) = decode_blocks([b"a" * 100] * 100, "text", longest=10)
    assert line == "a" * 10


@pytest.mark.parametrize("read_ahead", [False, True])
def test_cores_share_the_work_and_keep_the_order(read_ahead):
    blocks = iter([range(1), range(1, 1002), range(1002, 1500)])
    with OnCores(lambda items: [(item, os.getpid()) for item in items], 3) as on_cores:
        results = on_cores.map(blocks, read_ahead=read_ahead)
        assert next(results) == [(0, os.getpid())]
        assert length_hint(blocks) == (1 if read_ahead else 2)
        items, processes = zip(*chain(*results), strict=True)
    assert items == tuple(range(1, 1500))
    assert os.getpid() not in processes


def test_two_cores_and_small_blocks_give_the_trees_of_python(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("orchestrator.commands.parse._BYTES_FOR_A_CORE", 3000)
    lines = sentences(600)
    (tmp_path / "text.txt").write_text("".join(f"{line}\n" for line in lines))
    parser = treesweep.load_parser(PARSER)
    expected = list(map(str, parser.parse(lines, tokenized=True)))
    assert cli("parse", PARSER, "text.txt", "--tokenized", "--jobs", 2).out.splitlines() == expected
    # One at a time, they take the plain path in double precision.
    assert list(map(str, parser.iter_parse(lines[:40], tokenized=True, batch_size=1))) == expected[:40]


def test_a_line_past_the_limit_costs_only_itself(cli, tmp_path):
    (tmp_path / "text.txt").write_text(f"a dog\n{'a ' * 251}\n{'a' * 300_000}\nthe cat\n")
    printed = cli("parse", PARSER, "text.txt", "--tokenized", expect=2)
    assert printed.out.splitlines() == ["( a dog )", "", "", "( the cat )"]
    assert "text.txt, line 2: 251 words" in printed.err
    assert "text.txt, line 3: over the limit" in printed.err


def test_a_closed_input_is_named(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    assert "standard input is closed" in cli("parse", PARSER, expect=2).err


def test_python_reads_an_endless_input_lazily():
    trees = treesweep.load_parser(PARSER).iter_parse((f"dog {number}" for number in count()), tokenized=True)
    assert list(map(str, islice(trees, 2))) == ["( dog 0 )", "( dog 1 )"]


@pytest.mark.slow
def test_a_typed_line_is_answered_at_once_and_a_closed_pipe_ends_it_quietly():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "orchestrator", "parse", PARSER], text=True, **pipes) as child:
        for line, tree in (("a dog", "( a dog )\n"), ("dog's", "( dog 's )\n")):
            print(line, file=child.stdin, flush=True)
            assert child.stdout.readline() == tree
        child.stdout.close()
        print("the cat", file=child.stdin, flush=True)
        assert len(child.stderr.readlines()) == 1  # the parser's name
