"""Puts the protected spans back."""

import tensorflow as tf

from serving.text import patterns, strings
from serving.text.marks import FREE, SPAN, WHITE, WORD_CHARACTER

_UNWANTED = patterns.any_of(patterns.NEVER_INVENTED, r"[\p{Cc}\x{2028}\x{2029}]")
_CLOSED = patterns.any_of(patterns.EMOJI, patterns.POSITIONAL, r"(?s:.*[>};])", r"%[$(\d].*[a-z]")


def filled(masked: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
    """masked: string [count]; spans: string [marks], one for each mark in it. Returns string [count]."""
    parts, following = _between_marks(tf.strings.regex_replace(masked, SPAN, FREE), spans)
    return strings.join(parts.text + following, parts.owner, tf.size(masked))


def finished(translations: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
    """`filled` for a model's output, which may neither spell out a span of its own nor run into one."""
    parts, following = _between_marks(translations, spans)
    text = tf.strings.regex_replace(tf.strings.regex_replace(parts.text, _UNWANTED, " "), "  +", " ")
    preceding = tf.where(parts.rank > 0, tf.roll(following, 1, 0), "")
    text = tf.where(_would_merge(preceding, text + following), " " + text, text)
    text = tf.where((text != "") & _would_merge(text, following), text + " ", text)
    joined = strings.join(text + following, parts.owner, tf.size(translations))
    return tf.strings.regex_replace(joined, f"^[{WHITE}]+|[{WHITE}]+$", "")


def _between_marks(text: tf.Tensor, spans: tf.Tensor) -> tuple[strings.Parts, tf.Tensor]:
    """The text's parts, and the span after each, or "" after a string's last."""
    parts = strings.split(text, FREE)
    is_followed = tf.roll(parts.rank, -1, 0) > 0
    index = tf.where(is_followed, strings.running_count(is_followed), tf.size(spans))
    return parts, tf.gather(tf.concat([spans, [""]], 0), index)


def _would_merge(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """Whether, side by side, the two would read as another word, number, placeholder or address."""
    match = tf.strings.regex_full_match
    word = match(left, f"(?s).*{WORD_CHARACTER}") & match(right, rf"(?s)(?:{WORD_CHARACTER}|_|[-.,:]\d).*")
    longer_url = match(left, f"(?s).*{patterns.URL}") & match(right, f"(?s){patterns.URL_REST}.*")
    longer_start = match(left, r"(?s).*(?:[%$#_]|\w[-.,+'])") & match(right, r"(?s)[\w%{].*")
    return (word & ~match(left, _CLOSED)) | longer_url | longer_start
