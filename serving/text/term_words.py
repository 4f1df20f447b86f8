"""Cuts text into the words that terms are made of, inside the graph."""

from collections.abc import Iterable
from typing import NamedTuple

import tensorflow as tf

from serving.text import accelerators, strings, term_rules
from serving.text.term_rules import MARKER

_replace, _match = tf.strings.regex_replace, tf.strings.regex_full_match


class Words(NamedTuple):
    """Words, and the characters that are no part of one. Their places count the characters of all the texts."""

    text: tf.Tensor  # string [words], in lower case and without an accelerator's marker
    owner: tf.Tensor  # int32 [words]: the text that each is in
    start: tf.Tensor  # int32 [words]
    end: tf.Tensor  # int32 [words]


def plain(text: tf.Tensor) -> tf.Tensor:
    """Returns the texts with the characters that terms are sought in, and as many of them. Both are string [count]."""
    text = rewritten(text, [*term_rules.TYPED_AS, *term_rules.MARKERS_MOVED])
    return tf.where(strings.has(text, accelerators.SENTENCE), text, _replace(text, *term_rules.MARKER_MOVED_IN_A_LABEL))


def words_in(text: tf.Tensor) -> Words:
    """A space or a hyphen between two words is left out. text: string [count], as `plain` gives it."""
    cut = strings.around(text, term_rules.TOKEN)
    lengths, is_word = length(cut.text), _match(cut.text, term_rules.WORD)
    ends = tf.cumsum(lengths)
    # An empty part lies between every two tokens, and two lie between texts.
    joins = (cut.text == "-") & tf.roll(is_word, 2, 0) & tf.roll(is_word, -2, 0)
    kept = strings.indices_where((lengths > 0) & ~joins & ~_match(cut.text, term_rules.GAP))
    tokens, *others = (tf.gather(values, kept) for values in (cut.text, cut.owner, ends - lengths, ends))
    return Words(lowered(_replace(tokens, MARKER, "")), *others)


def lowered(text: tf.Tensor) -> tf.Tensor:
    return _replace(tf.strings.lower(_replace(text, "İ", "i"), "utf-8"), "ς", "σ")


def comparable(text: tf.Tensor) -> tf.Tensor:
    """Returns text that `plain` gave without markers and hyphens, for a comparison in which case counts."""
    return rewritten(text, [(MARKER, ""), ("-", " ")])


def rewritten(text: tf.Tensor, rewrites: Iterable[tuple[str, str]]) -> tf.Tensor:
    for pattern, rewrite in rewrites:
        text = _replace(text, pattern, rewrite)
    return text


def length(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.length(text, unit="UTF8_CHAR")
