"""VC-PCFG's loss against its definition, written out with loops."""

import pytest
import torch
from torch.nn.functional import normalize

from models.nn.contrastive import contrastive_loss
from models.vcpcfg.config import VCPCFGConfig
from models.vcpcfg.matching import SpanMatching


def by_definition(matching, words, marginals, images):
    batch, length = words.shape
    spans = [(first, first + width) for width in range(1, length) for first in range(length - width)]
    images = normalize(matching.images(images))
    losses = [0] * batch

    def vector(row, first, last):
        alone = matching.embedding(words[row, first : last + 1])[None]
        state = matching.lstm(alone, torch.tensor([last - first + 1]))[0].sum(0)
        by_label = normalize(matching.output(state).view(marginals.shape[3], -1))
        return normalize(marginals[row, first, last].softmax(0) @ by_label, dim=0)

    for first, last in spans[: len(spans) // 2]:
        vectors = [vector(row, first, last) for row in range(batch)]
        for row in range(batch):
            right = vectors[row] @ images[row]
            for other in set(range(batch)) - {row}:
                wrong = vectors[row] @ images[other], vectors[other] @ images[row]
                hinge = sum((0.2 + score - right).relu() for score in wrong) / batch
                losses[row] = losses[row] + marginals[row, first, last].sum() * hinge
    return torch.stack(losses)


@pytest.mark.parametrize("length", [3, 6])
def test_the_loss_is_a_mean_hinge_for_each_short_span(length):
    torch.manual_seed(length)
    matching = SpanMatching(VCPCFGConfig(nonterminals=3, word_size=4, lstm_size=5, joint_size=6), 20, 7)
    words = torch.randint(20, (4, length))
    images = torch.randn(4, 7)
    marginals = torch.rand(4, length, length, 3)
    expected = by_definition(matching, words, marginals, images)
    assert expected.min() > 0
    torch.testing.assert_close(matching(words, torch.full((4,), length), marginals, images), expected)


def test_the_release_of_vlgrammar_divides_its_hinges_by_the_batch_again():
    torch.manual_seed(0)
    sentences, objects = torch.randn(2, 5, 3)
    summed = contrastive_loss(sentences, objects, margin=0.2)
    assert contrastive_loss(sentences, objects, margin=0.2, negatives="mean") == pytest.approx(summed / 5)
