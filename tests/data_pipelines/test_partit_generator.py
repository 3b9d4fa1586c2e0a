from collections import Counter, defaultdict
from random import Random

import numpy as np
import pytest
from PIL import Image

from data_pipelines.sources.partit.categories import PART_NAMES
from data_pipelines.sources.partit.generator.ambiguous import table_and_sentence
from data_pipelines.sources.partit.generator.descriptions import describe
from data_pipelines.sources.partit.generator.render import render
from data_pipelines.sources.partit.generator.structure import Box, Part, leaves, reordered, spans
from data_pipelines.sources.partit.generator.write import MAKERS, generate_partit
from data_pipelines.sources.partit.reader import read_partit
from models.structs.mbr import best_trees
from tests.support import PARTIT_SIZES

NUMBERS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4}
LINKS = {",", "and", "with", "on", "has", "features"}
NOUNS = {"legs": "leg", "drawer": "drawer", "drawers": "drawer", "handle": "handle", "handles": "handle"}
NOUNS |= {"spindles": "back_frame_vertical_bar", "doors": "cabinet_door", "mattresses": "bed_sleep_area"}


def things(count=500):
    chance = Random(0)
    for category, make in MAKERS.items():
        for _ in range(count):
            thing = make(chance)
            yield category, reordered(chance, thing.parts), describe(chance, thing)


def test_every_type_of_part_occurs_and_descriptions_count_them_rightly():
    seen = defaultdict(set)
    checked = 0
    for category, tree, sentence in things(200):
        counts = Counter(part.name for part in leaves(tree))
        number = None
        seen[category] |= counts.keys()
        for word in leaves(sentence):
            number = None if word in LINKS else NUMBERS.get(word, number)
            if word in NOUNS and number:
                assert counts[NOUNS[word]] == number, leaves(sentence)
                checked += 1
    assert checked > 300
    assert seen == {category: set(names) for category, names in PART_NAMES.items()}


@pytest.mark.slow
@pytest.mark.parametrize("modality", ["vision", "language"])
def test_neither_branching_nor_position_solves_it(modality):
    """Position alone can do no better than the best fixed tree for each category and length."""
    votes = defaultdict(lambda: np.zeros((64, 64)))
    for category, tree, sentence in things():
        nested = tree if modality == "vision" else sentence
        for first, last in spans(nested)[:-1]:
            votes[category, len(leaves(nested))][first, last] += 1
    right = best = 0
    for (_, length), chart in votes.items():
        right += chart[:, length - 1].sum()
        best += sum(chart[start, end - 1] for start, end in best_trees(chart[None], np.array([length]))[0])
    total = sum(chart.sum() for chart in votes.values())
    assert right / total < 0.35
    assert best / total < 0.55


def test_a_nearer_box_hides_a_farther_one():
    def cube(size, z):
        return Part("cube", [Box((-size, size), (0.5 - size, 0.5 + size), (z, z + 0.1))])

    def shown(*parts):
        return set(render(parts, side=32, yaw=0.1, pitch=0.1)[1].flatten().tolist())

    assert shown(cube(0.5, 0), cube(0.1, -0.2)) == {-1, 0}
    assert shown(cube(0.5, 0), cube(0.1, 0.2)) == {-1, 0, 1}


def test_the_parts_images_make_up_the_whole_objects(small_partit):
    for folder in small_partit.glob("*/test/*"):
        parts = np.array([Image.open(path) for path in folder.glob("*occluded.png")])
        assert ((parts < 255).sum(0) <= 1).all()
        assert np.array_equal(parts.min(0), Image.open(folder / "0.png"))


def test_the_set_is_the_same_each_time_and_has_no_faults(small_partit, tmp_path):
    generate_partit(tmp_path / "again", sizes=PARTIT_SIZES, side=32)
    source = read_partit(small_partit)
    assert read_partit(tmp_path / "again").corpus.fingerprint == source.corpus.fingerprint
    assert not source.parts.problems
    assert source.parts.hidden_parts > 0


def test_in_the_ambiguous_set_an_adjective_is_true_of_its_noun_and_says_nothing_of_the_other():
    chance = Random(0)
    of_other = []
    for _ in range(400):
        ((top, drawer), (shelf, base)), sentence = table_and_sentence(chance)
        parts = {"top": top, "drawer": drawer, "shelf": shelf, "base": base}
        words = leaves(sentence)
        for place, word in enumerate(words):
            if word not in parts:
                side = 1 if word in ("wide", "narrow") else -1
                assert word in adjectives_of(parts[words[place + side]])
                of_other.append(word in adjectives_of(parts[words[place - side]]))
    assert 0.45 < np.mean(of_other) < 0.55


def adjectives_of(part):
    (box,) = part.boxes
    return "wide" if box.x[1] - box.x[0] > 1 else "narrow", "tall" if box.y[1] - box.y[0] > 0.2 else "flat"
