"""`serving.text.stand_ins` inside the graph, and the search that goes with it.

The search still places reserved pieces, so all its constraints hold. Only the network sees stand-ins, and what it gives
to a stand-in counts for the span. Such a model may also write UNKNOWN, for a letter that it lacks.
"""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from model.search.beam import Hypotheses, Network, State
from model.search.bounds import ABSENT
from model.tokens import FIRST_BYTE, FIRST_RESERVED, FIRST_TEXT, PAD, RESERVED_PIECES, UNKNOWN, is_span
from serving.savedmodel.graph_search import GraphSearch
from serving.savedmodel.token_rows import without_gaps
from serving.text.marks import FREE
from serving.text.stand_ins import StandIns

SPANS = len(RESERVED_PIECES)
# As a special, UNKNOWN would escape the limits on length and loops. So the search has it as a byte that UTF-8 lacks.
_GAP = FIRST_BYTE + 0xFF


class GraphStandIns:
    """One vocabulary's `StandIns`, as graph ops. `plain` is the Python value that it was made from."""

    def __init__(self, stand_ins: StandIns) -> None:
        self.plain = stand_ins

    def chosen(self, marked: tf.Tensor) -> tf.Tensor:
        """Returns the stand-in of each reserved piece, int32 [sentences, SPANS], or 0 where a sentence has fewer.

        marked: int32 [sentences, length], with a mark for each span.
        """
        marks = tf.pad(without_gaps(tf.where(is_span(marked), marked, PAD)), [(0, 0), (0, SPANS)])[:, :SPANS]
        in_text, chosen, is_word = self.in_text(marked), tf.zeros_like(marks), marks != PAD

        def nth_free(pool: list[int], ranks: tf.Tensor) -> tf.Tensor:
            free = without_gaps(tf.where(tf.gather(in_text, pool, axis=1), 0, pool))
            count = tf.maximum(tf.reduce_sum(tf.sign(free), 1, keepdims=True), 1)
            found = tf.gather(free, ranks % count, batch_dims=1)
            return tf.where(found > 0, found, pool[0])

        for mark, pool in self.plain.pools.items():
            if mark != FREE:
                has_mark = marks == FIRST_RESERVED + RESERVED_PIECES.index(mark)
                chosen, is_word = tf.where(has_mark, nth_free(pool, 0 * marks), chosen), is_word & ~has_mark
        words_before = tf.cumsum(tf.cast(is_word, tf.int32), 1, exclusive=True)
        return tf.where(is_word, nth_free(self.plain.pools[FREE], words_before), chosen)

    def in_text(self, tokens: tf.Tensor) -> tf.Tensor:
        """Returns whether each sentence holds each stand-in as text, bool [sentences, stand-ins]."""
        return self.among(tf.gather(self.plain.of_piece, tokens))

    def among(self, stand_ins: tf.Tensor) -> tf.Tensor:
        """stand_ins: int32 [sentences, any]. Returns bool [sentences, stand-ins]."""
        size = len(self.plain.spellings)
        return tf.raw_ops.DenseBincount(input=stand_ins, size=size, weights=tf.zeros((0,)), binary_output=True) > 0

    def spelt(self, chosen: tf.Tensor, spans: tf.Tensor, is_spaced: tf.Tensor) -> tf.Tensor:
        """Returns the piece that stands in for each span. spans: int32 [sentences, any], counted from 0."""
        stand_ins = tf.gather(chosen, tf.clip_by_value(spans, 0, SPANS - 1), batch_dims=1)
        return tf.gather(self.plain.spellings[:, :2].ravel(), 2 * stand_ins + tf.cast(~is_spaced, tf.int32))

    def applied(self, tokens: tf.Tensor, chosen: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the tokens as the network takes them, and the same with reserved pieces in place of the stand-ins.

        tokens: int32 [sentences, length], padded. Both results have that shape, and no spaces before spans.
        """
        is_space = (tokens == self.plain.space) & tf.pad(is_span(tokens), [(0, 0), (0, 1)])[:, 1:]
        spelt = self.spelt(chosen, tokens - FIRST_RESERVED, tf.roll(is_space, 1, 1))
        tokens = tf.where(is_space, PAD, tokens)
        return without_gaps(tf.where(is_span(tokens), spelt, tokens)), without_gaps(tokens)


class _Memory(NamedTuple):
    cache: Any
    chosen: tf.Tensor  # int32 [batch, SPANS]
    mask: tf.Tensor  # float32 [batch, 1, ids from FIRST_TEXT on]: ABSENT for the pieces that spell a span's stand-in
    wants_space: tf.Tensor  # bool [batch, beam, SPANS]: whether the latest step preferred a space before each span


class _StandInNetwork:
    """A network that is fed stand-ins. The ids past its own vocabulary are the reserved pieces after a space."""

    def __init__(self, network: Network, stand_ins: GraphStandIns, chosen: tf.Tensor) -> None:
        self._network, self._stand_ins, self._chosen = network, stand_ins, chosen
        self.first_spaced, self.vocabulary_size = network.vocabulary_size, network.vocabulary_size + SPANS

    def begin(self, source: tf.Tensor, beam: tf.Tensor) -> _Memory:
        stand_ins, chosen = self._stand_ins, self._chosen
        is_taken = stand_ins.among(chosen) & ~stand_ins.in_text(source)  # The source's padding or END excludes none.
        mask = tf.gather(tf.where(is_taken, ABSENT, 0.0), stand_ins.plain.of_piece[FIRST_TEXT:], axis=1)
        cache = self._network.begin(stand_ins.applied(source, chosen)[0], beam)
        return _Memory(cache, chosen, mask[:, None], tf.zeros((tf.shape(source)[0], beam, SPANS), tf.bool))

    def extend(self, tokens: tf.Tensor, position: tf.Tensor, memory: _Memory) -> tuple[tf.Tensor, _Memory]:
        plain, is_spaced = self._stand_ins.plain, tokens >= self.first_spaced
        spans = tokens - tf.where(is_spaced, self.first_spaced, FIRST_RESERVED)
        tokens = tf.where(is_spaced | is_span(tokens), self._stand_ins.spelt(memory.chosen, spans, is_spaced), tokens)
        logits, cache = self._network.extend(tf.where(tokens == _GAP, UNKNOWN, tokens), position, memory.cache)
        both = tf.gather(logits, tf.gather(plain.spellings[:, :2], memory.chosen), axis=2, batch_dims=1)
        wants_space = (both[..., 0] >= both[..., 1]) & tf.gather(plain.has_space, memory.chosen)[:, None]
        logits = tf.pad(logits, [(0, 0), (0, 0), (0, SPANS)], constant_values=ABSENT)
        return logits, memory._replace(cache=cache, wants_space=wants_space)

    def follow(self, parents: tf.Tensor, memory: _Memory) -> _Memory:
        wants_space = tf.gather(memory.wants_space, parents, batch_dims=1)
        return memory._replace(cache=self._network.follow(parents, memory.cache), wants_space=wants_space)


class StandInSearch(GraphSearch):
    """The search of a model with stand-ins. chosen: as `GraphStandIns.chosen` returns it."""

    def __init__(
        self, network: Network, stand_ins: GraphStandIns, chosen: tf.Tensor, source: tf.Tensor, **options: Any
    ) -> None:
        self._stand_ins, self._first_spaced = stand_ins.plain, network.vocabulary_size
        options["barred"] = [token for token in options.get("barred", ()) if token != _GAP]
        options["wordless"] = [*options.get("wordless", ()), _GAP]
        super().__init__(_StandInNetwork(network, stand_ins, chosen), source, **options)

    def _constrained(self, state: State, scores: tf.Tensor, unfinished: tf.Tensor) -> tf.Tensor:
        """Moves each stand-in's probability to its span, before the usual constraints."""
        spellings = self._stand_ins.spellings
        is_first = (spellings != PAD) & (spellings != np.pad(spellings, [(0, 0), (1, 0)])[:, :-1])
        chosen, mask = state.memory.chosen, state.memory.mask
        spelt = tf.gather(scores, tf.gather(spellings, chosen), axis=2, batch_dims=1)
        spans = tf.reduce_logsumexp(tf.where(tf.gather(is_first, chosen)[:, None], spelt, ABSENT), 3)
        # Of the spans that share a stand-in, it means the first that is pending. Otherwise rounding would choose.
        is_earlier_twin = (chosen[:, :, None] == chosen[:, None]) & np.triu(np.ones((SPANS, SPANS), bool), 1)
        waiting_for = tf.matmul(state.pending[..., FIRST_RESERVED:], tf.cast(is_earlier_twin, tf.float32))
        spans = tf.where(waiting_for > 0, ABSENT, spans)
        # As in `hypotheses.stutters`. No byte spells a stand-in, so only the ids after them need the mask.
        earlier = tf.pad(state.history.tokens, [(0, 0), (0, 0), (2, 0)])[..., -2]
        follows_a_gap = (state.last == _GAP) | ((state.last == self._stand_ins.space) & (earlier == _GAP))
        gap = tf.where(follows_a_gap, ABSENT, scores[..., UNKNOWN])[..., None]
        text, rest = scores[..., FIRST_TEXT : self._first_spaced] + mask, scores[..., self._first_spaced :]
        columns = [scores[..., :FIRST_RESERVED], spans, scores[..., FIRST_BYTE:_GAP], gap, text, rest]
        return super()._constrained(state, tf.concat(columns, 2), unfinished)

    def advance(self, state: State) -> State:
        """Also notes, in the id of a span that was just placed, whether the model put a space before it."""
        state = super().advance(state)
        spans = tf.clip_by_value(state.last - FIRST_RESERVED, 0, SPANS - 1)
        is_spaced = is_span(state.last) & tf.gather(state.memory.wants_space, spans, batch_dims=2)
        last = tf.where(is_spaced, self._first_spaced + spans, state.last)
        tokens = tf.concat([state.history.tokens[..., :-1], last[..., None]], 2)
        return state._replace(last=last, history=state.history._replace(tokens=tokens))

    def results(self, longest: tf.Tensor) -> Hypotheses:
        """Returns hypotheses in the tokenizer's own ids, with padding between their tokens."""
        tokens, scores = super().results(longest)
        tokens, is_spaced = tf.where(tokens == _GAP, UNKNOWN, tokens), tokens >= self._first_spaced
        spans = tf.where(is_spaced, tokens - self._first_spaced + FIRST_RESERVED, tokens)
        pairs = tf.stack([tf.where(is_spaced, self._stand_ins.space, PAD), spans], 3)
        return Hypotheses(tf.reshape(pairs, tf.concat([tf.shape(scores), [2 * longest]], 0)), scores)
