import codecs

import pytest

from data_pipelines.errors import InputError
from data_pipelines.formats.bracketed import TreeFile
from data_pipelines.formats.norms import read_norms
from data_pipelines.text.tags import commonest_tags, universal_tags
from tests.support import shared


@pytest.mark.parametrize(
    "content",
    [
        b"cat\t4.5\nidea\t1.5",
        b"cat  4.5\nidea 1.5",
        b"# ratings\nWord,Bigram,Conc.M\nCat,0,4\ncat,0,5\nidea,0,1.5\n",
        codecs.BOM_UTF8 + b"RATING;WORD;\r\n4,5;cat;\r\n;;\r\n1,5;idea;\r\n\r\n",
        b'term,value\n"cat", 4.5\nidea,1.5',
        b"word\tabstractness\ncat\t-4.5\nidea\t-1.5",
    ],
)
def test_forms_of_norms(tmp_path, content):
    (tmp_path / "norms").write_bytes(content)
    assert read_norms(tmp_path / "norms") == {"cat": 4.5, "idea": 1.5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no ratings"),
        ("word,rating", "no ratings"),
        ("Word,a,b\ncat,1,2", "line 1: expected a word and its rating"),
        ("word,rating,score\ncat,1,2", "line 1: expected"),
        ("cat,4.5\nidea,1,5", "line 2: 3 cells"),
        ("cat,4.5\n\nidea,nan", "line 3: the rating 'nan' is not a number"),
    ],
)
def test_faulty_norms_are_refused_by_line(tmp_path, text, message):
    (tmp_path / "norms").write_text(text)
    with pytest.raises(InputError, match=message):
        read_norms(tmp_path / "norms")


def test_brysbaerts_norms():
    norms = read_norms(shared("data/norms/brysbaert.tsv"))
    # Of its 39,954 rows, two repeat a word.
    assert (len(norms), norms["road sweeper"]) == (39_952, 4.85)


def test_tags_are_universal_and_only_taken_when_every_word_has_one():
    def tags(line):
        return universal_tags(TreeFile.of_lines([line], "").read().parsed)[0]

    assert tags("(S (NP (-NONE- *) (DT A) (NNS cats)) (VP (VBZ run) (FOO x)) (. .))") == [
        "DET",
        "NOUN",
        "VERB",
        "X",
        ".",
    ]
    assert tags("( ( A cat ) sleeps )") == tags("((A cat) (sleeps now))") == tags("(S (X A) (X cat))") == []
    assert commonest_tags([("Run run", ["NOUN", "VERB"]), ("run", ["VERB"]), ("cat", [])]) == {"run": "VERB"}
