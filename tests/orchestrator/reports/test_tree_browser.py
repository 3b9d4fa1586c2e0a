"""The report's tree browser, in a real browser."""

import numpy as np
import pytest
from playwright.sync_api import expect

from data_pipelines.brackets import Brackets
from data_pipelines.sources.gold import Gold
from data_pipelines.trees import Tree
from orchestrator.evaluation.scores import Scorer
from orchestrator.reports import tree_browser
from orchestrator.reports.html import render_report
from orchestrator.reports.tree_browser import browser_view
from orchestrator.results.span_marks import SpanMark, mark_spans
from tests.orchestrator.reports.test_pages import open_offline, page  # noqa: F401
from tests.support import random_brackets

in_a_browser = pytest.mark.slow


@pytest.fixture
def show(page, tmp_path):  # noqa: F811
    """Open a report of these views. It must ask for no address, and raise no error."""
    seen = []

    def open_report(*views):
        path = tmp_path / f"report{len(seen)}.html"
        path.write_text(render_report("t", description="", tables=[], plots=[], views=views))
        seen.append(open_offline(page, path))
        return page

    yield open_report
    assert not any(seen)


def flat(texts):
    lengths = [len(text.split()) for text in texts]
    return Brackets.from_spans(lengths, [[(0, length)] for length in lengths])


def bars(report, kind):
    return report.locator(f".bar.{kind}").evaluate_all("bars => bars.map(bar => bar.title)")


@pytest.mark.parametrize("convention", ["vgnsl", "pcfg"])
@pytest.mark.parametrize("punctuation", ["keep", "drop"])
def test_the_marks_count_up_to_the_scorers_figures(convention, punctuation):
    rng = np.random.RandomState(0)
    lengths = rng.randint(1, 9, 80)
    words = [rng.choice(["a", "b", ","], length).tolist() for length in lengths]
    spans = random_brackets(lengths, 1).spans()
    trees = [Tree(line, [(*span, "X") for span in found]) for line, found in zip(words, spans, strict=True)]
    scorer = Scorer(Gold([None, *trees[1:]], ""), convention, punctuation=punctuation)
    parse = random_brackets(lengths, 2)
    marked = mark_spans(parse, scorer)

    def distinct(row, mark):
        found = Brackets(lengths, parse.keys[marked.marks == mark]).spans()[row]
        return len({tuple(n for n in scorer.scored_tokens()[row] if start <= n < end) for start, end in found})

    right, total = scorer.counts(parse)
    assert [distinct(row, SpanMark.RIGHT) for row in range(1, 80)] == right.tolist()
    wrong = total - scorer.gold_spans().counts() - right
    assert [distinct(row, SpanMark.WRONG) for row in range(1, 80)] == wrong.tolist()
    assert np.isnan(marked.sentence_f1[0])
    assert np.nanmean(marked.sentence_f1) == pytest.approx(scorer.score(parse).sentence_f1)


@in_a_browser
def test_the_page_shows_the_scorers_marks_and_f1(show):
    texts = ["a big cat sleeps here .", "</script><script>alert(1)</script> <b>x</b> &amp;", "two dogs run"]
    gold = Gold([Tree(texts[0].split(), [(0, 3, "NP"), (3, 5, "VP"), (0, 6, "S")]), None, None], "")
    spans = [[(0, 6), (0, 3), (1, 3), (3, 6), (4, 6)], [(0, 3), (0, 2)], [(0, 3), (1, 3)]]
    parses = {"mine": Brackets.from_spans([6, 3, 3], spans)}
    report = show(browser_view("sentences", texts, gold, parses, scorer=Scorer(gold, "pcfg", punctuation="drop")))
    report.get_by_role("searchbox").fill("SLEEPS cat")
    expect(report.get_by_role("status")).to_have_text("1 of 3")
    expect(report.locator(".parse h3")).to_have_text(["gold", "mine · F1 80"])
    assert (bars(report, "right"), bars(report, "wrong")) == (["a big cat", "sleeps here ."], ["big cat"])
    report.get_by_role("searchbox").fill("#2")
    expect(report.locator(".parse h3")).to_have_text(["no gold tree", "mine"])
    expect(report.locator(".parse").last.locator(".word")).to_have_text(texts[1].split())
    report.get_by_role("searchbox").fill("zebra")
    expect(report.locator(".parse")).to_have_count(0)


@in_a_browser
def test_a_query_is_typed_as_people_write_and_whole_words_come_first(show):
    texts = [
        "A woman rides .",
        "The catcher 's glove , by a man .",
        "They do n't like `` art ''",
        "a glove man",
        "猫 睡 觉",
    ]
    report = show(browser_view("sentences", texts, None, {"mine": flat(texts)}))
    lines = {"A woman rides.": [1], "catcher's glove": [2], "catcher\u2019s": [2], 'don\'t "art"': [3], "睡觉": [5]}
    for query, expected in (lines | {"glove man": [4, 2], ",": [2], "man": [2, 4, 1]}).items():
        report.get_by_role("searchbox").fill(query)
        listed = report.locator("#matches option").all_inner_texts()
        assert [int(text.split()[0]) for text in listed] == expected, query
    expect(report.get_by_role("status")).to_have_text("2 of 5, then 1 within longer words")


@in_a_browser
def test_the_search_finds_the_last_sentence_of_a_large_test_set(show, monkeypatch):
    texts = [f"sentence number {number}" for number in range(10_000)]
    parse = Brackets.from_spans([3] * 10_000, [[(0, 2)]] * 9_999 + [[(1, 3)]])
    report = show(browser_view("sentences", texts, None, {f"row{n}": parse for n in range(48)}))
    report.get_by_role("searchbox").fill("9999")
    expect(report.get_by_role("status")).to_have_text("1 of 10000")
    expect(report.locator('.bar[title="number 9999"]')).to_have_count(48)

    monkeypatch.setattr(tree_browser, "MOST_SENTENCES", 2)
    report = show(browser_view("sentences", texts, None, {"mine": parse}))
    expect(report.get_by_role("status")).to_have_text("2 of the first 2 of 10000")
    expect(report.locator(".bar")).to_have_attribute("title", "sentence number")


@pytest.fixture
def objects(show):
    ids = [f"0.chair/test/{number}" for number in range(5)]
    sentences = [f"a chair with {number} legs" for number in range(5)]
    parts = [" ".join(["back_frame_vertical_bar"] * 30 + [f"last{number}"]) for number in range(5)]
    texts = {"sentences": sentences, "parts": parts}
    return show(*(browser_view(name, lines, None, {"mine": flat(lines)}, ids=ids) for name, lines in texts.items()))


@in_a_browser
def test_the_chosen_object_stays_through_back_a_reload_and_a_change_of_view(objects, tmp_path):
    objects.get_by_role("searchbox").fill("legs")
    objects.get_by_label("Matches").select_option(index=3)
    objects.get_by_label("What to browse").select_option("parts")
    last_word = objects.locator(".word").last
    expect(last_word).to_have_text("last3")
    objects.get_by_role("link", name="Trees").click()
    (tmp_path / "other.html").write_text("another page")
    objects.goto((tmp_path / "other.html").as_uri())
    for move in (objects.go_back, objects.reload, objects.go_back):
        move()
        expect(last_word).to_have_text("last3")
        expect(objects.get_by_role("searchbox")).to_have_value("legs")


@in_a_browser
def test_a_wide_tree_scrolls_to_its_end_under_its_name(objects):
    objects.set_viewport_size({"width": 420, "height": 800})
    objects.get_by_label("What to browse").select_option("parts")
    tree = objects.locator(".parse").last
    last_word = tree.get_by_text("last0")
    tree.locator(".word").first.hover()
    expect(last_word).not_to_be_in_viewport()
    objects.mouse.wheel(10_000, 0)
    expect(last_word).to_be_in_viewport(ratio=0.99)
    expect(tree.get_by_role("heading")).to_be_in_viewport(ratio=0.99)
    assert objects.evaluate("document.body.scrollWidth") == 420
