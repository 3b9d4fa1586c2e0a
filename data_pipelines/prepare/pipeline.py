"""Turn a collection of raw captions into a corpus with its gold trees."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from data_pipelines.corpus import HELD_OUT, SPLITS, Corpus, Images
from data_pipelines.errors import InputError
from data_pipelines.features.pretrained import identity_of
from data_pipelines.formats.bracketed import TreeFile
from data_pipelines.formats.treebank.parsing import ParsedTree
from data_pipelines.prepare.collection import Caption, Collection, ImagePlace
from data_pipelines.prepare.jobs import Features, Jobs, ParsingWorker, TokenisingWorker
from data_pipelines.sentences import MAX_WORDS, Vocabulary, fold
from data_pipelines.text.tokenise import TOKENISERS
from data_pipelines.tokens import plain

_MOST_OF_ONE_TOKEN = 0.9


@dataclass(frozen=True)
class Options:
    name: str
    image_model: str
    parser: Path | None
    """The benepar model for gold trees. With None, only the user's own trees are gold."""
    min_count: int
    tokenized: bool
    """Whether the text has been split already, as `tokeniser` would split it."""
    tokeniser: str = "nltk"
    cased: bool = False


@dataclass
class Prepared:
    corpus: Corpus
    images: Mapping[str, Sequence[str]]
    """For each split and row of features, the photograph or the image's key."""
    trees: Mapping[str, Sequence[str]]
    """The gold trees, for the splits that have any: a line for each caption, empty where it has no tree."""
    made_with: dict[str, object]
    problems: list[tuple[str, int]] = field(default_factory=list)
    """Each problem's message, and the number of captions that were left out for it."""


class _Entry(NamedTuple):
    caption: Caption
    words: list[str]
    tree: str


def _letters(words: Sequence[str]) -> str:
    return "".join(fold(plain(" ".join(words))).replace("_", "").split())


def _own_tree(caption: Caption, words: Sequence[str]) -> ParsedTree:
    """Read a caption's tree in the way that gives the caption's letters. The tree may split them in another way."""
    file = TreeFile.of_lines([" ".join(caption.tree.splitlines())], caption.where)
    fault = InputError("its words are not the caption's")
    for notation in file.notations():
        try:
            parsed = file.read(notation).parsed
        except InputError as error:
            fault = error
            continue
        if parsed and _letters(parsed[0].tree.words) == _letters(words):
            return parsed[0]
    raise fault


def _tokens(captions: Sequence[Caption], options: Options, jobs: Jobs) -> Iterator[list[str]]:
    tokeniser = "whitespace" if options.tokenized else options.tokeniser
    texts = [caption.text for caption in captions if not caption.is_tokenised]
    tokens: Iterator[list[str]] = map(TOKENISERS[tokeniser], texts)
    if tokeniser == "nltk":  # the one that is slow
        tokens = (words for job in jobs.run(TokenisingWorker(), texts) for words in json.loads(job))
    return (caption.text.split() if caption.is_tokenised else next(tokens) for caption in captions)


def _check_spaces(entries: Sequence[_Entry], options: Options) -> None:
    is_split = options.tokeniser == "characters" and not options.tokenized
    unspaced = sum(len(entry.words if is_split or entry.tree else entry.caption.text.split()) == 1 for entry in entries)
    if unspaced > _MOST_OF_ONE_TOKEN * len(entries):
        raise InputError(
            f"{entries[0].caption.where}, and nearly every other: one token, so there is nothing to parse. Put spaces "
            "between the words and add --tokeniser whitespace, or add --tokeniser characters"
        )


def _entries(
    captions: Sequence[Caption], options: Options, jobs: Jobs, problems: list[tuple[str, int]]
) -> list[_Entry]:
    entries = []
    for caption, words in zip(captions, _tokens(captions, options, jobs), strict=True):
        tree = caption.tree
        if tree and not caption.is_tokenised:
            try:
                parsed = _own_tree(caption, words)
                words = ["_".join(word.split()) for word in parsed.tree.words]
                tree = parsed.text
            except InputError as error:
                cause = str(error).removeprefix(f"{caption.where}, line 1: ")
                problems.append((f"{caption.where}: its tree is not used: {cause}", 0))
                tree = ""
        if 0 < len(words) <= MAX_WORDS:
            entries.append(_Entry(caption, words, tree))
        else:
            cause = f"{len(words):,} words, over the limit of {MAX_WORDS}" if words else "no words"
            problems.append((f"{caption.where}: {cause}", 1))
    _check_spaces(entries, options)
    return entries


def _encode(
    photographs: Mapping[str, ImagePlace], model: str, jobs: Jobs
) -> tuple[dict[str, NDArray[np.float32]], dict[str, str]]:
    """Encode the photographs. Return the features and the error messages, each by image."""
    features = {}
    faults = {}
    images = iter(photographs)
    for result in jobs.run(Features(model), [(location, location.version()) for location in photographs.values()]):
        stored = safetensors.numpy.load(result)
        rows = iter(stored["features"])
        for fault, image in zip(json.loads(stored["faults"].tobytes()), images, strict=False):
            if fault:
                faults[image] = fault
            else:
                features[image] = next(rows)
    return features, faults


def _gold(
    by_split: Mapping[str, list[_Entry]], parser: Path | None, jobs: Jobs, problems: list[tuple[str, int]]
) -> tuple[dict[str, list[str]], dict[str, object] | None]:
    trees = {split: [entry.tree for entry in by_split[split]] for split in HELD_OUT}
    origin: dict[str, object] = {"parser": "the user's own"}
    if parser:
        origin = {
            "parser": "benepar",
            "version": version("benepar"),
            "model": parser.name,
            "model_hash": identity_of(str(parser)),
        }
        entries = [entry for split in HELD_OUT for entry in by_split[split]]
        lines = [
            line
            for job in jobs.run(ParsingWorker(str(parser)), [entry.words for entry in entries])
            for line in json.loads(job)
        ]
        problems += [
            (f"{entry.caption.where}: benepar gave no tree", 0)
            for entry, line in zip(entries, lines, strict=True)
            if not line
        ]
        trees = {"dev": lines[: len(trees["dev"])], "test": lines[len(trees["dev"]) :]}
    present = {split: lines for split, lines in trees.items() if any(lines)}
    return present, origin if present else None


def prepare(collection: Collection, splits: Mapping[str, str], options: Options, jobs: Jobs) -> Prepared:
    """Build the corpus and its gold trees. `splits` gives each image's split; an image not in it is not used."""
    problems: list[tuple[str, int]] = []
    entries = _entries([caption for caption in collection.captions if caption.image in splits], options, jobs, problems)
    caption_counts = Counter(entry.caption.image for entry in entries)
    features = collection.features
    if collection.photographs and not features:
        features, faults = _encode(
            {image: collection.photographs[image] for image in caption_counts}, options.image_model, jobs
        )
        problems += [(fault, caption_counts[image]) for image, fault in faults.items()]
    has_images = bool(collection.photographs or features)
    entries = [entry for entry in entries if not has_images or entry.caption.image in features]
    by_split = {split: [entry for entry in entries if splits[entry.caption.image] == split] for split in SPLITS}
    if empty := [split for split, split_entries in by_split.items() if not split_entries]:
        cause = f". The first of {len(problems):,} faults: {problems[0][0]}" if problems else ""
        raise InputError(f"no usable {'caption' if has_images else 'sentence'} is in {' or '.join(empty)}{cause}")

    images = {}
    names = {}
    for split, split_entries in by_split.items() if has_images else ():
        rows = {image: row for row, image in enumerate(dict.fromkeys(entry.caption.image for entry in split_entries))}
        image_rows = np.array([rows[entry.caption.image] for entry in split_entries], dtype=np.int64)
        images[split] = Images(np.stack([features[image] for image in rows]), image_rows)
        names[split] = [str(collection.photographs.get(image, image)) for image in rows]
    captions = {split: [" ".join(entry.words) for entry in split_entries] for split, split_entries in by_split.items()}
    vocabulary = Vocabulary.of(captions["train"], min_count=options.min_count, cased=options.cased)
    trees, origin = _gold(by_split, options.parser, jobs, problems)
    model = Path(options.image_model)
    model_name = model.name if model.is_absolute() else options.image_model
    made_with: dict[str, object] = {
        "tokeniser": "none" if options.tokenized else options.tokeniser.replace("nltk", f"nltk {version('nltk')}"),
        "min_count": options.min_count,
        "image_model": model_name if collection.photographs else None,
        "gold": origin,
        "captions_left_out": sum(count for _, count in problems),
        "dropped": dict(collection.dropped),
        "sources": [source._asdict() for source in collection.sources],
    }
    if collection.photographs and not collection.features:
        made_with["image_precision"] = "float32"  # `best_device` turns TF32 off
    corpus = Corpus(options.name, False, vocabulary, captions, images, tokeniser=options.tokeniser)
    return Prepared(corpus, names, trees, made_with, problems)
