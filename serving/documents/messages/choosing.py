"""Which syntax a message is in, by its flags in a PO file or else by what it and its file hold."""

import re
from collections.abc import Iterable, Sequence

from serving.documents.messages import placeholders
from serving.documents.messages.checks import parsed
from serving.documents.messages.icu import HAS_A_CHOICE, ICU, LIKELY_ICU
from serving.documents.messages.message_format import IN_A_CATALOGUE
from serving.documents.messages.placeholders import LIKELY_PRINTF, UNKNOWN, WithBars
from serving.documents.messages.syntax import Syntax, skeleton

_WITH_PRINTF = "c objc python php perl java-printf javascript ruby awk lua tcl elisp go d boost gcc-internal"
_BY_FLAG: dict[str, Syntax] = {
    **dict.fromkeys(_WITH_PRINTF.split(), placeholders.PRINTF),
    **dict.fromkeys(("python-brace", "csharp", "rust", "c++"), placeholders.FORMAT_STRING),
    **dict.fromkeys(("qt", "qt-plural", "kde", "kde-kuit", "smalltalk", "ycp"), placeholders.QT),
    **dict.fromkeys(("lisp", "scheme"), placeholders.LISP),
    "java": IN_A_CATALOGUE,
    "icu-message": ICU,
    "perl-brace": placeholders.PERL_BRACES,
    "sh": placeholders.SHELL,
}
# The first whose sign one of a file's texts has.
_BY_SIGN = [
    (HAS_A_CHOICE, WithBars(LIKELY_ICU)),
    (re.compile(r"\{\{[^{}]+\}\}|\$t\("), WithBars(placeholders.I18NEXT)),
    (re.compile(r"%\{\w+\}|%<\w+>"), WithBars(placeholders.RAILS)),
    (re.compile(r"@(?:\.[a-z]+)?:\S|\{\s*'"), WithBars(placeholders.VUE)),
    (re.compile(r"\{[A-Za-z_]\w*\}"), WithBars(LIKELY_ICU)),  # Its rules are the strictest of those that write so.
]
# xgettext flags strftime's patterns as printf too, but a translator must be free to choose other fields.
_HAS_A_DATE_FIELD = re.compile(r"%-?[YyHIMB]\b")
UNKNOWN_WITH_BARS = WithBars(UNKNOWN)


def by_flags(flags: Iterable[str], text: str) -> Syntax:
    if _HAS_A_DATE_FIELD.search(text):
        return UNKNOWN
    named = (_BY_FLAG.get(flag.removesuffix("-format")) for flag in flags if flag.endswith("-format"))
    return next(filter(None, named), None) or by_text(text)


def by_text(text: str) -> Syntax:
    return LIKELY_ICU if HAS_A_CHOICE.search(text) else UNKNOWN


def by_file(texts: Sequence[str]) -> Syntax:
    """For JSON and YAML, which many libraries read."""
    return next((syntax for sign, syntax in _BY_SIGN if any(map(sign.search, texts))), UNKNOWN_WITH_BARS)


def if_formatted(text: str) -> Syntax:
    """Android, Apple and Java format a text only if it has arguments. In any other, `%` is a character."""
    has_arguments = any(skeleton(parsed(LIKELY_PRINTF, text) or []))
    return LIKELY_PRINTF if has_arguments and not _HAS_A_DATE_FIELD.search(text) else by_text(text)
