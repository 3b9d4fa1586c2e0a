import itertools

import pytest
import torch

from models.config import Inputs
from models.onlstm.config import ONLSTMConfig
from models.onlstm.decoders import original, unbiased
from models.onlstm.layer import OrderedLayer
from tests.models.vgnsl_support import batch_of


def test_the_layer_follows_shen_et_als_equations():
    torch.manual_seed(0)
    layer = OrderedLayer(3, 6, chunk=2, weight_dropout=0.5).eval()
    inputs = torch.randn(1, 4, 3)
    states, distances = layer(inputs)
    state = cell = torch.zeros(6)
    for word in range(4):
        master_forget, master_input, f, i, o, new = (layer.input(inputs[0, word]) + layer.recurrent(state)).split(
            [3, 3, 6, 6, 6, 6]
        )
        forget = master_forget.softmax(0).cumsum(0).repeat_interleave(2)
        write = 1 - master_input.softmax(0).cumsum(0).repeat_interleave(2)
        cell = (
            forget * (f.sigmoid() * write + 1 - write) * cell + write * (i.sigmoid() * forget + 1 - forget) * new.tanh()
        )
        state = o.sigmoid() * cell.tanh()
        torch.testing.assert_close(states[0, word], state)
        torch.testing.assert_close(distances[0, word], 3 - forget.sum() / 2)


def test_the_decoders_on_one_sentence():
    distances = [0, 1, 5, 2, 3]
    assert sorted(original(distances)) == [(0, 2), (0, 5), (2, 5), (3, 5)]
    assert sorted(unbiased(distances)) == [(0, 2), (0, 5), (2, 4), (2, 5)]


def test_only_the_unbiased_decoder_gives_every_tree_and_treats_both_sides_alike():
    orders = list(itertools.permutations(range(6)))

    def lean(decoder):
        spans = [span for order in orders for span in decoder(order)]
        return sum(end == 6 for _, end in spans) - sum(start == 0 for start, _ in spans)

    assert len({frozenset(unbiased(order)) for order in orders}) == 42
    assert len({frozenset(original(order)) for order in orders}) < 42
    assert lean(unbiased) == 0 < lean(original)


def test_the_loss_is_the_mean_over_real_words_and_each_sentences_end():
    torch.manual_seed(0)
    model = ONLSTMConfig(word_size=10, lstm_size=20).build(Inputs(9, 1)).eval()
    rows = [[4, 5, 6, 7, 8], [6, 5]]
    long, short = (model.loss(batch_of([row], None))["loss"].item() for row in rows)
    assert model.loss(batch_of(rows, None))["loss"].item() == pytest.approx((6 * long + 3 * short) / 9)
