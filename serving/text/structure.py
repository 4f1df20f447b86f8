"""Masks a row's markup together with its protected spans, so that a model gets only sentences."""

import tensorflow as tf

from serving.settings import primary_language
from serving.text import abbreviations, accelerators, markup, masking, patterns, strings, terms
from serving.text.marks import BOUNDARY, CLOSING, OPENING, ORDERED, SYMBOL, WORD_CHARACTER
from serving.text.masking import Masked
from serving.text.strings import Parts
from serving.text.tokenizer import GraphTokenizer
from serving.version import Manifest

_match = tf.strings.regex_full_match
_STAYS = BOUNDARY  # No span becomes this text.


def mask(
    text: tf.Tensor, manifest: Manifest, words: str, tokenizer: GraphTokenizer, convert: masking.Convert
) -> tuple[Masked, tf.Tensor]:
    """Returns the masked rows, and what each mark was in the text, string [spans].

    text: string [batch], valid UTF-8. words: the pattern of the marked words, and of those that the model cannot spell.
    """
    for_stand_ins, language = tokenizer.plain.stand_ins, primary_language(manifest.languages.source)
    batch = tf.size(text)
    parts = _refined(strings.ranked(text, tf.range(batch)), markup.ICU_SPANS, strings.has(text, markup.ICU_HEAD))
    own = (f"(?:{pattern})" for pattern in manifest.decoding.protect_patterns)
    parts = _refined(parts, patterns.any_of(*own, markup.SPANS, manifest.served_pattern))
    has_links, has_emphasis = (strings.has(text, pattern) for pattern in (markup.HAS_LINK, markup.HAS_EMPHASIS))
    parts = _refined(_refined(parts, markup.LINK_START, has_links), markup.EMPHASIS, has_emphasis)
    parts = _refined(parts, "[<>]", _match(text, markup.IN_ANGLE_BRACKETS))
    parts, translated = masking.with_glossary(text, _refined(parts, words), manifest.glossary)

    as_text = tf.where(parts.rank % 2 == 1, _as_text(text, parts, language, tokenizer), parts.text)
    indices = strings.indices_where((parts.rank % 2 == 1) & ((as_text == _STAYS) | (translated != parts.text)))
    translated = tf.where(translated == parts.text, convert(parts), translated)
    originals, spans, rows = (tf.gather(values, indices) for values in (parts.text, translated, parts.owner))
    marks = masking.stand_in_marks(spans, rows, batch) if for_stand_ins else masking.plain_marks(spans)
    for mark, pattern in (
        (SYMBOL if for_stand_ins else ORDERED, markup.EMPHASIS),
        (OPENING if for_stand_ins else ORDERED, markup.LINK_START),
        (CLOSING, markup.LINK_END),
        (BOUNDARY, markup.BOUNDARY),
    ):
        marks = tf.where(_match(originals, pattern), mark, marks)
    masked = strings.join(tf.tensor_scatter_nd_update(as_text, indices[:, None], marks), parts.owner, batch)
    return Masked(masked, spans, rows), originals


def _refined(parts: Parts, pattern: str, in_rows: tf.Tensor | None = None) -> Parts:
    """Also splits the text between the spans at this pattern. in_rows: bool [batch], if not in all."""
    is_searched = parts.rank % 2 == 0
    if in_rows is not None:
        is_searched &= tf.gather(in_rows, parts.owner)
    found = strings.around(tf.where(is_searched, parts.text, ""), pattern)
    texts = tf.where(tf.gather(is_searched, found.owner), found.text, tf.gather(parts.text, found.owner))
    return strings.ranked(texts, tf.gather(parts.owner, found.owner))


def _as_text(text: tf.Tensor, parts: Parts, language: str, tokenizer: GraphTokenizer) -> tf.Tensor:
    """Returns what each span is to the model if it is text after all, or else `_STAYS`. string [parts]."""
    spans = tf.where(parts.rank % 2 == 1, parts.text, "")
    is_text = accelerators.has_one(spans, parts.owner, text, tokenizer.source.encode)
    if language in abbreviations.ORDINALS_WITH_A_STOP:
        is_text |= _match(spans, markup.ORDINAL) & ~tf.gather(strings.has(text, r"\n"), parts.owner)

    letters = terms.looked_up(spans, markup.IN_WORDS)
    follows_letter = _match(tf.roll(parts.text, 1, 0), f"(?s).*{WORD_CHARACTER}")
    precedes_letter = _match(tf.roll(parts.text, -1, 0), f"(?s){WORD_CHARACTER}.*")
    is_in_word = tf.where(_match(letters, r"\pL"), follows_letter | precedes_letter, follows_letter & precedes_letter)
    return tf.where(is_text | ((letters != spans) & is_in_word), letters, _STAYS)
