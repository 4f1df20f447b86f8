"""Which sentences are searched again for their terms, and how the model is then shown those.

A term begins as it is written, since a translation that has it unprompted is the best. If no hypothesis has it, its
translation is written into the source, where the model can still inflect it. As a last resort it is masked, and its
translation is pasted in.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from model.search.bounds import ABSENT
from serving.savedmodel.checked_search import Searched
from serving.text import strings
from serving.text.marks import SPAN
from serving.text.sentences import LETTER, Tokenize
from serving.text.term_check import Breaches
from serving.text.terms import WithTerms

AS_WRITTEN, HINTED, MASKED = range(3)
MOST_ROUNDS = 4  # The last one masks all of a sentence's terms.
_UNUSABLE = 1_000_000  # The faults of a hypothesis that is absent.


class Rounds(NamedTuple):
    """How far the search for the terms has come. Its spans include every term."""

    found: WithTerms
    text: tf.Tensor  # string [parts], with a mark for each of those spans
    part: tf.Tensor  # int32 [spans]
    levels: tf.Tensor  # int32 [spans]: how each is shown now. Any span but a term is always MASKED.
    kept_levels: tf.Tensor  # int32 [spans]: how each was shown for the best translation so far
    faults: tf.Tensor  # int32 [parts]: those of that translation
    is_pending: tf.Tensor  # bool [parts]
    drops_match: tf.Tensor  # bool [parts]
    done: tf.Tensor  # int32 [1]: the rounds so far

    @property
    def has_open_terms(self) -> tf.Tensor:
        """Whether the model is shown a term of each part, and so may miss it. bool [parts]."""
        return self.in_parts(self.levels < MASKED) > 0

    def in_parts(self, values: tf.Tensor) -> tf.Tensor:
        """Sums values [spans] by part."""
        return tf.math.unsorted_segment_sum(tf.cast(values, tf.int32), self.part, tf.size(self.text))

    def shown(self) -> tf.Tensor:
        """Returns the parts as the model is to read them, string [parts]."""
        cut, terms = strings.around(self.text, SPAN), self.found.terms
        marks = tf.where(cut.rank % 2 == 1)
        texts = tf.where(self.levels == AS_WRITTEN, terms.as_written, terms.hinted)
        texts = tf.where(self.levels == MASKED, tf.gather_nd(cut.text, marks), texts)
        return strings.join(tf.tensor_scatter_nd_update(cut.text, marks, texts), cut.owner, tf.size(self.text))


def all_masked(found: WithTerms, text: tf.Tensor, marks: tf.Tensor) -> Rounds:
    """Returns the rounds before any term is shown. text: string [parts]; marks: int32 [parts], how many each has."""
    part = tf.searchsorted(tf.cumsum(marks), tf.range(tf.size(found.translated)), side="right")
    levels, none = tf.fill(tf.shape(part), MASKED), tf.zeros_like(text, tf.bool)
    return Rounds(
        found, text, part, levels, levels, tf.fill(tf.shape(text), 2 * _UNUSABLE), ~none, none, tf.constant([0])
    )


def opened(rounds: Rounds, lengths: tf.Tensor, tokenize: Tokenize, room: int) -> Rounds:
    """Shows the model every term that it can take. lengths: int32 [parts], in tokens. room: the most of a sentence."""
    terms = rounds.found.terms
    sizes = tf.maximum(*(tokenize(side).row_lengths() for side in (terms.as_written, terms.hinted)))
    fits = lengths + rounds.in_parts(sizes) <= room
    # The glossary says all there is to say about a term that stands alone in its own form.
    is_alone = ~strings.has(rounds.text, LETTER) & (rounds.in_parts(terms.as_written != "") == 1)
    is_settled = tf.gather(is_alone, rounds.part) & ~terms.is_inflected & (terms.hinted != "")
    is_open = (terms.as_written != "") & tf.gather(fits, rounds.part) & ~is_settled
    return rounds._replace(levels=tf.where(is_open, AS_WRITTEN, MASKED))


def judged(
    rounds: Rounds,
    parts: tf.Tensor,
    latest: Searched,
    has_match: tf.Tensor,
    check: Callable[[tf.Tensor, tf.Tensor], Breaches],
) -> tuple[Rounds, Searched, tf.Tensor]:
    """Returns the next rounds, the hypotheses with the fewest faults, and whether those beat the earlier ones.

    parts: int32 [sentences], those that were searched. has_match: bool [sentences], whether they were given one.
    check: from each term's sentence and checks to its breaches.
    """
    terms, count, width = rounds.found.terms, tf.size(parts), tf.shape(latest.scores)[1]
    of_parts = tf.tensor_scatter_nd_update(tf.fill(tf.shape(rounds.text), -1), parts[:, None], tf.range(count))
    spans = strings.indices_where((terms.checks != "") & (tf.gather(of_parts, rounds.part) >= 0))
    owners, levels = tf.gather(of_parts, tf.gather(rounds.part, spans)), tf.gather(rounds.levels, spans)
    is_missed, is_forbidden = check(owners, tf.gather(terms.checks, spans))
    of_terms = 2 * tf.cast(is_missed & (levels < MASKED)[:, None], tf.int32) + tf.cast(is_forbidden, tf.int32)
    faults = tf.where(latest.scores > ABSENT / 2, tf.math.unsorted_segment_sum(of_terms, owners, count), _UNUSABLE)

    ordered, order = tf.math.top_k(-faults, width)  # Of equal values it takes the first.
    tokens, scores = (tf.gather(values, order, batch_dims=1) for values in latest[:2])
    is_as_good, fewest = ordered == ordered[:, :1], -ordered[:, 0]
    best = Searched(tf.where(is_as_good, tokens, ""), tf.where(is_as_good, scores, ABSENT), latest.read)

    def by_part(values: tf.Tensor) -> tf.Tensor:
        return tf.tensor_scatter_nd_update(tf.zeros_like(rounds.text, values.dtype), parts[:, None], values)

    is_better = fewest < tf.gather(rounds.faults, parts)
    kept_levels = tf.where(tf.gather(by_part(is_better), rounds.part), rounds.levels, rounds.kept_levels)
    is_broken = (tf.gather(of_terms, tf.gather(order[:, 0], owners), batch_dims=1) > 0) | tf.gather(
        fewest == _UNUSABLE, owners
    )
    can_rise = (rounds.levels < MASKED) & (terms.hinted != "")
    rises = can_rise & tf.tensor_scatter_nd_update(tf.zeros_like(can_rise), spans[:, None], is_broken)
    is_pending = rounds.in_parts(rises) > 0
    # A match that has another translation of the term may outweigh the hint, so it goes before the term is masked.
    ignores_hint = rounds.in_parts(rises & (rounds.levels == HINTED)) > 0
    is_spared = tf.gather(by_part(has_match), rounds.part) & (rounds.levels == HINTED)
    is_last = rounds.done[0] + 2 >= MOST_ROUNDS
    levels = tf.where(is_last & can_rise, MASKED, rounds.levels + tf.cast(rises & ~is_spared, tf.int32))
    following = rounds._replace(
        levels=tf.where(tf.gather(is_pending, rounds.part), levels, kept_levels),
        kept_levels=kept_levels,
        faults=tf.tensor_scatter_nd_min(rounds.faults, parts[:, None], fewest),
        is_pending=is_pending,
        drops_match=rounds.drops_match | ignores_hint | is_last,
        done=rounds.done + 1,
    )
    return following, best, is_better
