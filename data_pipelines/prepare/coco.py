"""MSCOCO as it is downloaded: caption files and photographs, in folders or in the zip files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from data_pipelines.errors import InputError
from data_pipelines.prepare.collection import Caption, Collection, ImagePlace, SourceFile, open_archive
from data_pipelines.prepare.json_file import read_typed

_CAPTION_FILE = re.compile(r"captions_(train|val)(2014|2017)\.json")
_ARCHIVE = re.compile(r"(train|val|annotations_trainval)(2014|2017)\.zip")
_DEPTH = 2


class _Image(BaseModel):
    id: int
    file_name: str


class _Annotation(BaseModel):
    id: int
    image_id: int
    caption: str


class _CaptionFile(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]


def _files(folder: Path, depth: int = _DEPTH) -> Iterator[tuple[str, ImagePlace]]:
    """Yield each file's lower-case name and location. Zip members come first, so unpacked files replace them."""
    entries = sorted(os.scandir(folder), key=lambda entry: (not entry.name.lower().endswith(".zip"), entry.name))
    for entry in (entry for entry in entries if not entry.name.startswith(".")):
        if entry.is_dir():
            yield from _files(Path(entry.path), depth - 1) if depth else ()
        elif _ARCHIVE.fullmatch(entry.name.lower()):
            for member in open_archive(Path(entry.path)).namelist():
                yield member.rpartition("/")[2].lower(), ImagePlace(entry.path, member)
        else:
            yield entry.name.lower(), ImagePlace(entry.path)


def read_coco(folder: Path, year: str | None = None) -> Collection:
    """Read MSCOCO's captions and find their photographs. An image's key is its COCO id, the same in both years."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    files = dict(_files(folder.resolve()))
    year_by_file = {match[0]: match[2] for match in map(_CAPTION_FILE.fullmatch, sorted(files)) if match}
    names = [name for name in year_by_file if year in (None, year_by_file[name])]
    if not names:
        raise InputError(
            f"{folder}: no captions_train{year or 2014}.json or captions_val{year or 2014}.json in it, in its folders "
            "or in its zip files. --download fetches them"
        )
    if len({year_by_file[name] for name in names}) > 1:
        raise InputError(f"{folder}: it has both 2014 and 2017, which share their photographs. Choose one with --year")
    captions = []
    photographs = {}
    for name in names:
        content = read_typed(_CaptionFile, files[name], "COCO's captions")
        for image in content.images:
            absent = ImagePlace(str(folder.resolve() / Path(image.file_name).name))
            photographs[str(image.id)] = files.get(image.file_name.lower(), absent)
        for annotation in sorted(content.annotations, key=lambda annotation: (annotation.image_id, annotation.id)):
            if str(annotation.image_id) not in photographs:
                raise InputError(
                    f"{files[name]}: caption {annotation.id} is of image {annotation.image_id}, which is not listed"
                )
            captions.append(Caption(annotation.caption, str(annotation.image_id), f"{name}, caption {annotation.id}"))
    return Collection(captions, photographs, sources=[SourceFile.of(files[name], "captions") for name in names])
