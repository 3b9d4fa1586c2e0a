"""A corpus on disk: Parquet shards of captions and of images, with a manifest."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from data_pipelines.corpus import SPLITS, Corpus, Images, Split
from data_pipelines.files import read_json, write_atomically, write_json
from data_pipelines.sentences import Sentences, Vocabulary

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

_CAPTIONS_IN_A_SHARD = 100_000
_FEATURE_BYTES_IN_A_SHARD = 64 << 20
_MANIFEST = "manifest.json"


def _caption_tables(corpus: Corpus, split: str) -> Iterator[pa.Table]:
    captions, images = corpus.captions[split], corpus.images.get(split)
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
    features = corpus.images[split].features
    step = max(1, _FEATURE_BYTES_IN_A_SHARD // features[0].nbytes)
    for first in range(0, len(features), step):
        values = [row.tobytes() for row in features[first : first + step]]
        yield pa.table([[split] * len(values), first + np.arange(len(values)), values], schema=IMAGES)


@dataclass(frozen=True)
class Shards:
    folder: Path

    def exist(self) -> bool:
        if not (self.folder / _MANIFEST).exists():
            return False
        return all(path.exists() for kind in ("captions", "images") for path in self.files(kind))

    def write(self, corpus: Corpus) -> None:
        """The manifest comes last, so a conversion that is cut short starts again."""
        files: dict[str, list[str]] = {"captions": [], "images": []}
        for kind, tables_of in (("captions", _caption_tables), ("images", _image_tables)):
            for split in SPLITS:
                for number, table in enumerate(tables_of(corpus, split)):
                    buffer = pa.BufferOutputStream()
                    pq.write_table(table, buffer, use_dictionary=["split"], write_statistics=False)
                    files[kind].append(f"{kind}-{split}-{number:05}.parquet")
                    write_atomically(self.folder / files[kind][-1], buffer.getvalue().to_pybytes())
        write_json(self.folder / "vocabulary.json", corpus.vocabulary.words)
        manifest = {
            "fingerprint": corpus.fingerprint,
            "name": corpus.name,
            "generated": corpus.generated,
            "captions": {split: len(captions) for split, captions in corpus.captions.items()},
            "images": {split: images.features.shape for split, images in corpus.images.items()},
            "files": files,
        }
        write_json(self.folder / _MANIFEST, manifest)

    def files(self, kind: str) -> list[Path]:
        return [self.folder / name for name in read_json(self.folder / _MANIFEST)["files"][kind]]

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(tuple(read_json(self.folder / "vocabulary.json")))

    def assemble(self, captions: Iterable[pa.Table], images: Iterable[pa.Table]) -> dict[str, Split]:
        """Gather blocks of rows, which may come in any order, into whole arrays."""
        shapes = read_json(self.folder / _MANIFEST)["images"]
        features = {split: np.full(shape, np.nan, dtype=np.float32) for split, shape in shapes.items()}
        for block in images:
            for split, row, values in zip(*(block[name].to_pylist() for name in IMAGES.names), strict=True):
                features[split][row] = np.frombuffer(values, dtype=np.float32)
        table = pa.concat_tables(captions, promote_options="permissive").sort_by("row")
        splits = {}
        for split in SPLITS:
            rows = table.filter(pc.field("split") == split)
            lengths = pc.list_value_length(rows["tokens"]).to_numpy().astype(np.int64)
            sentences = Sentences(pc.list_flatten(rows["tokens"]).to_numpy().astype(np.int32), lengths)
            paired = Images(features[split], rows["image"].to_numpy()) if split in features else None
            splits[split] = Split(sentences, paired)
        return splits
