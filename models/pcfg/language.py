"""The compound PCFG of sentences."""

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from models.nn.layers import BiLSTM, real_positions, residual_network
from models.nn.words import CommonWords
from models.pcfg.rules import Rules, draw_latent, with_latent
from models.pcfg.settings import LanguageSettings
from models.structs.potentials import Potentials

_WORDS_AT_ONCE = 512


class _Posterior(nn.Module):
    def __init__(self, settings: LanguageSettings, words: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, settings.word_size, sparse=True)
        self.lstm = BiLSTM(settings.word_size, settings.lstm_size)
        self.output = nn.Linear(2 * settings.lstm_size, 2 * settings.latent_size)

    def forward(self, words: Tensor, lengths: Tensor) -> Tensor:
        states = self.lstm(self.embedding(words), lengths)
        pooled = states.masked_fill(~real_positions(lengths, states)[..., None], -torch.inf).amax(1)
        return self.output(pooled)  # type: ignore[no-any-return]


class LanguageGrammar(nn.Module):
    """With a `text_size` it is LC-PCFG's grammar, whose posterior is a linear map of a language model's features."""

    def __init__(self, settings: LanguageSettings, vocabulary_size: int, text_size: int = 0) -> None:
        super().__init__()
        size = settings.symbol_size
        self.latent_size = settings.latent_size
        self.words = CommonWords(vocabulary_size, settings.max_words)
        self.rules = Rules(settings, nonterminals=settings.nonterminals, preterminals=settings.preterminals)
        self.preterminals = nn.Parameter(torch.randn(settings.preterminals, size))
        self.emission = residual_network(size + self.latent_size, size, self.words.size)
        self.posterior: nn.Module | None = None
        if self.latent_size:
            self.posterior = (
                nn.Linear(text_size, 2 * self.latent_size) if text_size else _Posterior(settings, self.words.size)
            )

    def lexicon(self, latent: Float[Tensor, "batch latent"]) -> Float[Tensor, "batch preterminal word"]:
        """Return the log probability that each preterminal emits each word (Eq. 5)."""
        return torch.log_softmax(self.emission(with_latent(self.preterminals, latent)), 2)

    def _emission_in_pieces(
        self, words: Int[Tensor, "batch item"], latent: Float[Tensor, "batch latent"]
    ) -> Float[Tensor, "batch item preterminal"]:
        """Return the words' emission log probabilities, normalising over the vocabulary a piece at a time.

        With no gradient to take, the whole lexicon need never be held, and each piece fits in a CPU's cache.
        """
        output = self.emission[-1]
        assert isinstance(output, nn.Linear)
        hidden: Tensor = self.emission[:-1](with_latent(self.preterminals, latent))
        pieces = zip(output.weight.split(_WORDS_AT_ONCE), output.bias.split(_WORDS_AT_ONCE), strict=True)
        sums = [nn.functional.linear(hidden, weight, bias).logsumexp(2) for weight, bias in pieces]
        scores = output.weight[words] @ hidden.mT + output.bias[words][..., None]
        return scores - torch.stack(sums).logsumexp(0)[:, None]

    def forward(
        self,
        tokens: Int[Tensor, "batch item"],
        lengths: Int[Tensor, " batch"],
        texts: Float[Tensor, "batch text"] | None = None,
    ) -> tuple[Potentials, Float[Tensor, " #batch"]]:
        """Return the potentials and the KL term of Eq. 7. z is sampled in training, and is otherwise its mean."""
        words = self.words(tokens)
        evidence = (words, lengths) if texts is None else (texts,)
        posterior = self.posterior(*evidence) if self.posterior else self.preterminals.new_zeros(1, 0)
        latent, divergence = draw_latent(posterior, sample=self.training)
        if not self.posterior:
            emission = self.lexicon(latent)[0].T[words]
        elif self.training:
            emission = self.lexicon(latent).gather(2, words[:, None].expand(-1, len(self.preterminals), -1)).mT
        else:
            emission = self._emission_in_pieces(words, latent)
        root, binary = self.rules(latent)
        return Potentials(root, binary, emission, lengths), divergence
