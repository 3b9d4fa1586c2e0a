"""Trees as the publishers of treebanks write them."""

import bz2
import gzip
import json
import lzma
import re

import pytest

from data_pipelines.errors import InputError
from data_pipelines.formats.bracketed import TreeFile, read_trees
from data_pipelines.sources.layouts import read_source
from data_pipelines.storage.files import read_lines
from orchestrator.results.imported_trees import read_parse
from tests.support import shared

PLAIN = "(S (NP (DT The) (NN miller)) (VP (VBD sold) (NP (NN rye))))"
FORMS = {
    "an id beside the tree": ("( (IP (PP (N 粉) (P を))\n  (VB 挽く))\n (ID 7_own;JP))", "粉 を 挽く"),
    "an id under TOP": ("(TOP (IP (PP (N 粉) (P を)) (VB 挽く)) (ID 7_own))", "粉 を 挽く"),
    "a branching outer bracket": ("( (S (NP (NNS Moths))\n  (VP (VBP fly)))\n (. .) )", "Moths fly ."),
    "bare empty elements": ("(IP (NP-SBJ *pro*) (N 粉) (P *を*) (CONJ *) (PP *ICH*-1) (VB 挽く))", "粉 挽く"),
    "real signs beside empty ones": ("(IP (NP-SBJ *pro*) (SYM *) (NUM 0) (WNP-1 0) (VB 挽く))", "* 0 挽く"),
    "real stars and zeros": ("(S (NP (NN *) (CD 0)) (VP (VBZ is) (UH *sigh*) (SYM \\*)))", "* 0 is *sigh* *"),
    "typed traces": ("(S (NP (PRP it)) (VP (VBD fell) (NP (-NONE-A-PASS- *-1))))", "it fell"),
    "speaker codes": (
        "*x* notice *x*\n( (CODE (SYM SpeakerA1) (. .) ))\n"
        "( (S (RM (-DFL- \\[) )\n (NP (PRP we) ) (VBP bake) (-DFL- E_S) ))",
        "we bake",
    ),
    "words with lemmas": (
        "( (VERSION (FORMAT dash)))\n( (IP (NP (NPR Suður-Kórea-suður-kórea)) (CODE {COM:x})\n"
        "\t(CP (C 0) (VB vex-vaxa)) (, ---) (. .-.)) (ID OWN,.1))",
        "Suður-Kórea vex - .",
    ),
    "hyphenated words": ("(NP (JJ well-fed) (NN sea-gull))", "well-fed sea-gull"),
    "annotated leaves": (
        "(S (NP {english=the cat}{turkish=Kedi}) (NP {english=it}{turkish=*NONE*}) (VP {english=ran}{turkish=koştu}))",
        "Kedi koştu",
    ),
    "metadata and lemmas": (
        "( (META (ID-LOCAL a.1) (COMMENT ))\n (S0 (NP (no_et Örn (lemma örn))) (grm \\() (so_0 flaug (lemma fljúga))))",
        "Örn ( flaug",
    ),
    "META within a sentence": ("( (IP (META (N 蛾)) (VB 飛ぶ)) (ID 1))", "蛾 飛ぶ"),
    "an empty leaf": ("(S (NP (NN )) (NP (NN)) (NP (NN rye)) (VP (VBZ grows) (RB )))", "rye grows"),
    "brackets within words": ("(NP (LS (a)) (NN item(s)) (PRP (s)he))", "(a) item(s) (s)he"),
    "brackets as words": ("(NP (PU ()\n  (NN rye)\n  (PU )))", "( rye )"),
    "a bracket under any tag": ("(NP (NN rye) (NN )))", "rye )"),
    "a backslash as a word": ("(NP (NN rye) (SYM \\))", "rye \\"),
    "TIGER's tag": ("(S ($( *LRB*) (NN Mehl) ($( *RRB*) (NP *T1*))", "( Mehl )"),
    "no-break spaces": ("(S\u00a0(NP \u00a0(DT\u00a0a) (CD 2\u00a01/2\u00a0)) (\u00a0VB go))", "a 2\u00a01/2 go"),
    "morphemes": (
        "; 새가 노래했다.\n(S\t(NP_SBJ 새/NNG + 가/JKS)\n\t(VP 노래/NNG + 하/XSV + 았/EP + 다/EF + ./SF))",
        "새가 노래했다.",
    ),
    "morphemes with no sentence": ("(S (NP 새__01/NNG + 가/JKS) (VP 울/VV + 다/EF))", "새가 울다"),
    "morphemes and brackets": (
        "; 새(조)가 왔다\n(S (NP (NP 새/NNG) (PRN (L (/SS) (NP 조/NNG) (R )/SS)) (X 가/JKS))\n"
        "\t(VP 오/VV + 았/EP + 다/EF))",
        "새 ( 조 ) 가 왔다",
    ),
    "SGML": ("<DOC>\n<DATE>2002</DATE>\n<S ID=1>( (IP (NN 麦)\n  (VV 熟)) )</S>\n</DOC>", "麦 熟"),
    "comments": ("# id = 1 :)\n/*\n(a note\n*/\n%% more\n" + PLAIN, "The miller sold rye"),
    "small labels": ("(zdanie (fw (subst Kot)) (ff (fin śpi)) (interp .))", "Kot śpi ."),
    "spaced labels": ("( S ( NP ( NN rye ) ) ( VP ( VBZ grows ) ) )", "rye grows"),
    "escapes": ("(NP (CD 3\\/4) (POS &apos;s) (NN R&amp;D) (NN AT&T))", "3/4 's R&D AT&T"),
    "only no-break spaces": ("( ( a mill ) turns )".replace(" ", "\u00a0"), "a mill turns"),
    "a JSON list": ('[\n {"tree": [["a", "mill"],\n "turns"]}\n]', "a mill turns"),
    "capitals for words": ("( ( A TV ) ( IS ON ) )", "A TV IS ON"),
}


def read(tmp_path, text):
    (tmp_path / "trees").write_text(text + "\n")
    return read_trees(tmp_path / "trees")


@pytest.mark.parametrize(("text", "sentence"), FORMS.values(), ids=FORMS)
def test_a_treebanks_form_gives_the_real_words_and_a_tree_that_reads_back(tmp_path, text, sentence):
    (tmp_path / "published").write_text(text + "\n")
    (parsed,) = TreeFile.load(tmp_path / "published").read().parsed
    assert " ".join(parsed.tree.words) == sentence
    assert read(tmp_path, parsed.text) == [parsed.tree]


@pytest.mark.parametrize("label", ["NP-SBJ-1", "NP=2", "NP_SBJ", "NP*SB", "NP;*OB1*", "NP{A+B}", "NP##g=f##", "np^S"])
def test_a_label_loses_its_suffixes(tmp_path, label):
    assert (0, 2, "NP") in read(tmp_path, PLAIN.replace("NP", label, 1))[0].nodes


def test_no_vote_decides_a_file(tmp_path):
    late = "\n".join(["(NP (NN rye))"] * 300 + ["( ( A cat ) sleeps )"])
    with pytest.raises(InputError, match=r"line 301: .* line 1 seems to have them.*--brackets"):
        read(tmp_path, late)
    assert [tree.words for tree in read(tmp_path, "[\n( a b )\n<unk>\n#")] == [["["], ["a", "b"], ["<unk>"], ["#"]]


@pytest.mark.parametrize(
    ("text", "option", "sentence"),
    [
        ("(NP (JJ well-fed) (JJ one-eyed) (NN sea-gull) (. .))", "--leaves plain", "well-fed one-eyed sea-gull ."),
        ("(S (NP {lemma=cat}{text=Cats}) (VP {lemma=nap}{text=nap}))", "--leaves text", "Cats nap"),
        ("(saw (the dog) (with ears))\n(a (b c))\n(d (e f))", "--brackets unlabelled", "saw the dog with ears"),
    ],
)
def test_two_readings_are_refused_until_an_option_settles_them(cli, tmp_path, text, option, sentence):
    files = []
    for split in ("train", "dev", "test"):
        (tmp_path / split).write_text(text)
        files += [f"--{split}", split]
    assert re.search(f"train, line \\d.*{option.split()[0]}", cli("prepare", "treebank", "out", *files, expect=2).err)
    cli("prepare", "treebank", "out", *files, *option.split())
    source = read_source(tmp_path / "out")
    assert source.corpus.captions["train"][0] == " ".join(source.gold["test"].trees[0].words) == sentence
    assert json.loads(cli("evaluate", "dev", "test", "--json", *option.split()).out)["corpus_f1"] == 100


def test_where_the_sentences_are_known_their_words_decide(tmp_path):
    (tmp_path / "trees").write_text("(THE (TV WORKS))\n")
    assert read_parse(tmp_path / "trees", ["THE TV WORKS"]).spans() == [[(0, 3), (1, 3)]]
    (tmp_path / "trees").write_text("(S (NP *pro*) (VP (VB sells) (NN rye)))\n")
    assert read_parse(tmp_path / "trees", ["sells rye"]).spans() == [[(0, 2)]]
    assert read_parse(tmp_path / "trees", ["*pro* sells rye"]).spans() == [[(0, 3), (1, 3)]]


@pytest.mark.parametrize(("ending", "packer"), [("gz", gzip), ("GZ", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_packed_file_is_read_up_to_the_limit_and_its_damage_is_named(tmp_path, ending, packer):
    path = tmp_path / f"trees.{ending}"
    packed = packer.compress(f"{PLAIN}\r\n".encode("utf-16") * 50)
    path.write_bytes(packed)
    assert read_trees(path) == read(tmp_path, PLAIN) * 50
    with pytest.raises(InputError, match="limit"):
        read_lines(path, limit=2048)
    for damaged in (packed[:-12], PLAIN.encode()):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=f"trees.{ending}: cannot be"):
            read_trees(path)


@pytest.fixture
def scores(cli, tmp_path):
    def run(gold, predicted, *options):
        (tmp_path / "gold").write_text(gold)
        (tmp_path / "predicted").write_text(predicted)
        return json.loads(cli("evaluate", "gold", "predicted", "--convention=pcfg", "--json", *options).out)

    return run


@pytest.mark.parametrize("tag", ["PU", "PUN", "PUNCT", "PONCT##lem=.|_##", "$.", "fp"])
def test_kims_rules_know_other_tags_of_punctuation(scores, tag):
    gold = f"(S (NP (a1 old) (n1 mills)) (VP (v1 grind) (n1 rye)) ({tag} .))"
    predicted = "( ( old mills ) ( grind ( rye . ) ) )"
    assert scores(gold, predicted, "--punctuation=kim")["corpus_f1"] == 100 > scores(gold, predicted)["corpus_f1"]


@pytest.mark.parametrize(("written", "sign"), [("\uff05", "%"), ("\\/", "/"), ("&amp;", "&"), ("n\u2019t", "n't")])
@pytest.mark.parametrize("punctuation", ["keep", "drop"])
def test_a_sign_scores_as_its_plain_spelling_does(scores, written, sign, punctuation):
    gold = "(S (NP (CD 5) (NN {})) (VP (VBD went) (NP (DT the) (NN way))))"
    predicted = "( ( 5 ( {} went ) ) ( the way ) )"
    option = f"--punctuation={punctuation}"
    expected = scores(gold.format(sign), predicted.format(sign), option)
    assert scores(gold.format(written), predicted.format(sign), option) == expected
    assert scores(gold.format(written), predicted.format(written), option) == expected


def test_recall_is_for_the_commonest_labels(scores):
    gold = "(IP (IP (PP (N 粉) (P を)) (VB 挽く)) (PP (N 蛾) (P が)) (VB 飛ぶ))"
    assert scores(gold, "( ( ( 粉 を ) 挽く ) ( 蛾 ( が 飛ぶ ) ) )")["recall"] == {"PP": 50, "IP": 100}


def test_the_shared_cases_of_formats(cli, tmp_path):
    files = sorted(shared("cases/formats").glob("*/case.json"))
    assert files
    for file in files:
        case = json.loads(file.read_text())
        out = tmp_path / case["name"]
        arguments = [argument.format(dir=file.parent, out=out) for argument in case["args"]]
        if case["name"] == "trees-as-text":
            assert "prepare treebank" in cli(*arguments, expect=2).err
            arguments = ["prepare", "treebank", *arguments[2:-1]]
        printed = cli(*arguments)
        found = json.loads(printed.out) if arguments[0] == "evaluate" else read_source(out).corpus.captions
        for key, value in case["expect"].items():
            assert found[key] == (value if key in ("train", "test") else pytest.approx(value, abs=0.005)), case["name"]


def test_blank_lines_between_gold_trees_are_not_sentences(scores):
    assert scores(f"{PLAIN}\n{PLAIN}\n\n{PLAIN}", "\n".join([PLAIN] * 3))["sentences"] == 3
