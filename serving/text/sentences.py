"""Splits masked text into sentences and what lies between them."""

from collections.abc import Callable

import tensorflow as tf

from model.tokens import FIRST_BYTE, FIRST_RESERVED, RESERVED_PIECES
from serving.settings import Languages, primary_language
from serving.text import abbreviations, strings
from serving.text.marks import CLOSING, CUT, KEEP, ORDERED, WHITE

LETTER = r"\p{L}|\x{FFFD}"

_CLOSERS = rf"""'"’”»«›)\]）】》」』〕〉{CLOSING}"""
_STOPS, _WIDE_STOPS = ".!?…؟।॥։።", "。！？｡"
_GAP = rf"[{WHITE}]*[\t-\r\x1c-\x1f\x{{85}}\x{{2028}}\x{{2029}}][{WHITE}]*|^[{WHITE}]+|[{WHITE}]+$"
_START = rf"[^{WHITE}{CUT}{KEEP}{_STOPS}{_WIDE_STOPS},;:，；：、{CLOSING}"  # The class is left open.
# Each is an end, the space that goes, and the next sentence's first character.
_ENDS = [
    (rf"[{_STOPS}][{_CLOSERS}“]*", r"\p{Z}+", rf"{_START}\p{{Ll}}]"),
    (r"[!?]|\p{Ll}{5}\.", r"\p{Z}+", r"\p{Ll}"),  # Text in lower case.
    (rf"[{_WIDE_STOPS}][{_CLOSERS}]*", r"\p{Z}*", rf"{_START}{_CLOSERS}{ORDERED}とっ]|{ORDERED}"),
    (rf"[{_WIDE_STOPS}]", r"\p{Z}*", "と"),  # After a closing quote, と goes on with the sentence.
    (r"\p{Han}[.!?]+|[!?]", "", r"\p{Han}"),
]

type Tokenize = Callable[[tf.Tensor], tf.RaggedTensor]


def is_span(tokens: tf.Tensor) -> tf.Tensor:
    return (tokens >= FIRST_RESERVED) & (tokens < FIRST_BYTE)


def split(
    text: tf.Tensor, languages: Languages, tokenize: Tokenize, most: int
) -> tuple[strings.Parts, tf.RaggedTensor]:
    """text: string [batch]. Returns its parts, which join to the text with the target language's sentence spacing.

    Also returns each part's tokens: at most `most`, and none for a part that has nothing to translate.
    """
    gap = f"{CUT}{languages.target_separator}{CUT}"
    marked = tf.where(strings.has(text, LETTER), _marked(text, primary_language(languages.source), gap), text)

    def tokens_of(parts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        tokens = tokenize(tf.where(strings.has(parts, LETTER), parts, ""))
        ids, limits = tokens.flat_values, tf.cast(tokens.row_splits, tf.int32)
        spans = tf.gather(strings.running_count(tf.pad(is_span(ids), [(0, 1)])), limits)
        too_long = (limits[1:] - limits[:-1] > most) | (spans[1:] - spans[:-1] > len(RESERVED_PIECES))
        return ids, limits, too_long & (tf.strings.length(parts, unit="UTF8_CHAR") > 1)

    def shorten(parts: tf.Tensor, rows: tf.Tensor, found: tuple) -> tuple[tf.Tensor, tf.Tensor, tuple]:
        places = strings.places(found[2])
        halved = _halved(tf.gather(parts, places), gap)
        shorter = strings.split(tf.tensor_scatter_nd_update(parts, places[:, None], halved), CUT)
        return shorter.text, tf.gather(rows, shorter.owner), tokens_of(shorter.text)

    first, any_length = strings.split(marked, CUT), tf.TensorShape([None])
    parts, rows, (ids, limits, _) = tf.while_loop(
        lambda _, __, found: tf.reduce_any(found[2]),
        shorten,
        (first.text, first.owner, tokens_of(first.text)),
        shape_invariants=(any_length, any_length, (any_length,) * 3),
    )
    return strings.ranked(parts, rows), tf.RaggedTensor.from_row_splits(ids, limits, validate=False)


def _marked(text: tf.Tensor, language: str, gap: str) -> tf.Tensor:
    alone = r"""(?:^|[\p{Z}\p{Ps}\p{Pi}\p{Co}\p{Han}"„/-])"""
    for pattern, rewrite in [
        (_GAP, rf"{CUT}\0{CUT}"),
        (rf"{alone}(?:{abbreviations.pattern_of(language)})\.|(?:^|{CUT})\d{{1,3}}\.", rf"\0{KEEP}"),
        (rf"({alone}(?:{abbreviations.BEFORE_NUMBERS})\.)(\p{{Z}}+[\d\p{{Co}}])", rf"\1{KEEP}\2"),
        *((f"({end}){space}({start})", rf"\1{gap}\2") for end, space, start in _ENDS),
        (rf"([{_STOPS}]{CLOSING}+)({ORDERED})", rf"\1{CUT}\2"),  # <p>One.</p><p>Two.</p>
        (KEEP, ""),
    ]:
        text = tf.strings.regex_replace(text, pattern, rewrite)
    return text


def _halved(text: tf.Tensor, gap: str) -> tf.Tensor:
    """Cuts each string once: at a clause in its middle third, or else at a space, or else in the middle."""
    length = tf.strings.length(text, unit="UTF8_CHAR")

    def between(start: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
        return tf.strings.substr(text, start, end - start, unit="UTF8_CHAR")

    def cut_at(pattern: str, start: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
        middle = tf.strings.regex_replace(between(start, end), pattern, rf"\1{gap}", replace_global=False)
        return between(0 * start, start) + middle + between(end, length)

    third, half = length // 3, length // 2
    result = between(0 * half, half) + gap + between(half, length)
    for candidate in (
        cut_at(r"(?s)^(.*[^\p{Z}])\p{Z}+", 0 * third, third + 1),
        cut_at(r"()\p{Z}+", third, length),
        cut_at(r"([,;:–—]\p{Z}|[，；：、])", third, length - 1 - third),
    ):
        result = tf.where(strings.has(candidate, CUT), candidate, result)
    return result
