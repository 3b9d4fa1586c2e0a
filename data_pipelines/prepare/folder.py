"""Write a prepared set of captions to its folder."""

import json
import re
from pathlib import Path

from data_pipelines.prepare.pipeline import Prepared
from data_pipelines.sources.prepared import CACHE, FORMAT, is_prepared_captions
from data_pipelines.sources.shards import MANIFEST, Shards
from data_pipelines.storage.files import write_atomically

_SHARD = re.compile(r"(captions|images)-\w+-\d{5}\.parquet")


def may_write(folder: Path) -> bool:
    """Whether a preparation may write in the folder: it is new or empty, or holds an earlier one, whole or not."""
    if not folder.is_dir():
        return not folder.exists()
    started = any(path.name.startswith(("tokens-", "features-", ".")) for path in (folder / CACHE).glob("*"))
    return (
        started
        or is_prepared_captions(folder)
        or all(path.name == CACHE and not any(path.glob("*")) for path in folder.iterdir())
    )


def write_captions(prepared: Prepared, folder: Path) -> None:
    """Write a prepared set. The manifest is deleted first and written last, so a half-written set is never read."""
    (folder / MANIFEST).unlink(missing_ok=True)
    for path in [path for path in folder.iterdir() if _SHARD.fullmatch(path.name)]:
        path.unlink()
    for split, lines in prepared.trees.items():
        write_atomically(folder / f"{split}_trees.txt", "".join(f"{line}\n" for line in lines))
    write_atomically(folder / "photographs.json", json.dumps(prepared.images))
    write_atomically(folder / "problems.txt", "".join(f"{message}\n" for message, _ in prepared.problems))
    record = {"format": FORMAT, **prepared.made_with, "splits_with_gold": list(prepared.trees)}
    Shards(folder).write(prepared.corpus, prepared=record)
