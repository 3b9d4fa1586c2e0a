"""A generated corpus: captions from a small grammar, their trees, and images that carry their noun phrases."""

import random

import numpy as np

from data_pipelines.corpus import HELD_OUT, Corpus, Images
from data_pipelines.sentences import Vocabulary
from data_pipelines.sources.gold import Gold
from data_pipelines.sources.source import Source
from data_pipelines.trees import Tree

SIZES = {"train": 5120, "dev": 400, "test": 400}
_FEATURES = 64
_NOISE = 0.3

_WORDS = {
    "Det": "a one two three four five six seven eight",
    "Adj": "small large old young white black red brown",
    "Agent": "skier surfer boy girl dog cat horse bird zebra giraffe elephant bear",
    "Thing": "ball kite pizza cake umbrella bicycle book phone bottle hat",
    "Place": "table chair hill street field kitchen river fence truck sofa",
    "Prep": "on near in beside behind under",
    "With": "with",
    "Holding": "holding carrying watching chasing pulling",
    "Resting": "sitting standing resting walking playing",
    "And": "and",
}
_LEXICON = {symbol: words.split() for symbol, words in _WORDS.items()}
NOUNS = (*_LEXICON["Agent"], *_LEXICON["Thing"], *_LEXICON["Place"])
# Number and colour show in a picture too. With nouns alone, nothing but +HI would tell "a dog" from "dog on".
_VISIBLE = (*NOUNS, *_LEXICON["Det"], *_LEXICON["Adj"])

_SYMBOL_TAGS = {
    "Det": "NUM",
    "Adj": "ADJ",
    "Prep": "ADP",
    "With": "ADP",
    "Holding": "VERB",
    "Resting": "VERB",
    "And": "CONJ",
}
_TAGS = {word: tag for symbol, tag in _SYMBOL_TAGS.items() for word in _LEXICON[symbol]} | {"a": "DET"}

# A symbol's label in the gold tree is its name up to the underscore.
_RULES: dict[str, dict[str, float]] = {
    "S": {"NP_agent VP": 5, "NP_subject VP": 3, "NP_subject PP_place": 1, "NP_thing PP_place": 1},
    "NP_subject": {"NP_agent PP_with": 2, "NP_agent And NP_agent": 1},
    "NP_agent": {"Det Agent": 6, "Det Adj Agent": 3, "Det ADJP Agent": 0.5},
    "NP_thing": {"Det Thing": 6, "Det Adj Thing": 3, "Det ADJP Thing": 0.5},
    "NP_place": {"Det Place": 6, "Det Adj Place": 2, "NP_landmark PP_place": 1},
    "NP_landmark": {"Det Place": 1},
    "ADJP": {"Adj And Adj": 1},
    "PP_with": {"With NP_thing": 1},
    "PP_place": {"Prep NP_place": 1},
    "VP": {"Holding NP_thing": 3, "Resting PP_place": 4, "Holding NP_thing PP_place": 2},
}


def _expand(symbol: str, tree: Tree, rng: random.Random) -> Tree:
    if symbol in _LEXICON:
        tree.words.append(rng.choice(_LEXICON[symbol]))
        return tree
    start = len(tree.words)
    rules = _RULES[symbol]
    for child in rng.choices(list(rules), weights=list(rules.values()))[0].split():
        _expand(child, tree, rng)
    tree.nodes.append((start, len(tree.words), symbol.partition("_")[0]))
    return tree


def _inflect(tree: Tree) -> Tree:
    words = []
    plural = False
    for word in tree.words:
        if word in _LEXICON["Det"]:
            plural = word not in ("a", "one")
        words.append(f"{word}s" if plural and word in NOUNS else word)
    return Tree(words, tree.nodes)


def generate_demo() -> Source:
    """Generate the same corpus every time. An image is the sum of its visible words' random vectors, plus noise."""
    rng = random.Random(0)
    image_rng = np.random.RandomState(0)  # the legacy stream is the one that NumPy keeps stable
    word_features = dict(zip(_VISIBLE, image_rng.standard_normal((len(_VISIBLE), _FEATURES)), strict=True))
    trees = {split: [_expand("S", Tree([], []), rng) for _ in range(size)] for split, size in SIZES.items()}
    images = {}
    for split, size in SIZES.items():
        features = _NOISE * image_rng.standard_normal((size, _FEATURES))
        for row, tree in enumerate(trees[split]):
            features[row] += sum(word_features[word] for word in tree.words if word in word_features)
        images[split] = Images(features.astype(np.float32), np.arange(size, dtype=np.int64))
    trees = {split: list(map(_inflect, trees[split])) for split in SIZES}
    captions = {split: [" ".join(tree.words) for tree in trees[split]] for split in SIZES}
    corpus = Corpus("generated demo corpus", True, Vocabulary.of(captions["train"]), captions, images)
    tags = {split: [[_TAGS.get(word, "NOUN") for word in tree.words] for tree in trees[split]] for split in HELD_OUT}
    return Source(corpus, {split: Gold(trees[split], "the generating grammar", tags=tags[split]) for split in HELD_OUT})
