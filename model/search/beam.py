"""Beam search over a key-value cache (section 6.1). A beam of one is greedy search."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from keras import ops

from model.search import constraints
from model.search.bounds import ABSENT, BARRED_BYTES, DIGIT_ALLOWANCE
from model.search.constraints import History
from model.tensor import Tensor
from model.tokens import END, FIRST_BYTE, PAD, START

BLOCK = FIRST_BYTE  # The vocabulary is ranked in blocks of this size, so that the first holds the specials.


class Network(Protocol):
    """What the search needs of a model. `memory` is the model's cache of the source and of the steps so far."""

    vocabulary_size: int

    def begin(self, source: Tensor, beam: Tensor) -> Any:
        """source: int32 [batch, source]; beam: int32 []. Returns the memory before the first step."""

    def extend(self, tokens: Tensor, position: Tensor, memory: Any) -> tuple[Tensor, Any]:
        """tokens: int32 [batch, beam]. Returns logits [batch, beam, vocabulary] and the longer memory."""

    def follow(self, parents: Tensor, memory: Any) -> Any:
        """parents: int32 [batch, beam]. Gives each beam the memory of the one that it extends."""


class Hypotheses(NamedTuple):
    """Each sentence's translations and their scores, best first."""

    tokens: Tensor  # int32 [batch, beam, length], without START or END, padded
    scores: Tensor  # float32 [batch, beam]


class Options(NamedTuple):
    """The settings of each sentence's search, which stay the same at every step."""

    in_beam: Tensor  # bool [batch, beam]: the slots within the sentence's own beam size
    placed: Tensor  # bool [batch, 2 * beam]: the candidates that rank within the sentence's beam
    last_slots: Tensor  # int32 [batch, 2]: the index of the last of the n best, and of the last in the beam
    limit: Tensor  # float32 [batch, 1]: the most tokens in a translation
    ordered: Tensor  # float32 [batch, 1, specials]: 1 for the spans that must keep their order


class State(NamedTuple):
    """The search between two steps.

    Every field but the position has a row per sentence, so a loop may drop the sentences that are done.
    """

    position: Tensor  # int32 []
    options: Options
    last: Tensor  # int32 [batch, beam]: each hypothesis's latest token
    history: History
    pending: Tensor  # float32 [batch, beam, specials]: 1 for each span that is still to be placed
    scores: Tensor  # float32 [batch, beam]: the log-probabilities of the unfinished hypotheses
    finished: Hypotheses  # Scored by log-probability over the length penalty.
    going: Tensor  # bool [batch, 1]: whether the sentence is still being searched
    memory: Any


def length_penalty(length: Tensor, alpha: float) -> Tensor:
    """Returns the length penalty of Wu et al. 2016, which the paper uses."""
    return ((5 + length) / 6) ** alpha


class BeamSearch:
    """A beam search over a batch. Every option is per sentence, so no sentence's result depends on another's.

    Each translation contains each reserved piece of its source exactly once.

    source: int32 [batch, source], ending in END.
    beam_size, n_best: int32 [batch]. Only the first `n_best` results are final.
    limit: int32 [batch], the most tokens in a translation, END included.
    alpha: the exponent of the length penalty.
    ordered: bool, shaped like source. The reserved pieces that it marks are written in the order of their ids.
    digits: the ids that may repeat for longer than others.
    barred: the ids that are never written.
    pieces: int32 [a multiple of BLOCK], the ids that the model's logits stand for, specials first. It is given only
        if the logits cover just a part of the vocabulary.
    wordless: the ids that make no translation on their own, such as spaces and stops.
    """

    def __init__(
        self,
        model: Network,
        source: Tensor,
        beam_size: Tensor,
        n_best: Tensor,
        limit: Tensor,
        alpha: float,
        ordered: Tensor = False,
        digits: Sequence[int] = (),
        barred: Sequence[int] = (),
        pieces: Tensor | None = None,
        wordless: Sequence[int] = (),
    ) -> None:
        self._model, self._alpha, size = model, alpha, model.vocabulary_size
        self._missing = -size % BLOCK if pieces is None else 0
        if pieces is None:
            pieces = ops.pad(ops.arange(size, dtype="int32"), [(0, self._missing)], constant_values=PAD)
        self._pieces, self._blocks = pieces, ops.shape(pieces)[0] // BLOCK
        columns = ops.where(pieces > PAD, ops.arange(self._blocks * BLOCK, dtype="int32"), PAD)
        # A piece that has no column of logits gets PAD's.
        self._columns = ops.scatter(pieces[:, None], columns, (size,))
        self._width = ops.amax(beam_size)
        self._barred = np.array([*BARRED_BYTES, *barred], "int32")
        self._always = self.look_up(self._columns, np.array([*range(BLOCK), *self._barred], "int32"))
        allowance = np.isin(np.arange(size), digits) * DIGIT_ALLOWANCE
        self._allowance = ops.convert_to_tensor(allowance, "int32")
        self._is_word = ops.convert_to_tensor(~np.isin(np.arange(size), wordless), "int32")

        slots, spans = (ops.shape(source)[0], self._width), constraints.spans_in(source)
        ranks = ops.arange(2 * self._width, dtype="int32")
        placed = ranks < beam_size[:, None]
        no_tokens, absent = ops.zeros((*slots, 0), "int32"), ops.full(slots, ABSENT, "float32")
        self.start = State(
            position=ops.zeros((), "int32"),
            options=Options(
                in_beam=placed[:, : self._width],
                placed=placed,
                last_slots=ops.stack([n_best, beam_size], axis=1) - 1,
                limit=ops.maximum(ops.cast(limit, "float32")[:, None], ops.sum(spans, 2) + 1),
                ordered=constraints.spans_in(ops.where(ordered, source, PAD)),
            ),
            last=ops.full(slots, START, "int32"),
            history=History(no_tokens, no_tokens),
            pending=ops.broadcast_to(spans, (*slots, BLOCK)),
            scores=ops.where(ranks[: self._width] > 0, absent, 0.0),
            finished=Hypotheses(no_tokens, absent),
            going=ops.ones((slots[0], 1), "bool"),
            memory=model.begin(source, self._width),
        )

    def run(self) -> Hypotheses:
        state = self.start
        while ops.any(state.going):
            state = self.advance(state)
        return state.finished

    @staticmethod
    def pick(values: Tensor, indices: Tensor) -> Tensor:
        """Gathers each sentence's values at its own indices.

        values: [batch, candidates, ...]; indices: int [batch, ...]. The result has the shape of indices, followed by
        the remaining axes of values.
        """
        batch, candidates, *rest = ops.shape(values)
        first = ops.reshape(ops.arange(batch, dtype="int32") * candidates, (-1, *[1] * (len(indices.shape) - 1)))
        return ops.take(ops.reshape(values, (batch * candidates, *rest)), first + indices, axis=0)

    @staticmethod
    def look_up(table: Tensor, indices: Tensor) -> Tensor:
        """Returns the entries of a table [entries] at the indices, in the shape of indices."""
        return ops.take(table, indices, axis=0)

    def advance(self, state: State) -> State:
        """Extends every hypothesis by one token, and returns the next state."""
        logits, memory = self._model.extend(state.last, state.position, state.memory)
        length = ops.cast(state.position + 1, "float32")
        scores, parents, tokens = self._candidates(state, logits, length)
        ends = ops.equal(tokens, END)

        # An END counts only if it would have had a place in the beam.
        finishing = ops.logical_and(ops.logical_and(ends, state.options.placed), state.going)
        new_scores = ops.where(ops.logical_and(finishing, scores > ABSENT / 2), scores / self._penalty(length), ABSENT)
        finished_scores, kept = self._best(state, ops.concatenate([state.finished.scores, new_scores], 1))
        finishers = self.pick(
            ops.concatenate([state.finished.tokens, self.pick(state.history.tokens, parents)], 1), kept
        )
        finished = Hypotheses(ops.pad(finishers, [(0, 0), (0, 0), (0, 1)]), finished_scores)

        scores, kept = self._best(state, ops.where(ends, ABSENT, scores))
        parents, last = self.pick(parents, kept), self.pick(tokens, kept)
        latest = ops.expand_dims(last, 2)
        return State(
            position=state.position + 1,
            options=state.options,
            last=last,
            history=History(*(self.pick(field, parents) for field in state.history)).extended(latest),
            pending=constraints.after_placing(self.pick(state.pending, parents), latest),
            scores=scores,
            finished=finished,
            going=ops.logical_and(state.going, self._may_improve(state.options, scores, finished_scores, length)),
            memory=self._model.follow(parents, memory),
        )

    def _penalty(self, length: Tensor) -> Tensor:
        return length_penalty(length, self._alpha)

    def _candidates(self, state: State, logits: Tensor, length: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the scores, parent beams and tokens of the best extensions, each [batch, 2 * beam].

        At most one per beam is END, so twice the beam always leaves enough to go on with. They lie in the blocks with
        the highest maxima, and finding those is far cheaper than ranking every token.
        """
        if self._missing:
            logits = ops.pad(logits, [(0, 0), (0, 0), (0, self._missing)], constant_values=ABSENT)
        pending = ops.sum(state.pending, axis=2, keepdims=True)
        # Close to the length limit, only the missing spans and END may be written.
        room = ops.expand_dims(state.options.limit - length, 2)
        words = ops.sum(self.look_up(self._is_word, state.history.tokens), axis=2, keepdims=True)
        lacks_a_word = ops.cast(ops.logical_and(words < 1, room > 0), "float32")
        blocks = self._constrained(state, ops.log_softmax(logits), pending + lacks_a_word)
        no_room = ops.logical_and(pending >= room, ops.arange(self._blocks, dtype="int32") > 0)
        batch = ops.shape(logits)[0]
        so_far = ops.reshape(ops.where(no_room, ABSENT, ops.expand_dims(state.scores, 2)), (batch, -1))

        _, best_blocks = ops.top_k(so_far + ops.amax(blocks, axis=2), 2 * self._width)
        scores = self.pick(blocks, best_blocks) + ops.expand_dims(self.pick(so_far, best_blocks), 2)
        scores, indices = ops.top_k(ops.reshape(scores, (batch, -1)), 2 * self._width)
        block = self.pick(best_blocks, indices // BLOCK)
        columns = block % self._blocks * BLOCK + indices % BLOCK
        return scores, block // self._blocks, self.look_up(self._pieces, columns)

    def _constrained(self, state: State, scores: Tensor, unfinished: Tensor) -> Tensor:
        """Sets the scores of barred tokens to ABSENT.

        scores: [batch, beam, vocabulary]. Returns [batch, beam * blocks, BLOCK].
        """
        batch, tokens = ops.shape(scores)[0], state.history.tokens
        specials = constraints.special_scores(scores[:, :, :BLOCK], state.pending, state.options.ordered, unfinished)
        looping = state.history.looping_tokens(state.position, self.look_up(self._allowance, tokens))
        size = self._blocks * BLOCK
        rows = ops.reshape(ops.arange(0, batch * self._width * size, size, dtype="int32"), (batch, -1, 1))
        indices = ops.concatenate([rows + self._always, rows + self.look_up(self._columns, looping)], axis=2)
        values = ops.pad(specials, [(0, 0), (0, 0), (0, len(self._barred) + state.position)], constant_values=ABSENT)
        flat = ops.scatter_update(ops.reshape(scores, (-1,)), ops.reshape(indices, (-1, 1)), ops.reshape(values, (-1,)))
        return ops.reshape(flat, (batch, -1, BLOCK))

    def _best(self, state: State, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the top scores and their indices [batch, beam], with ABSENT past each sentence's beam size.

        scores: [batch, candidates].
        """
        scores, indices = ops.top_k(scores, self._width)
        return ops.where(ops.logical_and(state.options.in_beam, scores > ABSENT / 2), scores, ABSENT), indices

    def _may_improve(self, options: Options, scores: Tensor, finished_scores: Tensor, length: Tensor) -> Tensor:
        """Returns whether each sentence's search should go on.

        It should if its best unfinished hypothesis could still be among the n best, and would be in the beam if it
        ended now.

        scores, finished_scores: [batch, beam]. Returns bool [batch, 1].
        """
        best = ops.amax(scores, axis=1, keepdims=True)
        lengths = ops.where(np.array([True, False]), options.limit, length)
        beats = best / self._penalty(lengths) > self.pick(finished_scores, options.last_slots)
        return ops.logical_and(ops.all(beats, axis=1, keepdims=True), best > ABSENT / 2)
