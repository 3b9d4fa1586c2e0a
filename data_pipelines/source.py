"""What a reader of a data set returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from data_pipelines.corpus import Corpus
from data_pipelines.gold import Gold
from data_pipelines.partit.annotations import Annotations


@dataclass(frozen=True)
class Source:
    corpus: Corpus
    gold: Mapping[str, Gold]
    """For the splits that have any."""
    word_vectors: Path | None = None
    """The data set's own matrix, with a row for each word of the vocabulary."""
    parts: Annotations | None = None
    """For a set of objects."""
    notes: Sequence[str] = ()
    """How it was prepared, for the foot of a table."""
    photographs: Sequence[str] = ()
    """Where each training image was, when the set was prepared."""

    def all_gold(self) -> dict[str, Gold]:
        """By split, and for the trees of parts by SPLIT-vision."""
        return {**self.gold, **{f"{split}-vision": self.parts.part_trees[split] for split in self.gold if self.parts}}

    def words(self, split: str) -> dict[str, Sequence[str]]:
        """The leaves of each item's trees, by modality. A part's name is its word."""
        names = self.parts.part_names[split] if self.parts else ()
        parts = [" ".join("_".join(name.split()) or "_" for name in own) for own in names]
        return {"language": self.corpus.captions[split], "vision": parts}
