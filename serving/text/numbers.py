"""Writes a protected number's separators as the target language does."""

import tensorflow as tf

from serving.settings import Languages, primary_language

# How thousands are set apart. All of these languages have a decimal comma, and the others a point.
_WITH_A_POINT = {"ca", "da", "de", "el", "es", "hr", "id", "it", "nl", "pt", "ro", "sl", "sr", "tr", "vi"}
_WITH_A_SPACE = {"bg", "cs", "et", "fi", "fr", "hu", "lt", "lv", "nb", "no", "pl", "ru", "sk", "sv", "uk"}


def _separators(tag: str) -> tuple[str, str]:
    language = primary_language(tag)
    return (".", ",") if language in _WITH_A_POINT else ("\xa0", ",") if language in _WITH_A_SPACE else (",", ".")


def regrouped(spans: tf.Tensor, languages: Languages) -> tf.Tensor:
    """Converts the spans that are numbers with thousands, string [spans]. `3.14` may be a version, so it stays."""
    (group, point), (new_group, new_point) = _separators(languages.source), _separators(languages.target)
    if group == new_group:
        return spans
    # Four groups with points are more likely an IP address.
    pattern = rf"[-+−]?[1-9]\d{{0,2}}(?:[{group}]\d{{3}}){{1,{2 if group == '.' else 6}}}(?:[{point}]\d+)?"
    converted = spans
    for old, new in ((group, "g"), (point, new_point), ("g", new_group)):
        converted = tf.strings.regex_replace(converted, f"[{old}]", new)
    return tf.where(tf.strings.regex_full_match(spans, pattern), converted, spans)
