"""Puts the protected spans back, and keeps a model's output from breaking them."""

import tensorflow as tf

from serving.text import markup, patterns, strings
from serving.text.marks import FREE, KEEP, SPAN, WHITE, WORD_CHARACTER

_UNWANTED = patterns.any_of(patterns.NEVER_INVENTED, r"[\p{Cc}\x{2028}\x{2029}]")
_PERCENTAGE = r"(\d)%([sd]\p{Ll}{2})|%(\d+(?:[^\d$]|$))"  # Turkish writes `%5`.
_STANDS_APART = (
    r"(?s)(?:[:/`@#]|~/|[-+−]\d|-[-A-Za-z]|\.[a-z]).*"  # Right after a word, these would no longer be spans.
)
_CLOSED = patterns.any_of(patterns.EMOJI, patterns.POSITIONAL, r"(?s:.*[>};\[*_~])", r"%[$(\d].*[a-z]")


def filled(masked: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
    """Replaces each mark with its span.

    masked: string [count]; spans: string [marks], one for each mark in it. Returns string [count].
    """
    parts, following = _between_marks(tf.strings.regex_replace(masked, SPAN, FREE), spans)
    return strings.join(parts.text + following, parts.owner, tf.size(masked))


def marks_in(masked: tf.Tensor) -> tf.Tensor:
    """Counts the marks of each string. masked: string [count]. Returns int32 [count]."""
    return (tf.strings.length(masked) - tf.strings.length(tf.strings.regex_replace(masked, SPAN, ""))) // len(
        FREE.encode()
    )


def with_spans(translations: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
    """Does `filled` for a model's output, and adds a space where a span would merge with the text next to it."""
    tight = tf.strings.regex_replace(translations, rf"({FREE}) ([.,](?:\s|$))", r"\1\2")
    parts, following = _between_marks(tight, spans)
    text = parts.text
    preceding = tf.where(parts.rank > 0, tf.roll(following, 1, 0), "")
    text = tf.where(_would_merge(preceding, text + following), " " + text, text)
    text = tf.where((text != "") & _would_merge(text, following), text + " ", text)
    needs_space = tf.strings.regex_full_match(following, _STANDS_APART)
    needs_space &= tf.strings.regex_full_match(preceding + text, rf"(?s).*(?:{WORD_CHARACTER}|[`.:/])")
    text = tf.where(needs_space, text + " ", text)
    joined = strings.join(text + following, parts.owner, tf.size(translations))
    return tf.strings.regex_replace(joined, f"^[{WHITE}]+|[{WHITE}]+$", "")


def without_inventions(text: tf.Tensor) -> tf.Tensor:
    """Removes from a model's output, string [count], the URLs, tags, placeholders and emoji that it spelt itself."""
    parts = strings.split(text, FREE)  # No match may take a mark with it.
    between = parts.text
    for pattern, rewrite in ((_PERCENTAGE, rf"\1{KEEP}\2\3"), (_UNWANTED, " "), (KEEP, "%"), ("  +", " ")):
        between = tf.strings.regex_replace(between, pattern, rewrite)
    return strings.join(tf.where(parts.rank > 0, FREE, "") + between, parts.owner, tf.size(text))


def harmless(translations: tf.Tensor, text: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Takes from a model's output, string [count], the characters that are markup in its row.

    text: string [batch]; rows: int32 [count].
    """
    for markup_in_row, pattern, rewrite in (
        (markup.ICU_HEAD, "#", ""),
        (markup.ICU_HEAD, "'", "’"),  # An apostrophe would quote a brace after it.
        (markup.HAS_LINK, r"[\[\]]", ""),
        (markup.HAS_EMPHASIS, r"[*_~]", ""),
        (r"</[A-Za-z]|<br\b", r"<+([^\s\d])|<+$", r"\1"),
    ):
        has_markup = tf.gather(strings.has(text, markup_in_row), rows)
        translations = tf.where(has_markup, tf.strings.regex_replace(translations, pattern, rewrite), translations)
    return translations


def tightened(translations: tf.Tensor) -> tf.Tensor:
    """Removes the spaces just inside Markdown's strong emphasis, which would undo it. Both are string [count]."""
    return tf.strings.regex_replace(translations, r"\*\* *([^*\s](?:[^*]*[^*\s])?) *\*\*", r"**\1**")


def _between_marks(text: tf.Tensor, spans: tf.Tensor) -> tuple[strings.Parts, tf.Tensor]:
    """Returns the text's parts between marks, and the span after each part, or "" after a string's last."""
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
