"""The compound PCFGs and their alignment, against the equations of Hong et al. (2021) written out."""

import itertools
from unittest import mock

import numpy as np
import pytest
import torch
from torch.nn.functional import cosine_similarity

from data_pipelines.batching import batch_of
from data_pipelines.brackets import Brackets
from models.config import Inputs
from models.nn.contrastive import contrastive_loss
from models.nn.layers import BiLSTM, pad_rows
from models.nn.words import CommonWords
from models.pcfg.config import PCFGConfig
from models.pcfg.rules import draw_latent
from models.pcfg.spans import shortest_spans
from models.structs.inside import inside
from models.structs.mbr import best_trees
from models.structs.scaled_chart import scaled_chart
from models.vlgrammar.config import VisionPCFGConfig, VLGrammarConfig
from tests.models.vgnsl_support import sentences_of

SMALL = {"nonterminals": 3, "preterminals": 4, "symbol_size": 8, "word_size": 6, "lstm_size": 5, "latent_size": 2}
ENCODER = {"image_side": 32, "encoder_width": 2}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def spans_of(length):
    return list(itertools.combinations(range(length), 2))


def test_the_defaults_are_the_releases():
    config = VLGrammarConfig()
    train = VLGrammarConfig.training
    assert (config.nonterminals, config.preterminals, config.vision_nonterminals, config.latent_size) == (
        20,
        30,
        10,
        64,
    )
    assert (config.symbol_size, config.word_size, config.lstm_size, config.joint_size) == (256, 512, 512, 128)
    assert (config.margin, config.contrastive_weight, config.image_side) == (0.2, 0.01, 256)
    assert (train.learning_rate, train.beta1, train.clip_norm, train.batch_size) == (1e-3, 0.75, 3, 8)
    with torch.device("meta"):
        encoder = config.build(Inputs(9, 0, part_types=3)).encoder
    # ResNet-18 has 11,689,512, less its classifier and two of its three input channels.
    assert sum(parameter.numel() for parameter in encoder.parameters()) == 11_689_512 - 513_000 - 2 * 64 * 49


@pytest.mark.parametrize("latent_size", [0, 2])
def test_each_symbols_rules_sum_to_one(latent_size):
    """harvardnlp/pytorch-struct, issue 52: for a preterminal, that is over the words."""
    grammar = PCFGConfig(**SMALL | {"latent_size": latent_size}).build(Inputs(9, 1)).language.grammar.eval()
    every_word = torch.arange(9)[None]
    potentials, _ = grammar(every_word, torch.tensor([9]))
    for total in (potentials.emission.exp().sum(1), potentials.root.exp().sum(1), potentials.binary.exp().sum((2, 3))):
        torch.testing.assert_close(total, torch.ones_like(total))


def test_binary_rules_are_one_linear_layer_over_the_symbol_and_z():
    rules = PCFGConfig(**SMALL).build(Inputs(9, 1)).language.grammar.rules
    latent = torch.randn(2, 2)
    weight = torch.cat([rules.binary.weight, rules.binary_latent.weight], 1)
    expected = (weight @ torch.cat([rules.nonterminals[2], latent[1]]) + rules.binary.bias).log_softmax(0)
    torch.testing.assert_close(rules(latent)[1][1, 2].flatten(), expected)


def test_the_loss_adds_the_divergence_from_the_prior():
    posterior = torch.randn(3, 4)
    normal = torch.distributions.Normal(posterior[:, :2], (posterior[:, 2:] / 2).exp())
    latent, divergence = draw_latent(posterior, sample=False)
    torch.testing.assert_close(latent, normal.mean)
    torch.testing.assert_close(
        divergence, torch.distributions.kl_divergence(normal, torch.distributions.Normal(0, 1)).sum(1)
    )
    draws = draw_latent(posterior[:1].expand(20_000, -1), sample=True)[0]
    torch.testing.assert_close(draws.std(0), normal.stddev[0], rtol=0.03, atol=0)

    language = PCFGConfig(**SMALL).build(Inputs(9, 1)).language.eval()
    tokens = torch.tensor([[4, 5, 6]])
    lengths = torch.tensor([3])
    potentials, divergence = language.grammar(tokens, lengths)
    assert divergence > 0
    torch.testing.assert_close(language(tokens, lengths).negative_elbo, (divergence - inside(potentials).log_z)[0])


def test_the_bilstm_is_torchs_on_packed_sequences():
    ours = BiLSTM(3, 4)
    theirs = torch.nn.LSTM(3, 4, bidirectional=True, batch_first=True)
    backwards = {f"{name}_reverse": value for name, value in ours.backwards.state_dict().items()}
    theirs.load_state_dict(ours.forwards.state_dict() | backwards)
    inputs = torch.randn(3, 5, 3)
    lengths = torch.tensor([5, 1, 3])
    for row, length in enumerate(lengths):
        torch.testing.assert_close(ours(inputs, lengths)[row, :length], theirs(inputs[row, :length])[0])


@pytest.mark.parametrize("options", [{}, {"span_lstm": "per_span"}, {"aligned_spans": "short"}])
def test_the_alignment_score_is_the_sum_over_pairs_of_spans(options):
    model = (
        VLGrammarConfig(**SMALL, **ENCODER, joint_size=4, **options).build(Inputs(9, 0, part_types=3)).double().eval()
    )
    tokens = torch.randint(4, 9, (2, 9))
    lengths = torch.tensor([9, 7])
    features = pad_rows(torch.randn(14, 16).double(), torch.tensor([8, 6]))
    counts = torch.tensor([8, 6])
    scores = model.language(tokens, lengths).vectors @ model.vision(features, counts).vectors.T

    def word_vector(row, first, last, labels):  # Eq. 12
        encoder = model.language.spans
        embedded = encoder.embedding(tokens[row, : lengths[row]])[None]
        if encoder.per_span:
            states = encoder.lstm(embedded[:, first : last + 1], torch.tensor([last - first + 1]))[0]
        else:
            states = encoder.lstm(embedded, lengths[row, None])[0, first : last + 1]
        return labels / labels.sum() @ encoder.output(states.mean(0)).view(3, 4)

    def part_vector(row, first, last, _):  # Eq. 13
        return model.vision.spans.output(features[row, first : last + 1].mean(0))

    def constituents(modality, inputs, sizes, row, vector):
        """Of one sequence, with no padding."""
        marginals = inside(modality.grammar(inputs[row, None, : sizes[row]], sizes[row, None])[0]).marginals()[0]
        spans = sorted(spans_of(sizes[row]), key=lambda span: span[1] - span[0])
        kept = spans[: 2 * sizes[row]] if "aligned_spans" in options else spans
        return [(marginals[span].sum(), vector(row, *span, marginals[span])) for span in kept]

    for sentence, thing in itertools.product(range(2), repeat=2):
        words = constituents(model.language, tokens, lengths, sentence, word_vector)
        parts = constituents(model.vision, features, counts, thing, part_vector)
        expected = sum(p * q * cosine_similarity(w, v, dim=0) for p, w in words for q, v in parts)  # Eq. 15
        torch.testing.assert_close(scores[sentence, thing], expected)


def test_a_short_sequence_has_all_its_spans_aligned():
    assert all(shortest_spans(torch.tensor([3]), 6)[0][span] for span in spans_of(3))


def test_the_contrastive_loss_is_equation_16():
    sentences = torch.randn(4, 3)
    objects = torch.randn(4, 3)
    score = sentences @ objects.T
    hinges = [
        max(0, rival - score[i, i] + 0.2)
        for i, m in itertools.permutations(range(4), 2)
        for rival in (score[m, i], score[i, m])
    ]
    torch.testing.assert_close(contrastive_loss(sentences, objects, margin=0.2), sum(hinges) / 4)


def test_alignment_alone_trains_both_grammars(objects_split):
    split, inputs = objects_split
    model = VLGrammarConfig(**SMALL, **ENCODER, language_weight=0, vision_weight=0).build(inputs)
    model.loss(batch_of(split, np.arange(6), "cpu"))["loss"].backward()
    for modality in (model.language, model.vision):
        assert modality.grammar.rules.binary.weight.grad.abs().max() > 0


def test_a_joint_step_fills_one_chart_for_each_grammar(objects_split):
    split, inputs = objects_split
    model = VLGrammarConfig(**SMALL, **ENCODER).build(inputs)
    with mock.patch("models.structs.inside.scaled_chart", wraps=scaled_chart) as filled:
        model.loss(batch_of(split, np.arange(2), "cpu"))["loss"].backward()
    assert filled.call_count == 2


def test_part_emission_sums_to_one_over_the_real_parts_of_a_batch_or_else_of_the_training_set(objects_split):
    split, inputs = objects_split
    model = VisionPCFGConfig(**ENCODER).build(inputs)
    model.settle(split)
    features = model.encoder.of_parts(split)
    counts = torch.tensor(split.objects.counts)
    for training, objects in ((True, 5), (False, len(counts))):
        sizes = counts[:objects]
        potentials, _ = model.vision.grammar.train(training)(pad_rows(features[: sizes.sum()], sizes), sizes)
        torch.testing.assert_close(potentials.emission[potentials.real()].exp().sum(0), torch.ones(6))


@pytest.mark.parametrize("options", [{}, {"span_lstm": "per_span", "decoder": "viterbi"}])
def test_a_batch_of_one_word_and_one_part_trains_and_parses(objects_split, options):
    split, inputs = objects_split
    one = split.select(np.array([0]))
    one.objects.counts[:] = one.sentences.lengths[:] = 1
    model = VLGrammarConfig(**SMALL, **ENCODER, **options).build(inputs)
    model.loss(batch_of(one, np.array([0]), "cpu"))["loss"].backward()
    assert all(weight.grad is None or weight.grad.to_dense().isfinite().all() for weight in model.parameters())
    assert [trees.spans() for trees in model.eval().predict(one).trees.values()] == [[[]], [[]]]


def test_viterbi_decoding_gives_the_labelled_trees_spans_whatever_the_batch():
    model = PCFGConfig(**SMALL, decoder="viterbi").build(Inputs(9, 1))
    rows = [[4] * 9, [5, 6, 7, 8], [4], [4] * 6]
    for row, spans, nodes in zip(
        rows, model.parse(sentences_of(rows)).spans(), model.labelled(sentences_of(rows)), strict=True
    ):
        assert spans == sorted((start, end) for start, end, label in nodes if label.startswith("NT"))
        assert model.labelled(sentences_of([row])) == [nodes]


@pytest.mark.parametrize("clear_lead", [0.01, torch.inf])
def test_a_parse_is_the_best_tree_in_double_precision(monkeypatch, clear_lead):
    """Whether some trees are clear in single precision, or none is and it is given up."""
    monkeypatch.setattr("models.pcfg.modality.CLEAR_LEAD", clear_lead)
    model = PCFGConfig(**SMALL).build(Inputs(9, 1)).eval()
    model.language.grammar.rules.binary.weight.data *= 10
    sentences = sentences_of([torch.randint(4, 9, (1 + row % 9,)).tolist() for row in range(170)])
    found = model.parse(sentences)
    tokens = torch.from_numpy(sentences.padded(np.arange(170)))
    lengths = sentences.lengths
    marginals = inside(model.double().language.grammar(tokens, torch.from_numpy(lengths))[0], plain=True).marginals()
    assert found == Brackets.from_spans(lengths, best_trees(marginals.sum(3).numpy(), lengths))


def test_a_near_tie_is_not_left_to_single_precision():
    model = PCFGConfig(**SMALL | {"latent_size": 0}).build(Inputs(9, 1)).double().eval()
    rules = model.language.grammar.rules
    rules.binary.weight.data.zero_()
    for lean, span in ((2e-8, (0, 2)), (-2e-8, (1, 3))):
        # Rules with a phrase on the left gain what rounds away in single precision.
        rules.binary.bias.data.fill_(1).view(7, 7)[:3] += lean
        assert span in model.parse(sentences_of([[4, 4, 4]])).spans()[0]


def test_emission_in_pieces_is_the_lexicons(monkeypatch):
    monkeypatch.setattr("models.pcfg.language._WORDS_AT_ONCE", 4)
    monkeypatch.setattr(torch, "randn_like", torch.zeros_like)
    grammar = PCFGConfig(**SMALL).build(Inputs(9, 1)).language.grammar
    tokens = torch.randint(9, (2, 5))
    whole, pieces = (grammar.train(mode)(tokens, torch.tensor([5, 3]))[0].emission for mode in (True, False))
    torch.testing.assert_close(pieces, whole)


def test_rare_words_read_as_unknown():
    words = CommonWords(9, 6)
    words.count(sentences_of([[8, 8, 8, 4, 6, 6]]))
    assert words(torch.arange(9)).tolist() == [0, 1, 2, 3, 3, 3, 4, 3, 5]
