"""Limits that the graph enforces itself, since a stock TF Serving has none of the embedded server's."""

import tensorflow as tf

from serving.glossary import CONTROL_CHARACTERS, MAX_SEGMENT_TERMS, MAX_TERM_CHARACTERS
from serving.segments import MOST_CONTEXT_BYTES, PLURAL_FORMS
from serving.text import asked_terms, strings
from serving.text.refusing import required
from serving.text.term_index import Entries

MOST_ROWS_FOR_ATTENTION = 16
# With n_best over 1, every part of a batch's text is held that many times.
MOST_PARTS_FOR_N_BEST = 1_000_000
MOST_BYTES_FOR_N_BEST = 64_000_000


def checked_attention_rows(text: tf.Tensor) -> tf.Tensor:
    """Returns `text`, string [batch], or fails if it has too many rows.

    Every row's weights take the square of the longest row's length.
    """
    message = f"attention takes up to {MOST_ROWS_FOR_ATTENTION} rows in a batch. Send fewer at a time."
    return required(tf.size(text) <= MOST_ROWS_FOR_ATTENTION, message, text)


def checked_segments(text: tf.Tensor, context: tf.Tensor, plural_form: tf.Tensor, terms: tf.Tensor) -> tf.Tensor:
    """Returns `text`, or fails if a segment asks for what cannot be given. All are string [batch]."""
    has_rows = tf.reduce_all(tf.stack([*map(tf.size, (context, plural_form, terms))]) == tf.size(text))
    text = required(has_rows, "text, context, plural_form and terms need a value for each row.", text)
    is_known = tf.reduce_all(tf.strings.regex_full_match(plural_form, "|".join(("", *PLURAL_FORMS))))
    text = required(is_known, f"A plural_form is empty, or one of {', '.join(PLURAL_FORMS)}.", text)
    is_short = tf.reduce_all(tf.strings.length(context) <= MOST_CONTEXT_BYTES)
    return required(is_short, f"A context may have up to {MOST_CONTEXT_BYTES:,} bytes.", text)


def checked_terms(terms: tf.Tensor) -> tuple[Entries, tf.Tensor]:
    """Returns what `asked_terms.entries_in` does, or fails if a row's terms are faulty. terms: string [batch]."""
    terms = strings.valid_utf8(terms)
    is_json = tf.reduce_all(tf.strings.regex_full_match(terms, asked_terms.OBJECT_OF_STRINGS))
    terms = required(is_json, 'terms is empty, or a JSON object of strings, such as {"page": "Seite"}.', terms)
    entries, rows = asked_terms.entries_in(terms)
    are_few = tf.reduce_all(strings.ranked(entries.term, rows).rank < MAX_SEGMENT_TERMS)
    message = f"A segment may have up to {MAX_SEGMENT_TERMS} terms. Send only those that its text may have."
    usable = f"[^{CONTROL_CHARACTERS}]{{1,{MAX_TERM_CHARACTERS}}}"
    are_usable = tf.reduce_all(tf.strings.regex_full_match([entries.term, entries.target], usable))
    fault = f"A term and its translation have 1 to {MAX_TERM_CHARACTERS} characters each, and no control character."
    return entries._replace(term=required(are_few, message, required(are_usable, fault, entries.term))), rows


def checked_n_best(n_best: tf.Tensor, text: tf.Tensor, parts: tf.Tensor) -> tf.Tensor:
    """Returns `n_best`, int32 [], unless that many copies of the text are too much.

    text: string [batch]; parts: string [parts], its sentences and what lies between them.
    """
    copies, size = tf.cast(n_best, tf.int64), tf.reduce_sum(tf.cast(tf.strings.length(text), tf.int64))
    fits = (copies * tf.size(parts, tf.int64) <= MOST_PARTS_FOR_N_BEST) & (copies * size <= MOST_BYTES_FOR_N_BEST)
    message = (
        f"The largest n_best times the batch's text is over the limit of {MOST_PARTS_FOR_N_BEST:,} sentences and "
        f"gaps, or {MOST_BYTES_FOR_N_BEST:,} bytes. Send less text at a time, or lower n_best."
    )
    return required((n_best == 1) | fits, message, n_best)
