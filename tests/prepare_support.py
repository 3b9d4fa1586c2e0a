"""Small stand-ins for what a user downloads: MSCOCO's files, and a benepar model."""

import json

import numpy as np
import pytest
import torch
from PIL import Image

from data_pipelines.prepare.gold_parser import import_benepar
from tests.support import demo, penn

IMAGES = 40


def write_coco(folder, year=2017):
    """Generated captions, three for each image, in two caption files."""
    chance = np.random.RandomState(0)
    texts = iter(demo().corpus.captions["train"])
    (folder / "annotations").mkdir(parents=True)
    for part, ids in (("train", range(1, IMAGES - 7)), ("val", range(IMAGES - 7, IMAGES + 1))):
        (folder / f"{part}{year}").mkdir()
        images = [{"id": number, "file_name": f"{number:012}.jpg"} for number in ids]
        for image in images:
            picture = Image.fromarray(chance.randint(256, size=(4, 5, 3), dtype=np.uint8)).resize((50, 40))
            picture.convert("L" if image["id"] == 2 else "RGB").save(folder / f"{part}{year}" / image["file_name"])
        captions = [
            {"id": 10 * number + n, "image_id": number, "caption": next(texts)} for number in ids for n in range(3)
        ]
        (folder / f"annotations/captions_{part}{year}.json").write_text(
            json.dumps({"images": images, "annotations": captions})
        )
    return folder


def write_image_model(folder):
    from transformers import ConvNextImageProcessorPil, ResNetConfig, ResNetModel

    torch.manual_seed(0)
    ResNetModel(ResNetConfig(embedding_size=4, hidden_sizes=[4, 8], depths=[1, 1])).save_pretrained(folder)
    ConvNextImageProcessorPil(size={"shortest_edge": 32}).save_pretrained(folder)
    return folder


def write_parser(folder):
    """A real benepar model on a tiny T5, trained on the generated trees and laid out as benepar_en3 is."""
    import nltk
    from transformers import AutoTokenizer, T5Config, T5Model

    benepar = import_benepar()
    from benepar import decode_chart, nkutil, parse_chart

    try:
        tokenizer = AutoTokenizer.from_pretrained("google-t5/t5-small")
    except OSError as error:
        pytest.skip(f"T5's tokeniser cannot be downloaded: {error}")
    torch.manual_seed(0)
    config = T5Config(
        vocab_size=len(tokenizer), d_model=32, d_kv=8, d_ff=32, num_layers=1, num_heads=2, dropout_rate=0.0
    )
    T5Model(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)

    class Example(benepar.InputSentence):
        tree = None

    examples = []
    for gold in demo().gold["dev"].trees[:320]:
        tree = nltk.Tree.fromstring(f"(TOP {penn(gold)})")
        for leaf in tree.subtrees(lambda node: node.height() == 2):
            leaf.set_label("CD" if leaf[0] in ("one", "two", "four") else "X")
        tags = [tag for _, tag in tree.pos()]
        examples.append(Example(gold.words, [True] * len(gold.words), tags, gold.words))
        examples[-1].tree = tree
    sizes = {"d_model": 32, "d_label_hidden": 32, "d_tag_hidden": 8, "tag_loss_scale": 5.0}
    switches = {"use_pretrained": True, "predict_tags": True, "force_root_constituent": True}
    settings = nkutil.HParams(
        pretrained_model=str(folder), use_chars_lstm=False, use_encoder=False, **sizes, **switches
    )
    labels = decode_chart.ChartDecoder.build_vocab([example.tree for example in examples])
    parser = parse_chart.ChartParser({"UNK": 0, "CD": 1, "X": 2}, labels, None, settings)
    optimiser = torch.optim.Adam(parser.parameters(), 0.01)
    for first in [*range(0, len(examples), 16)] * 4:
        ((_, batch),) = parser.encode_and_collate_subbatches(examples[first : first + 16], 10_000)
        optimiser.zero_grad()
        parser.compute_loss(batch).backward()
        optimiser.step()
    (folder / "model.safetensors").unlink()
    torch.save(parser.state_dict(), folder / "benepar_model.bin")
    config.benepar = parser.config
    config.save_pretrained(folder)
    return folder
