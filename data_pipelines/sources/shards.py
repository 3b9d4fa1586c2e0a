"""A corpus on disk: Parquet shards of captions, of image features and of part images, with a manifest."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from data_pipelines.corpus import SPLITS, Corpus, Images, Objects, Split
from data_pipelines.errors import Damaged, InputError, StorageError, one_line
from data_pipelines.sentences import Sentences, Vocabulary
from data_pipelines.storage.arrays import gathered
from data_pipelines.storage.checksums import checksum, read_sealed, sealed
from data_pipelines.storage.files import MAX_TEXT_BYTES, names_in, open_input, read_bytes, write_atomically
from data_pipelines.storage.own_files import OwnFiles
from data_pipelines.storage.pixels import Pixels
from data_pipelines.storage.record_files import Record
from data_pipelines.storage.remote import Location
from data_pipelines.storage.streamed_features import StreamedFeatures

CAPTIONS = pa.schema(
    [
        ("split", pa.string()),
        ("row", pa.int64()),
        ("text", pa.string()),
        ("tokens", pa.list_(pa.int32())),
        ("image", pa.int64()),
    ]
)
# A row of features is one value of float32 bytes, because Parquet reads wide lists slowly.
IMAGES = pa.schema([("split", pa.string()), ("row", pa.int64()), ("features", pa.binary())])
# A part image is its file's bytes. It is decoded when a model says at what size.
PARTS = pa.schema([("row", pa.int64()), ("path", pa.string()), ("content", pa.binary())])

_PARTS_IN_A_SHARD = 512
_CAPTIONS_IN_A_SHARD = 100_000
MANIFEST = "manifest.json"
_OBJECTS = "objects.json"
_VOCABULARY = "vocabulary.json"
_KINDS = ("captions", "images", "parts")


def _caption_tables(corpus: Corpus, split: str) -> Iterator[pa.Table]:
    captions = corpus.captions[split]
    images = corpus.images.get(split)
    for first in range(0, len(captions), _CAPTIONS_IN_A_SHARD):
        texts = captions[first : first + _CAPTIONS_IN_A_SHARD]
        rows = first + np.arange(len(texts))
        sentences = corpus.vocabulary.encode(texts)
        tokens = pa.ListArray.from_arrays(np.concatenate([[0], sentences.lengths.cumsum()]), sentences.ids)
        image_rows = images.rows[rows] if images else [None] * len(texts)
        yield pa.table([[split] * len(texts), rows, texts, tokens, image_rows], schema=CAPTIONS)


def _image_tables(corpus: Corpus, split: str) -> Iterator[pa.Table]:
    if split not in corpus.images:
        return
    for first, block in corpus.feature_blocks(split):
        values = [row.tobytes() for row in block]
        yield pa.table([[split] * len(values), first + np.arange(len(values)), values], schema=IMAGES)


def feature_rows(blocks: Iterable[pa.Table]) -> Iterator[Record]:
    for block in blocks:
        yield from zip(block["row"].to_pylist(), block["features"].to_pylist(), strict=True)


def _part_tables(images: Iterable[tuple[str, bytes]]) -> Iterator[pa.Table]:
    numbered = ((row, *image) for row, image in enumerate(images))
    while rows := list(islice(numbered, _PARTS_IN_A_SHARD)):
        yield pa.table(list(zip(*rows, strict=True)), schema=PARTS)


def read_table(path: Location, remedy: str = "Delete its folder, and convert the data again") -> pa.Table:
    with open_input(path) as file:
        try:
            return pq.ParquetFile(file).read()
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{path}: damaged ({error}). {remedy}") from None


@dataclass(frozen=True)
class Shards:
    folder: Location

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return read_sealed(self.folder / MANIFEST)

    def names(self) -> list[str]:
        """Name the files that the manifest stands for."""
        shards = [path.name for kind in _KINDS for path in self.files(kind)]
        return [*shards, _VOCABULARY, *([_OBJECTS] if self.files("parts") else [])]

    def exist(self) -> bool:
        present = names_in(self.folder)
        return MANIFEST in present and present.issuperset(self.names())

    def read(self, name: str) -> bytes:
        path = self.folder / name
        if not path.exists():
            raise Damaged(path, "there is no such file")
        content = read_bytes(path, limit=MAX_TEXT_BYTES)
        found = checksum([content])
        if self.manifest.get("checksums", {}).get(name, found) != found:
            raise Damaged(path)
        return content

    def table(self, path: Location) -> pa.Table:
        try:
            return pq.ParquetFile(pa.BufferReader(self.read(path.name))).read()
        except (pa.ArrowException, OSError) as error:
            if isinstance(error, StorageError):
                raise
            raise Damaged(path, one_line(error, 100)) from None

    def _json(self, name: str) -> Any:
        try:
            return json.loads(self.read(name))
        except ValueError as error:
            raise Damaged(self.folder / name, one_line(error, 100)) from None

    def write(
        self,
        corpus: Corpus,
        part_images: Iterable[tuple[str, bytes]] = (),
        *,
        prepared: Mapping[str, object] | None = None,
        own: OwnFiles | None = None,
    ) -> None:
        """Write the shards, and the manifest last, so that an interrupted conversion starts again.

        In a folder where the user may have files too, the writing goes through `own`.
        """
        files: dict[str, list[str]] = {kind: [] for kind in _KINDS}
        checksums = {}

        def keep(name: str, content: bytes) -> None:
            if own:
                own.write(name, content)
            else:
                write_atomically(self.folder / name, content)
            checksums[name] = checksum([content])

        if own:
            own.make_way(MANIFEST)
        (self.folder / MANIFEST).unlink(missing_ok=True)
        sources = [("captions", f"-{split}", _caption_tables(corpus, split)) for split in SPLITS]
        sources += [("images", f"-{split}", _image_tables(corpus, split)) for split in SPLITS]
        for kind, suffix, tables in [*sources, ("parts", "", _part_tables(part_images))]:
            for number, table in enumerate(tables):
                files[kind].append(f"{kind}{suffix}-{number:05}.parquet")
                content = io.BytesIO()
                pq.write_table(table, content, use_dictionary=["split"], write_statistics=False)
                keep(files[kind][-1], content.getvalue())
        if corpus.objects:
            columns = {split: vars(objects).items() for split, objects in corpus.objects.items()}
            plain = {split: {name: values.tolist() for name, values in fields} for split, fields in columns.items()}
            keep(_OBJECTS, json.dumps(plain).encode())
        keep(_VOCABULARY, f"{json.dumps(corpus.vocabulary.words, indent=2)}\n".encode())
        manifest = {
            "fingerprint": corpus.fingerprint,
            "name": corpus.name,
            "generated": corpus.generated,
            "captions": {split: len(captions) for split, captions in corpus.captions.items()},
            "images": {split: images.features.shape for split, images in corpus.images.items()},
            "part_images": corpus.part_images,
            **({"cased": True} if corpus.vocabulary.cased else {}),
            **({"tokeniser": corpus.tokeniser} if corpus.tokeniser != "nltk" else {}),
            **({"prepared": prepared} if prepared else {}),
            "files": files,
            "checksums": checksums,
        }
        keep(MANIFEST, sealed(manifest).encode())
        vars(self).pop("manifest", None)

    def files(self, kind: str) -> list[Location]:
        return [self.folder / name for name in self.manifest["files"].get(kind, [])]

    def feature_files(self, split: str) -> list[Location]:
        return [path for path in self.files("images") if path.name.startswith(f"images-{split}-")]

    def feature_shapes(self) -> dict[str, tuple[int, int]]:
        return {split: (rows, width) for split, (rows, width) in self.manifest["images"].items()}

    def streamed_features(self, split: str) -> StreamedFeatures:
        return StreamedFeatures(self.folder / f"features-{split}.bin", self.feature_shapes()[split])

    def vocabulary(self) -> Vocabulary:
        cased = self.manifest.get("cased", False)
        return Vocabulary(tuple(self._json(_VOCABULARY)), cased)

    def _objects(self) -> dict[str, Objects]:
        stored = self._json(_OBJECTS) if self.files("parts") else {}
        return {
            split: Objects(**{name: np.array(columns[name]) for name in columns}) for split, columns in stored.items()
        }

    def corpus(self) -> Corpus:
        manifest = self.manifest
        table = pa.concat_tables(map(self.table, self.files("captions")))
        captions = {split: table.filter(pc.field("split") == split)["text"].to_pylist() for split in SPLITS}
        name = manifest["name"]
        generated = manifest["generated"]
        images = manifest.get("part_images", "")
        matrices = {
            split: gathered(shape, feature_rows(map(self.table, self.feature_files(split))))
            for split, shape in self.feature_shapes().items()
        }
        features = {split: data.images for split, data in self.splits([table], matrices).items() if data.images}
        corpus = Corpus(
            name,
            generated,
            self.vocabulary(),
            captions,
            features,
            self._objects(),
            images,
            manifest.get("tokeniser", "nltk"),
        )
        if corpus.fingerprint != manifest["fingerprint"]:
            raise Damaged(
                self.folder / MANIFEST,
                "the files beside it do not match it. If this set was prepared, prepare it again",
            )
        return corpus

    def part_images(self) -> Iterator[tuple[str, bytes]]:
        for table in map(self.table, self.files("parts")):
            yield from zip(table["path"].to_pylist(), table["content"].to_pylist(), strict=True)

    def some_part_images(self, numbers: Iterable[int]) -> list[bytes]:
        read = cache(self.table)
        files = self.files("parts")
        positions = (divmod(number, _PARTS_IN_A_SHARD) for number in numbers)
        return [read(files[shard])["content"][row].as_py() for shard, row in positions]

    def pixels(self, side: int) -> Pixels:
        return Pixels(self.folder / f"pixels-{side}.bin", side)

    def assemble(self, captions: Iterable[pa.Table], images: Iterable[pa.Table]) -> dict[str, Split]:
        """Gather blocks of rows, which may come in any order, into whole arrays."""
        blocks = list(images)
        features = {
            split: gathered(shape, feature_rows(block.filter(pc.field("split") == split) for block in blocks))
            for split, shape in self.feature_shapes().items()
        }
        return self.splits(captions, features)

    def splits(self, captions: Iterable[pa.Table], features: Mapping[str, Any]) -> dict[str, Split]:
        """Pair blocks of captions, which may come in any order, with each split's matrix or `StreamedFeatures`."""
        table = pa.concat_tables(captions, promote_options="permissive").sort_by("row")
        splits = {}
        objects = self._objects()
        for split in SPLITS:
            rows = table.filter(pc.field("split") == split)
            lengths = pc.list_value_length(rows["tokens"]).to_numpy().astype(np.int64)
            sentences = Sentences(pc.list_flatten(rows["tokens"]).to_numpy().astype(np.int32), lengths)
            paired = Images(features[split], rows["image"].to_numpy()) if split in features else None
            splits[split] = Split(sentences, paired, objects.get(split))
        return splits
