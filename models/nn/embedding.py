"""A table of word vectors that the optimiser may update late."""

from collections.abc import Callable
from typing import Any, Self

from torch import Tensor, nn


class LazyEmbedding(nn.Embedding):
    """An embedding whose `weight` may lag behind the optimiser.

    Rows are brought up to date when they are looked up, saved or copied, and by `eval`.
    """

    def __init__(self, words: int, width: int) -> None:
        super().__init__(words, width, sparse=True)
        self.replay: Callable[[Tensor | None], None] | None = None
        """The optimiser's callback that applies its deferred updates to the given rows, or to all."""
        self.register_state_dict_pre_hook(_catch_up)  # type: ignore[no-untyped-call]
        self.register_load_state_dict_pre_hook(_catch_up)  # type: ignore[no-untyped-call]

    def catch_up(self, rows: Tensor | None = None) -> None:
        if self.replay:
            self.replay(rows)

    def forward(self, input: Tensor) -> Tensor:
        self.catch_up(input)
        return super().forward(input)

    def train(self, mode: bool = True) -> Self:
        if not mode:
            self.catch_up()
        return super().train(mode)

    def __getstate__(self) -> dict[str, Any]:
        self.catch_up()
        state: dict[str, Any] = super().__getstate__()  # type: ignore[no-untyped-call]
        return state | {"replay": None}


def _catch_up(embedding: LazyEmbedding, *_: object) -> None:
    embedding.catch_up()
