"""Runs the `fasttext` package, as a script: `python fasttext_worker.py FOLDER [MODEL.bin]`.

It writes `vectors.npy` in FOLDER, a row for each word of `words.json`, from the model or else from one that it
trains on `captions.txt`. In a process of its own, fastText can be interrupted, and cannot crash the sweep.
"""

import json
import sys
from pathlib import Path

import numpy as np

# One thread makes training repeatable. fastText then initialises only the first tenth of its input matrix. With nine
# or more buckets per word, that tenth holds every word's row, and the caller makes the other rows start at zero.
TRAINING = {"model": "skipgram", "dim": 300, "epoch": 5, "minCount": 1, "thread": 1}
_BUCKETS_PER_WORD = 20


def main(folder: Path, model_file: str | None = None) -> None:
    import fasttext

    if model_file:
        model = fasttext.load_model(model_file)
    else:
        captions = folder / "captions.txt"
        buckets = _BUCKETS_PER_WORD * (len(set(captions.read_bytes().split())) + 1)
        model = fasttext.train_unsupervised(str(captions), bucket=buckets, verbose=0, **TRAINING)
    words = json.loads((folder / "words.json").read_bytes())
    np.save(folder / "vectors.npy", np.stack([model.get_word_vector(word) for word in words]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
