"""What a reader of a data set returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from data_pipelines.corpus import Corpus
from data_pipelines.sources.gold import Gold
from data_pipelines.sources.partit.annotations import Annotations


@dataclass(frozen=True)
class Source:
    corpus: Corpus
    gold: Mapping[str, Gold]
    """The gold trees of the sentences, for the splits that have any."""
    word_vectors: Path | None = None
    """The data set's own matrix, with a row for each word of the vocabulary."""
    parts: Annotations | None = None
    """The names and gold trees of the parts, if this is a set of objects."""
    notes: Sequence[str] = ()
    """How the set was prepared, for the foot of a table."""
    photographs: Sequence[str] = ()
    """Where each training image was, when the set was prepared."""

    def part_images(self) -> Iterable[tuple[str, bytes]]:
        """Return the path and content of every part image. Captions have none."""
        return self.parts.images() if self.parts else ()

    def all_gold(self) -> dict[str, Gold]:
        """Return the gold trees of sentences by SPLIT, and those of parts by SPLIT-vision."""
        return {**self.gold, **{f"{split}-vision": self.parts.part_trees[split] for split in self.gold if self.parts}}

    def words(self, split: str) -> dict[str, Sequence[str]]:
        """The leaves of each item's trees, by modality. A part's name is its word."""
        names = self.parts.part_names[split] if self.parts else ()
        leaves = [" ".join("_".join(name.split()) or "_" for name in parts) for parts in names]
        return {"language": self.corpus.captions[split], "vision": leaves}
