"""`treesweep prepare text` and `treebank`: what they read, refuse and show."""

import gzip
import hashlib
import json

import pytest

from data_pipelines.prepare.own_captions import read_own_captions
from data_pipelines.sources.layouts import read_source
from data_pipelines.text.tokenise import split_sentences, tokenise


def row(number, word):
    return f"{number}\t{word}\t_\tX\t_\t_\t0\tdep\t_\t_"


CONLLU = "\n".join(
    [
        "# text = It's 10 000 #",
        row("1-2", "It's"),
        row(1, "It"),
        row(2, "'s"),
        row("2.1", "is"),
        row(3, "10 000"),
        row(4, "#"),
        "",
        row(1, "_"),
        row(2, "_"),
        "",
        "# newpar",
        row(1, "Rye"),
        row(2, "grows"),
    ]
)


@pytest.fixture
def prepare(cli, tmp_path):
    def run(kind, text, *options, expect=0):
        for split in ("train", "dev", "test"):
            (tmp_path / split).write_text(text + "\n")
        return cli("prepare", kind, "out", "--train=train", "--dev=dev", "--test=test", *options, expect=expect)

    run.sentences = lambda: read_source(tmp_path / "out").corpus.captions["train"]
    return run


def test_conllu_gives_its_syntactic_words(prepare):
    printed = prepare("text", CONLLU).out
    assert prepare.sentences() == ["It 's 10_000 #", "Rye grows"]
    assert "multiword tokens, whose words are kept: 3; empty nodes: 3; sentences with blanked words: 3" in printed


@pytest.mark.parametrize("damaged", [row(4, "oats"), "2\toats"])
def test_a_damaged_row_of_conllu_is_named(prepare, damaged):
    assert "train, line 15: " in prepare("text", f"{CONLLU}\n{damaged}", expect=2).err


@pytest.mark.parametrize(
    ("kind", "text", "advice"),
    [
        ("text", "(S (NP (NN rye))\n  (VP (VBZ grows)))", "prepare treebank"),
        ("text", "( ( old mills ) grind )", "prepare treebank"),
        ("text", '{"text": "rye grows"}', "JSON"),
        ("text", "image,caption\na.jpg,rye grows", "prepare captions"),
        ("text", "a.jpg#0\trye grows", "prepare captions"),
        ("text", "Rye NN B-NP\ngrows VBZ O", "tags beside its words"),
        ("text", "Rye/NN grows/VBZ ./.", "tags beside its words"),
        ("text", "<doc>\n<s>rye grows</s>\n</doc>", "XML"),
        ("treebank", CONLLU, "prepare text"),
        ("treebank", "Rye grows here.\nOats do not.", "prepare text"),
    ],
)
def test_input_of_another_kind_is_refused_with_advice(prepare, tmp_path, kind, text, advice):
    assert advice in prepare(kind, text, expect=2).err
    assert not (tmp_path / "out").exists()


def test_text_that_only_resembles_another_kind_is_read(prepare):
    lines = ["( 1 ) rye grows ( slowly )", "( laughter ) it does", "[ sic ] and / or", "# 1 mill", "{ a } set"]
    prepare("text", "\n".join(lines), "--tokenized")
    assert prepare.sentences() == lines


def test_escapes_are_undone_in_tokenised_text(prepare):
    prepare("text", "a mill &apos;s &quot; oats &amp; rye &quot; 3\\/4 R&D &copy", "--tokenized")
    assert prepare.sentences() == ['a mill \'s " oats & rye " 3/4 R&D &copy']


@pytest.mark.slow
@pytest.mark.parametrize(
    "text", ["We don't grind \"Jo's\" oats, 5% (or so).", "The mills' wheels can't turn; gonna stop!"]
)
def test_a_sign_is_split_as_its_plain_spelling_is_and_keeps_its_own(text):
    typeset = str.maketrans("'%,(", "\u2019\uff05\uff0c\uff08")
    expected = [token if token == "''" else token.translate(typeset) for token in tokenise(text)]
    assert tokenise(text.translate(typeset)) == expected


@pytest.mark.slow
def test_paragraphs_are_split_into_sentences_with_no_ray(prepare, monkeypatch):
    monkeypatch.setattr("orchestrator.backends.ray.cluster.connect", None)
    paragraph = "Dr. Oke grinds grain, e.g. rye. Does it sell? " * 6
    assert "add --split-sentences" in prepare("text", paragraph).err
    prepare("text", paragraph, "--split-sentences")
    assert len(prepare.sentences()) == 12
    assert prepare.sentences()[1] == "Does it sell ?"
    assert split_sentences("「粉だ。」蛾が飛ぶ。風") == ["「粉だ。」", "蛾が飛ぶ。", "風"]


def test_copies_of_a_sentence_stay_in_one_split(cli, tmp_path):
    lines = [form.format(number) for form in ("mill {} grinds .", "Mill  {} grinds.") for number in range(50)]
    (tmp_path / "text").write_text("\n".join(lines))
    cli("prepare", "text", "out", "--train", "text", "--tokenized")
    splits = read_source(tmp_path / "out").corpus.captions.values()
    assert [len({line.split()[1] for line in split}) for split in splits] == [40, 5, 5]
    assert [len(split) for split in splits] == [80, 10, 10]


def test_the_summary_shows_what_was_read_and_the_manifest_its_sources(prepare, tmp_path):
    printed = prepare("treebank", "( (IP (NP-SBJ *pro*) (PP (N 粉) (P を)) (VB 挽く)) (ID 1))").out
    assert "empty elements: 3; ID nodes: 3" in printed
    assert printed.endswith("dev    粉 を 挽く\ntest   粉 を 挽く\ngold   ( (IP (PP (N 粉) (P を)) (VB 挽く)))\n")
    sources = json.loads((tmp_path / "out/manifest.json").read_text())["prepared"]["sources"]
    checksum = hashlib.sha256((tmp_path / "dev").read_bytes()).hexdigest()
    assert sources[1] == {"file": "dev", "role": "dev", "sha256": checksum}


def test_a_small_file_is_read_as_the_other_files_of_its_treebank_are(cli, tmp_path):
    (tmp_path / "train").write_text("(IP (NP-SBJ *pro*) (N 粉) (VB 挽く))")
    for split in ("dev", "test"):
        (tmp_path / split).write_text("(IP (N 蛾) (CONJ *) (VB 飛ぶ))")
    cli("prepare", "treebank", "out", "--train=train", "--dev=dev", "--test=test")
    assert read_source(tmp_path / "out").corpus.captions["test"] == ["蛾 飛ぶ"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("metadata.jsonl", b'{"file_name": "a.png", "text": "an old mill"}'),
        ("lines.json", b'{"image": "a.png", "caption": "an old mill"}\n{"image": "a.png", "caption": []}'),
        ("list.json", b'[{"image": "a.png", "caption": "an old mill", "image_id": "1"}]'),
        ("titled.csv", b"sep=;\nOur photographs;\nimage;caption\na.png;an old mill"),
        ("table.TSV.gz", gzip.compress(b"image\tcaption\tsize, in px\na.png\tan old mill\t3")),
    ],
)
def test_more_tables_of_captions(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert [caption[:2] for caption in read_own_captions(tmp_path / name).captions] == [("an old mill", "a.png")]
