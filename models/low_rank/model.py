from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Int
from numpy.typing import NDArray
from torch import Tensor, nn

from data_pipelines.batching import Batch
from data_pipelines.brackets import Brackets
from data_pipelines.corpus import Split
from data_pipelines.sentences import Sentences
from models.api import LabelledTree, Model
from models.config import Inputs
from models.jit import compiles_for
from models.low_rank.config import LowRankConfig
from models.nn.layers import residual_network, start_with_xavier
from models.nn.pretrained_words import start_from_vectors
from models.nn.words import CommonWords
from models.pcfg.sentence_model import Chart
from models.structs.derivations import with_labels
from models.structs.generation import generate
from models.structs.low_rank import LowRankPotentials, log_partition, span_marginals
from models.structs.low_rank_symbols import FactoredPotentials, LowRankGrammar, label_tree, labelled_inside
from models.structs.mbr import Scores, are_few, by_row, exact_brackets, rows_of_one_length

# A chart of about so many numbers stays in a CPU's cache.
_CHART_SIZE = 1 << 20


def _plain(size: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, outputs))


def _residual(size: int, outputs: int) -> nn.Sequential:
    return residual_network(size, size, outputs)


def _normalised(size: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(size, size), nn.GELU(), nn.RMSNorm(size), nn.Linear(size, outputs))


def _is_normalised(network: nn.Module | None) -> bool:
    layers = [type(layer) for layer in network] if type(network) is nn.Sequential else []
    return layers == [nn.Linear, nn.GELU, nn.RMSNorm, nn.Linear]


class LowRankPCFG(Model):
    """Each table of probabilities is a softmax of a small network over the symbols' embeddings."""

    class_logits: Float[Tensor, "preterminal word"] | None
    """Fixed numbers that are added to the logits of the words."""

    def __init__(self, config: LowRankConfig, inputs: Inputs) -> None:
        super().__init__()
        size = config.symbol_size
        self.config = config
        self.cells = _CHART_SIZE // config.rank
        """How many cells are filled at once."""
        self.words = CommonWords(inputs.vocabulary_size, config.max_words)
        self.start_symbol = nn.Parameter(torch.randn(1, size))
        self.symbols = nn.Parameter(torch.randn(config.nonterminals + config.preterminals, size))
        self.preterminals = nn.Parameter(torch.randn(config.preterminals, size))
        deep, shallow = (_normalised, _normalised) if config.normalised else (_residual, _plain)
        self.root = deep(size, config.nonterminals)
        self.emission = deep(size, self.words.size)
        self.parents = None if config.simple else shallow(size, config.rank)
        self.left = shallow(size, config.rank)
        self.right = shallow(size, config.rank)
        self.register_buffer("class_logits", None)
        if not config.normalised:
            start_with_xavier(self)

    def start(self, train: Split, stages: Mapping[str, Tensor]) -> None:
        self.words.count(train.sentences)
        super().start(train, stages)

    def take_word_vectors(self, vectors: NDArray[np.float32]) -> None:
        output = self.emission[-1].weight
        assert isinstance(output, Tensor)
        start_from_vectors(output, vectors, self.words.words)

    def grammar(self) -> LowRankGrammar:
        parents = self.parents(self.symbols[: self.config.nonterminals]).softmax(1) if self.parents else None
        children = torch.cat([self.left(self.symbols), self.right(self.symbols)], 1).softmax(0)
        return LowRankGrammar(self.root(self.start_symbol)[0].softmax(0), parents, children)

    def lexicon(self) -> Float[Tensor, "preterminal word"]:
        """Return the log probability that each preterminal emits each word."""
        logits = self.emission(self.preterminals)
        return torch.log_softmax(logits if self.class_logits is None else logits + self.class_logits, 1)

    def _emission(self, batch: Batch) -> tuple[Float[Tensor, "word preterminal"], Int[Tensor, "batch item"]]:
        """Return the lexicon at the batch's distinct words, and which of them stands at each position."""
        distinct, words = self.words(batch.tokens).unique(return_inverse=True)
        return self.lexicon().index_select(1, distinct).T, words

    def plain_loss(self, batch: Batch) -> Float[Tensor, ""]:
        potentials = LowRankPotentials(self.grammar().rules(), *self._emission(batch), batch.lengths, batch.span_bonus)
        return -log_partition(potentials).mean()

    def networks(self) -> list[Any]:
        return [self.root, self.parents, self.left, self.right, self.emission]

    def _compiles(self) -> bool:
        # The compiled form knows nothing of what a subclass has changed.
        is_inherited = type(self).grammar is LowRankPCFG.grammar and type(self).lexicon is LowRankPCFG.lexicon
        is_normalised = all(map(_is_normalised, self.networks()))
        suits = compiles_for(self.symbols) and self.symbols.dtype == torch.float32 and torch.get_num_threads() == 1
        return is_inherited and is_normalised and suits

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        compiled = None
        if self._compiles() and batch.tokens.shape[1] > 1:
            from models.low_rank.compiled.loss import compiled_loss

            compiled = compiled_loss(self, batch)
        return {"loss": self.plain_loss(batch) if compiled is None else compiled}

    def chart(self, batch: Batch) -> Chart:
        """Run the inside pass on a training batch, for a loss that is built on the grammar's own."""
        emission, words = self._emission(batch)
        potentials = FactoredPotentials(self.grammar(), emission[words])
        log_z, marginals = labelled_inside(potentials.grammar, potentials.emission, batch.lengths, batch.span_bonus)
        return Chart(-log_z.mean(), log_z, marginals, potentials)

    def _potentials(self, sentences: Sentences, dtype: torch.dtype) -> Callable[[NDArray[np.int64]], LowRankPotentials]:
        """Compute the grammar once, and return a function that gives it to some of the sentences."""
        rules = self.grammar().rules().map(lambda table: table.to(dtype))
        lexicon = self.lexicon().T.contiguous()

        def of_rows(rows: NDArray[np.int64]) -> LowRankPotentials:
            tokens = torch.from_numpy(sentences.padded(rows)).to(lexicon.device)
            distinct, words = self.words(tokens).unique(return_inverse=True)
            emission = lexicon.index_select(0, distinct).to(dtype)
            return LowRankPotentials(rules, emission, words, torch.from_numpy(sentences.lengths[rows]))

        return of_rows

    def charts(self, sentences: Sentences, dtype: torch.dtype) -> Scores:
        """Return a function from some sentences of one length to their span marginals."""
        potentials = self._potentials(sentences, dtype)
        plain = are_few(sentences.lengths)
        return lambda rows: span_marginals(potentials(rows), plain=plain).cpu().numpy()

    @torch.no_grad()
    def parse(self, sentences: Sentences) -> Brackets:
        return exact_brackets(sentences, self.charts, cells=self.cells, on_cpu=self.symbols.is_cpu)

    @torch.no_grad()
    def with_labels(self, sentences: Sentences, trees: Brackets) -> list[LabelledTree]:
        """Give each node of these trees its likeliest symbol."""
        grammar = self.grammar()
        lexicon = self.lexicon().T.contiguous()
        labelled = []
        for row, spans in enumerate(trees.spans()):
            words = self.words(torch.tensor(sentences[row], dtype=torch.int64, device=lexicon.device))
            labelled.append(with_labels(label_tree(grammar, lexicon[words], spans), self.config.nonterminals))
        return labelled

    def labelled(self, sentences: Sentences) -> list[LabelledTree]:
        return self.with_labels(sentences, self.parse(sentences))

    @torch.no_grad()
    def generate(self, *, max_length: int) -> tuple[list[int], LabelledTree] | None:
        grammar = self.grammar()
        drawn = generate(grammar.root, grammar.draw_children, self.lexicon().exp(), max_length=max_length)
        return drawn and (self.words.words[drawn[0]].tolist(), with_labels(drawn[1], self.config.nonterminals))

    @torch.no_grad()
    def log_likelihood(self, sentences: Sentences) -> float:
        potentials = self._potentials(sentences, torch.float32)
        groups = rows_of_one_length(sentences.lengths, self.cells)
        return sum(float(log_partition(potentials(rows)).sum()) for rows in groups)

    @torch.no_grad()
    def log_probs(self, sentences: Sentences) -> NDArray[np.float64]:
        potentials = self._potentials(sentences, torch.float64)
        log_zs = by_row(sentences.lengths, lambda rows: log_partition(potentials(rows)).cpu().numpy(), cells=self.cells)
        return np.where(sentences.lengths > 1, log_zs, -np.inf)  # the root always has two children

    @torch.no_grad()
    def marginals(self, sentences: Sentences) -> list[NDArray[np.float64]]:
        return by_row(sentences.lengths, self.charts(sentences, torch.float64), cells=self.cells)
