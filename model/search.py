"""Beam search over a key-value cache (section 6.1). A beam of one is greedy search."""

from collections.abc import Callable
from typing import NamedTuple

import keras
import numpy as np
from keras import ops

from model.layers.decoder import PerLayer
from model.tensor import Tensor
from model.tokens import END, FIRST_BYTE, FIRST_RESERVED, PAD, START, UNKNOWN
from model.transformer import Transformer

ABSENT = -1e9  # The score of a slot without a hypothesis. Finite, since strict JSON has no infinity.
NEVER_EMITTED = (PAD, UNKNOWN, START, *range(FIRST_RESERVED, FIRST_BYTE), *(FIRST_BYTE + byte for byte in b"\n\r"))


class Hypotheses(NamedTuple):
    """Best first."""

    tokens: Tensor  # int32 [batch, beam, length], without START or END, padded
    scores: Tensor  # float32 [batch, beam]


class State(NamedTuple):
    position: Tensor  # int32 []
    last: Tensor  # int32 [batch, beam]
    alive: Hypotheses  # Scored by log-probability.
    finished: Hypotheses  # Scored by log-probability over the length penalty.
    done: Tensor  # bool [batch]
    cache: PerLayer


type Loop = Callable[[Callable[[State], Tensor], Callable[[State], State], State], State]


def python_loop(going: Callable[[State], Tensor], advance: Callable[[State], State], state: State) -> State:
    while going(state):
        state = advance(state)
    return state


def _pick(values: Tensor, indices: Tensor) -> Tensor:
    """values: [batch, candidates, ...]; indices: int [batch, picked]. Returns [batch, picked, ...]."""
    batch, candidates, *rest = ops.shape(values)
    rows = ops.arange(batch, dtype="int32")[:, None] * candidates + indices
    return ops.take(ops.reshape(values, (batch * candidates, *rest)), rows, axis=0)


class BeamSearch:
    """Every option is per sentence, so no sentence's result depends on another's.

    source: int32 [batch, source], ending in END. beam_size, n_best, limit: int32 [batch]; only the first `n_best`
    results are final, and `limit` is the most tokens in one, END included.
    """

    def __init__(
        self, model: Transformer, source: Tensor, beam_size: Tensor, n_best: Tensor, limit: Tensor, alpha: float
    ) -> None:
        self._model = model
        self._encoded = model.encode(source)
        self._beam_size, self._n_best, self._limit, self._alpha = beam_size, n_best, limit, alpha
        self._batch = ops.shape(source)[0]
        self._width = ops.max(beam_size)
        self._in_beam = ops.arange(self._width, dtype="int32")[None] < beam_size[:, None]
        ids = np.arange(model.vocabulary_size)
        self._forbidden = ops.convert_to_tensor(np.isin(ids, NEVER_EMITTED))
        self._is_end = ops.convert_to_tensor(ids == END)

    def run(self, loop: Loop = python_loop) -> Hypotheses:
        slots = (self._batch, self._width)
        no_tokens = ops.zeros((*slots, 0), "int32")
        absent = ops.full(slots, ABSENT, "float32")
        first_slot = ops.equal(ops.arange(self._width, dtype="int32"), 0)
        start = State(
            position=ops.zeros((), "int32"),
            last=ops.full(slots, START, "int32"),
            alive=Hypotheses(no_tokens, ops.where(first_slot, 0.0, absent)),
            finished=Hypotheses(no_tokens, absent),
            done=ops.zeros((self._batch,), "bool"),
            cache=self._model.empty_cache(self._batch * self._width),
        )
        return loop(lambda state: ops.logical_not(ops.all(state.done)), self._advance, start).finished

    def _penalty(self, length: Tensor) -> Tensor:
        """Of Wu et al. 2016, as in the paper."""
        return ((5 + ops.cast(length, "float32")) / 6) ** self._alpha

    def _candidates(self, state: State, logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The scores, parent beams and tokens of the best extensions, each [batch, 2 * beam].

        At most one per beam is END, so twice the beam always leaves enough to go on with.
        """
        too_early = ops.logical_and(self._is_end, ops.equal(state.position, 0))
        too_late = ops.logical_and(ops.logical_not(self._is_end), (state.position + 1 >= self._limit)[:, None, None])
        barred = ops.logical_or(ops.logical_or(self._forbidden, too_early), too_late)
        scores = ops.log_softmax(logits) + ops.cast(barred, "float32") * ABSENT + state.alive.scores[:, :, None]
        scores, indices = ops.top_k(ops.reshape(scores, (self._batch, -1)), 2 * self._width)
        return scores, indices // self._model.vocabulary_size, indices % self._model.vocabulary_size

    def _best(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """scores: [batch, candidates]. Returns scores and indices [batch, beam], absent past each sentence's beam."""
        scores, indices = ops.top_k(scores, self._width)
        return ops.where(ops.logical_and(self._in_beam, scores > ABSENT / 2), scores, ABSENT), indices

    def _advance(self, state: State) -> State:
        logits, cache = self._model.step(state.last, state.position, state.cache, self._encoded)
        scores, parents, tokens = self._candidates(state, logits)
        length = state.position + 1
        ends = ops.equal(tokens, END)
        extended = ops.concatenate([_pick(state.alive.tokens, parents), ops.where(ends, PAD, tokens)[:, :, None]], 2)

        # An END counts only if it would have had a place in the beam.
        placed = ops.arange(2 * self._width, dtype="int32")[None] < ops.where(state.done, 0, self._beam_size)[:, None]
        finishing = ops.logical_and(ops.logical_and(ends, placed), scores > ABSENT / 2)
        new_scores = ops.where(finishing, scores / self._penalty(length), ABSENT)
        finished_scores, kept = self._best(ops.concatenate([state.finished.scores, new_scores], 1))
        earlier = ops.pad(state.finished.tokens, [(0, 0), (0, 0), (0, 1)])
        finished = Hypotheses(_pick(ops.concatenate([earlier, extended], 1), kept), finished_scores)

        alive_scores, kept = self._best(ops.where(ends, ABSENT, scores))
        rows = ops.reshape(ops.arange(self._batch, dtype="int32")[:, None] * self._width + _pick(parents, kept), (-1,))
        return State(
            position=length,
            last=_pick(tokens, kept),
            alive=Hypotheses(_pick(extended, kept), alive_scores),
            finished=finished,
            done=ops.logical_or(state.done, self._is_done(alive_scores[:, 0], finished_scores, length)),
            cache=keras.tree.map_structure(lambda past: ops.take(past, rows, axis=0), cache),
        )

    def _is_done(self, best_alive: Tensor, finished_scores: Tensor, length: Tensor) -> Tensor:
        """best_alive: [batch]; finished_scores: [batch, beam]. Returns bool [batch]."""

        def score_at(rank: Tensor) -> Tensor:
            return _pick(finished_scores, rank[:, None] - 1)[:, 0]

        cannot_be_beaten = score_at(self._n_best) >= best_alive / self._penalty(self._limit)
        beam_is_full_of_better = score_at(self._beam_size) >= best_alive / self._penalty(length)
        exhausted = ops.logical_or(length >= self._limit, best_alive <= ABSENT / 2)
        return ops.logical_or(ops.logical_or(cannot_be_beaten, beam_is_full_of_better), exhausted)
