"""Which plural form a number takes in the target language, by CLDR's rules."""

import functools
from decimal import Decimal

import numpy as np
import tensorflow as tf

from serving.settings import Languages
from serving.text import strings
from serving.text.number_formats import NumberFormat, format_of, locale_of

# The rules look at a whole number's last two digits, and at whether it is under 100 or a whole million. Of a decimal,
# they look at whether it is under 1 or 2, and at its last two digits.
_MILLION, _DECIMALS = 200, 201
_EXAMPLES = [*range(200), 10**6, *(Decimal(f"{whole}.{part}") for whole in range(3) for part in range(100))]


@functools.cache
def _forms(language: str) -> np.ndarray:
    locale = locale_of(language)
    return np.array([locale.plural_form(number) if locale else "other" for number in _EXAMPLES], object)


def has_several_plurals(language: str) -> bool:
    return len({*_forms(language)[:_MILLION]}) > 2


def forms_of_numbers(spans: tf.Tensor, rows: tf.Tensor, count: tf.Tensor, languages: Languages) -> tf.Tensor:
    """Returns a text for each row, string [count], which is equal for rows whose spans take the same forms.

    spans: string [spans]; rows: int32 [spans]. A span that is no number takes `other`.
    """
    written = format_of(languages.source) or NumberFormat(",", ".", 3)
    is_number = tf.strings.regex_full_match(spans, written.number)
    digits = tf.strings.regex_replace(tf.where(is_number, spans, ""), f"[^0-9{written.decimal}]", "")
    whole = tf.strings.regex_replace(digits, f"^0+|[{written.decimal}].*", "")

    def ending(text: tf.Tensor) -> tf.Tensor:
        return tf.strings.to_number(tf.strings.regex_replace("0" + text, r"^.*?(\d\d?)$", r"\1"), tf.int32)

    size = ending(whole) + tf.where(tf.strings.length(whole) > 2, 100, 0)
    places = tf.where(tf.strings.regex_full_match(whole, ".*0{6}"), _MILLION, size)
    is_decimal = strings.has(digits, f"[{written.decimal}]")
    places = tf.where(is_decimal, _DECIMALS + 100 * tf.minimum(size, 2) + ending(digits), places)
    forms = tf.where(is_number, tf.gather(_forms(languages.target), places), "other")
    ranks = tf.strings.as_string(strings.ranked(spans, rows).rank)
    return strings.join(tf.where(forms == "other", "", ranks + forms), rows, count)
