"""Splits masked text into sentences and what lies between them."""

from collections.abc import Callable

import tensorflow as tf

from model.tokens import RESERVED_PIECES, is_span
from serving.settings import Languages, primary_language
from serving.text import abbreviations, strings
from serving.text.marks import BOUNDARY, CLOSING, CUT, KEEP, OPENING, ORDERED, SYMBOL, WHITE

LETTER = r"\p{L}|\x{FFFD}"

_CLOSERS = rf"""'"’”»«›)\]）】》」』〕〉{CLOSING}"""
_SHORT = RESERVED_PIECES[8]  # After a short word's full stop that may end a sentence.
_TAGS = f"{ORDERED}{OPENING}{SYMBOL}"
_STOPS, _WIDE_STOPS = ".!?…؟।॥։።", "。！？｡"
_GAP = rf"[{WHITE}]*[\t-\r\x1c-\x1f\x{{85}}\x{{2028}}\x{{2029}}][{WHITE}]*|^[{WHITE}]+|[{WHITE}]+$"
_START = rf"[^{WHITE}{CUT}{KEEP}{_STOPS}{_WIDE_STOPS},;:，；：、{CLOSING}"  # The class is left open.
# Each entry has a sentence's end, the space that is removed, and the next sentence's first character.
_ENDS = [
    (rf"[{_STOPS}][{_CLOSERS}“]*", r"\p{Z}+", rf"{_START}\p{{Ll}}]"),
    (rf"[!?]|\p{{Ll}}{{5}}\.|\.{_SHORT}", r"\p{Z}+", r"\p{Ll}"),  # Text in lower case.
    (rf"[{_WIDE_STOPS}][{_CLOSERS}]*", r"\p{Z}*", rf"{_START}{_CLOSERS}{_TAGS}とっ]|[{_TAGS}]"),
    (rf"[{_WIDE_STOPS}]", r"\p{Z}*", "と"),  # After a closing quote, と goes on with the sentence.
    (r"\p{Han}[.!?]+|[!?]", "", r"\p{Han}"),
]

MAY_BE_SEVERAL = rf"(?:[{_STOPS}].*\p{{Z}}|[{_WIDE_STOPS}!?\t-\r])."  # A quick test for `of_plain_text`.

type Tokenize = Callable[[tf.Tensor], tf.RaggedTensor]


def split(
    text: tf.Tensor, languages: Languages, tokenize: Tokenize, most: int, bare: bool = False
) -> tuple[strings.Parts, tf.RaggedTensor]:
    """Splits text, string [batch], into parts that join to the text with the target language's sentence spacing.

    Also returns each part's tokens: at most `most`, and none for a part that has nothing to translate.

    bare: the symbols at a sentence's ends, and tags around the whole of it, become parts of their own.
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
        indices = strings.indices_where(found[2])
        halved = _halved(tf.gather(parts, indices), gap)
        shorter = strings.split(tf.tensor_scatter_nd_update(parts, indices[:, None], halved), CUT)
        return shorter.text, tf.gather(rows, shorter.owner), tokens_of(shorter.text)

    first, any_length = strings.split(marked, CUT), tf.TensorShape([None])
    if bare:
        peeled = strings.split(_peeled(first.text), CUT)
        first = peeled._replace(owner=tf.gather(first.owner, peeled.owner))
    parts, rows, (ids, limits, _) = tf.while_loop(
        lambda _, __, found: tf.reduce_any(found[2]),
        shorten,
        (first.text, first.owner, tokens_of(first.text)),
        shape_invariants=(any_length, any_length, (any_length,) * 3),
    )
    return strings.ranked(parts, rows), tf.RaggedTensor.from_row_splits(ids, limits, validate=False)


def of_plain_text(text: tf.Tensor, language: str) -> strings.Parts:
    """Returns the sentences of each text, without what lies between them. text: string [count], not masked."""
    parts = strings.split(_marked(text, language, CUT), CUT)
    kept = strings.indices_where(strings.has(parts.text, LETTER))
    return strings.ranked(tf.gather(parts.text, kept), tf.gather(parts.owner, kept))


def _marked(text: tf.Tensor, language: str, gap: str) -> tf.Tensor:
    """Inserts CUT at every boundary between sentences, and around line breaks, tabs and outer white space."""
    alone = r"""(?:^|[\p{Z}\p{Ps}\p{Pi}\p{Co}\p{Han}"„/-])"""
    # Only someone who writes no capitals at all begins a sentence without one after a short word.
    lower_case = tf.strings.regex_replace(text, r"\b(\p{Ll}{2,4}\.)(\p{Z}+\p{Ll})", rf"\1{_SHORT}\2")
    text = tf.where(tf.strings.regex_full_match(text, r"\P{Lu}*[.!?]\s*"), lower_case, text)
    for pattern, rewrite in [
        (rf"[{WHITE}]*(?:{BOUNDARY}[{WHITE}]*)+|{_GAP}", rf"{CUT}\0{CUT}"),
        (rf"(\b(?:{abbreviations.BEFORE_LOWER_CASE})\.){_SHORT}", r"\1"),
        (rf"{alone}(?:{abbreviations.pattern_of(language)})\.|(?:^|{CUT})\d{{1,3}}\.", rf"\0{KEEP}"),
        (rf"({alone}(?:{abbreviations.BEFORE_NUMBERS})\.)(\p{{Z}}+[\d\p{{Co}}])", rf"\1{KEEP}\2"),
        *((f"({end}){space}({start})", rf"\1{gap}\2") for end, space, start in _ENDS),
        (rf"([{_STOPS}]{CLOSING}+)([{_TAGS}])", rf"\1{CUT}\2"),  # <p>One.</p><p>Two.</p>
        (f"{KEEP}|{_SHORT}", ""),
    ]:
        text = tf.strings.regex_replace(text, pattern, rewrite)
    return text


def _peeled(parts: tf.Tensor) -> tf.Tensor:
    """Inserts CUT after the symbols and tags that begin each string, and before those that end it.

    Tags are cut off only if no other lies between them, since a model needs both brackets of a pair.
    """
    symbols, edge = rf"[{SYMBOL}{WHITE}]", rf"[{OPENING}{CLOSING}{SYMBOL}{WHITE}]"
    inner = rf"[^{OPENING}{CLOSING}{SYMBOL}{WHITE}](?:[^{OPENING}{CLOSING}]*[^{OPENING}{CLOSING}{SYMBOL}{WHITE}])?"
    return tf.where(
        tf.strings.regex_full_match(parts, f"{edge}*{inner}{edge}*"),
        tf.strings.regex_replace(parts, f"^{edge}+|{edge}+$", rf"{CUT}\0{CUT}"),
        tf.strings.regex_replace(parts, f"^{symbols}+|{symbols}+$", rf"{CUT}\0{CUT}"),
    )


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
