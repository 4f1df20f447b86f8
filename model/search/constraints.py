"""The constraints on a translation: no loop, no line break, and each protected span of its source exactly once."""

from typing import NamedTuple

import numpy as np
from keras import ops

from model.search.bounds import ABSENT, LONGEST_PHRASE_SAID_THRICE
from model.tensor import Tensor
from model.tokens import END, FIRST_BYTE, FIRST_RESERVED, PAD

# The log-probability lost by writing the next span when the model prefers END or another span.
UNWILLING_SPAN_COST = 2.0

# The "specials" are the ids below the bytes: END, the reserved pieces, and the ids that are never written.
_SPECIALS = np.arange(FIRST_BYTE, dtype="int32")
_IS_END = (_SPECIALS == END).astype("float32")
_IS_SPAN = (_SPECIALS >= FIRST_RESERVED).astype("float32")


def spans_in(tokens: Tensor) -> Tensor:
    """tokens: int32 [batch, length]. Returns float32 [batch, 1, specials], 1 for each reserved piece among them."""
    return ops.amax(ops.cast(ops.equal(tokens[:, :, None], _SPECIALS), "float32"), axis=1, keepdims=True) * _IS_SPAN


def special_scores(scores: Tensor, pending: Tensor, ordered: Tensor, unfinished: Tensor) -> Tensor:
    """Returns the specials' log-probabilities, with ABSENT for those that may not come next.

    scores, pending (1 for a span not yet placed): [batch, beam, specials]; ordered: [batch, 1, specials], 1 for the
    spans that keep their order; unfinished: [batch, beam, 1], over 0 where END is barred. Returns the shape of scores.
    """
    must_wait = ops.logical_or(pending < 1, ordered * ops.cumsum(pending * ordered, axis=2) > 1)
    is_first = ops.equal(pending * ops.cumsum(pending, axis=2), 1)
    # A model that wants to end too soon, or wants the wrong span, gets the next one instead of rambling on.
    fallback = ops.amax(scores + (1 - _IS_END - _IS_SPAN) * ABSENT, axis=2, keepdims=True) - UNWILLING_SPAN_COST
    allowed = ops.logical_or(ops.logical_not(must_wait), unfinished < _IS_END)
    return ops.where(allowed, ops.where(is_first, ops.maximum(scores, fallback), scores), ABSENT)


def after_placing(pending: Tensor, tokens: Tensor) -> Tensor:
    """Removes the spans that were just written from those that are pending.

    pending: [batch, beam, specials]; tokens: int32 [batch, beam, 1]. Returns the shape of pending.
    """
    return ops.where(ops.equal(tokens, _SPECIALS), 0.0, pending)


class History(NamedTuple):
    """The tokens of each hypothesis so far, with the counts that detect a loop.

    A phrase of p tokens is repeating for as long as each token equals the one p positions before it. The entry of
    `echoes` that is p from the end counts for how many of the latest tokens in a row that has been true.
    """

    tokens: Tensor  # int32 [batch, beam, length]
    echoes: Tensor  # int32 [batch, beam, length]

    def extended(self, tokens: Tensor) -> "History":
        """Returns the history with one more token for each hypothesis. tokens: int32 [batch, beam, 1]."""
        echoes = ops.where(ops.equal(self.tokens, tokens), self.echoes + 1, 0)
        return History(ops.concatenate([self.tokens, tokens], axis=2), ops.pad(echoes, [(0, 0), (0, 0), (1, 0)]))

    def looping_tokens(self, length: Tensor, allowance: Tensor) -> Tensor:
        """Returns the tokens that each hypothesis must not write next, because they would continue a loop.

        A short phrase may be written three times in a row, and a long one twice and the start of a third time.

        length: int32 []; allowance: int32 [batch, beam, length], the extra repeats that each token is allowed. The
        result has that shape too, with one entry for each phrase length. PAD means none.
        """
        period = ops.arange(length, 0, -1, dtype="int32")
        most = period + ops.minimum(period, LONGEST_PHRASE_SAID_THRICE)
        return ops.where(self.echoes >= most + allowance, self.tokens, PAD)
