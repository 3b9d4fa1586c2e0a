"""Sentences with no images: a treebank's files, CoNLL-U, or plain text."""

import glob
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from data_pipelines.errors import InputError
from data_pipelines.formats.bracketed import TreeFile
from data_pipelines.formats.conllu import read_conllu
from data_pipelines.formats.kinds import Kind, kind_of
from data_pipelines.formats.treebank.parsing import Notation, TreeReader
from data_pipelines.prepare.collection import Caption, Collection, ImagePlace, SourceFile
from data_pipelines.sentences import fold
from data_pipelines.storage.files import read_lines
from data_pipelines.text.tokenise import split_sentences
from data_pipelines.tokens import plain


def _files(split: str, patterns: Sequence[str]) -> list[Path]:
    files: list[Path] = []
    for pattern in patterns:
        path = Path(pattern).expanduser()
        matches = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        within = (file for match in matches for file in (match.rglob("[!.]*") if match.is_dir() else [match]))
        found = sorted(file for file in within if file.is_file())
        if not found:
            raise InputError(f"--{split} {pattern}: no such file")
        files += found
    return list(dict.fromkeys(files))


def _splits_of_files(patterns: Mapping[str, Sequence[str]]) -> Iterator[tuple[Path, str]]:
    homes: dict[Path, str] = {}
    for split, given in patterns.items():
        for path in _files(split, given):
            if path.resolve() not in homes:
                homes[path.resolve()] = split
                yield path, split
            elif homes[path.resolve()] != split:
                raise InputError(f"{path}: it is in both --{homes[path.resolve()]} and --{split}")


def _joined(words: Sequence[str]) -> str:
    """A sentence is stored with spaces between its tokens, so a space within one becomes an underscore."""
    return " ".join(["_".join(word.split()) for word in words])


def _collection(
    files: Mapping[Path, str], sentences: Iterable[tuple[Path, Caption]], dropped: Counter[str]
) -> Collection:
    """A sentence stands in for its own image, so that splits are made as they are for captions."""
    has_splits = len(set(files.values())) > 1
    captions: list[Caption] = []
    splits = {}
    filled = set()
    first_copies: dict[str, str] = {}
    for path, caption in sentences:
        filled.add(files[path])
        key = str(len(captions))
        if has_splits:
            splits[key] = files[path]
        else:  # copies share a key, and so a split
            key = first_copies.setdefault("".join(fold(plain(caption.text)).split()), key)
        captions.append(caption._replace(image=key))
    for split in dict.fromkeys(files.values()):
        if split not in filled:
            empty = next(path for path in files if files[path] == split)
            raise InputError(f"{empty}: no sentences in the file")
    sources = [SourceFile.of(ImagePlace(str(path)), split) for path, split in files.items()]
    return Collection(captions, splits=splits, sources=sources, dropped=dropped)


def _sentences(path: Path, dropped: Counter[str], *, has_paragraphs: bool) -> Iterator[Caption]:
    lines = read_lines(path)
    kind = kind_of(lines)
    if kind is Kind.CONLLU:
        for number, words in read_conllu(lines, path, dropped):
            yield Caption(_joined(words), "", f"{path}, line {number}", is_tokenised=True)
        return
    if kind is not Kind.TEXT:
        raise kind.refusal(path)
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            dropped["blank lines"] += 1
            continue
        for sentence in split_sentences(line) if has_paragraphs else [line]:
            yield Caption(sentence, "", f"{path}, line {number}")


def read_text(patterns: Mapping[str, Sequence[str]], *, has_paragraphs: bool = False) -> Collection:
    files = dict(_splits_of_files(patterns))
    dropped = Counter[str]()
    sentences = (
        (path, sentence) for path in files for sentence in _sentences(path, dropped, has_paragraphs=has_paragraphs)
    )
    return _collection(files, sentences, dropped)


def _agreed(notations: Mapping[Path, Notation], files: Mapping[Path, str]) -> dict[Path, Notation]:
    """Settle what one small file may not show. The files of a split must be written in one way."""
    firsts: dict[str, Path] = {}
    for path, notation in notations.items():
        first = firsts.setdefault(files[path], path)
        if notation.labelled != notations[first].labelled:
            raise InputError(
                f"{first} and {path}: only one seems to have labels. Add --brackets labelled or unlabelled"
            )
        if notation.leaves.form != notations[first].leaves.form:
            forms = f"--leaves {notations[first].leaves.form} or --leaves {notation.leaves.form}"
            raise InputError(f"{first} and {path} seem to write their leaves in different ways. Add {forms}")
    is_bare = any(notation.leaves.bare_empty_elements for notation in notations.values())
    return {
        path: replace(notation, leaves=replace(notation.leaves, bare_empty_elements=is_bare))
        for path, notation in notations.items()
    }


def read_treebank(
    patterns: Mapping[str, Sequence[str]], *, brackets: str | None = None, leaves: str | None = None
) -> Collection:
    """Read the trees of each split. `brackets` and `leaves` are the values of the options of those names."""
    files = {}
    trees = {}
    for path, split in _splits_of_files(patterns):
        files[path] = split
        trees[path] = TreeFile.load(path).without_blank_lines()
    found = {path: file.notation(brackets=brackets, leaves=leaves) for path, file in trees.items() if file.texts}
    dropped = Counter[str]()

    def sentences() -> Iterator[tuple[Path, Caption]]:
        for path, notation in _agreed(found, files).items():
            reader = TreeReader(notation)
            for parsed in trees[path].parse(reader, may_fail=True):
                gold = "" if files[path] == "train" else parsed.text
                yield path, Caption(_joined(parsed.tree.words), "", f"{path}, line {parsed.line}", gold, True)
            dropped.update(reader.dropped)

    return _collection(files, sentences(), dropped)
