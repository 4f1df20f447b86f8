"""Takes a fuzzy match's own spans and numbers out of its translation, and puts in those of the text at hand.

A model that is never shown them cannot copy them.
"""

import functools
from collections.abc import Sequence

import tensorflow as tf

from model.tokens import RESERVED_PIECES
from serving.text import patterns, strings
from serving.text.number_formats import in_any_format
from serving.text.python_masking import Cut, cut

DIGITS = r"\p{N}+"
SLOTS = len(RESERVED_PIECES)
# A slot for a span is that span's reserved piece. Those for numbers come next.
_FIRST_SLOT = ord(RESERVED_PIECES[0])
_SLOT = f"[{chr(_FIRST_SLOT)}-{chr(_FIRST_SLOT + 2 * SLOTS - 1)}]"
_NO_MARKS = f"[^{RESERVED_PIECES[0]}-{RESERVED_PIECES[-1]}]+"


def with_slots(sources: Sequence[str], targets: Sequence[str], pattern: str, unusable: str) -> list[str]:
    """Returns each translation with slots for the spans and numbers that it shares with its source, and no others.

    pattern: of the protected spans. unusable: the same, with any text that the model cannot spell.
    """
    is_span = functools.cache(patterns.compiled(pattern).fullmatch)

    def of_pair(source: Cut, target: Cut) -> str:
        slots, counts = dict[str, list[str]](), [0, 0]
        for value in source[1::2]:
            kind = 0 if is_span(value) else 1
            if counts[kind] < SLOTS:
                slots.setdefault(in_any_format(value), []).append(chr(_FIRST_SLOT + kind * SLOTS + counts[kind]))
            counts[kind] += 1
        target[1::2] = [(slots.get(in_any_format(value)) or [""]).pop(0) for value in target[1::2]]
        return "".join(target)

    return list(map(of_pair, cut(sources, patterns.any_of(pattern, DIGITS)), cut(targets, taken_out(unusable))))


def taken_out(unusable: str) -> str:
    """Returns the pattern of all that `with_slots` replaces. A translation without any of it stays as it is."""
    return patterns.any_of(unusable, DIGITS, _SLOT)


def filled(translations: tf.Tensor, masked: tf.Tensor) -> tf.Tensor:
    """Fills the slots, in order, with the masked text's numbers and with the reserved pieces of its spans.

    translations, masked: string [count]. A slot for which the text has nothing is left out.
    """
    parts = strings.around(translations, _SLOT)
    indices = strings.indices_where(parts.rank % 2 == 1)
    slots, owners = tf.gather(parts.text, indices), tf.gather(parts.owner, indices)
    ranks = tf.strings.unicode_decode(slots, "UTF-8").flat_values - _FIRST_SLOT
    marks = tf.strings.length(tf.strings.regex_replace(masked, _NO_MARKS, ""), unit="UTF8_CHAR")
    spans = tf.where(ranks < tf.gather(marks, owners), slots, "")

    cut = strings.around(masked, DIGITS)
    places = tf.searchsorted(cut.owner, owners) + 2 * tf.maximum(ranks - SLOTS, 0) + 1
    is_there = places < tf.searchsorted(cut.owner, owners, side="right")
    numbers = tf.where(is_there, tf.gather(cut.text, tf.where(is_there, places, 0)), "")
    texts = tf.tensor_scatter_nd_update(parts.text, indices[:, None], tf.where(ranks < SLOTS, spans, numbers))
    joined = strings.join(texts, parts.owner, tf.size(masked))
    return tf.strings.strip(tf.strings.regex_replace(joined, r"\s\s+|[\t-\r]", " "))
