"""How a language writes numbers, by CLDR's data, and the patterns of such numbers in RE2. Imports no TensorFlow."""

import functools
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import babel
import langcodes
from babel.numbers import get_decimal_symbol, get_group_symbol

from serving.text.patterns import any_of

CURRENCY_CODE = "(?:USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|RUB|KRW|HKD|SGD|ZAR)"
_FIXED_SPACES, _APOSTROPHES = "\xa0\u2009\u202f", "'’"
_SIGN = "[-+−±]"
SEPARATOR = f"[., {_FIXED_SPACES}{_APOSTROPHES}]"
_BETWEEN_DIGITS = re.compile(rf"(?<=\d){SEPARATOR}(?=\d)")


class NumberFormat(NamedTuple):
    """The separators of one locale's numbers in Latin digits."""

    group: str
    decimal: str
    group_size: int  # Of the groups before the last, which is 2 in India.

    @property
    def groups(self) -> str:
        """All the characters that people type for its `group`. A fixed space sets thousands apart in any language."""
        typed = " " if self.group.isspace() else _APOSTROPHES if self.group in _APOSTROPHES else self.group
        return typed + _FIXED_SPACES

    @property
    def number(self) -> str:
        """The pattern of one well-formed number, with its sign or currency."""
        sizes = {3, self.group_size}
        grouped = (rf"[1-9]\d{{0,{n - 1}}}(?:[{self.groups}]\d{{{n}}})*[{self.groups}]\d{{3}}" for n in sorted(sizes))
        whole = any_of(*grouped, r"0|[1-9]\d*")
        return rf"(?:{_SIGN}|[$%]|{CURRENCY_CODE})?(?:{whole}(?:[{self.decimal}]\d+)?|[{self.decimal}]\d+)"


@functools.cache
def locale_of(tag: str) -> babel.Locale | None:
    """Returns CLDR's data for a language tag with its region, or None for a language that it lacks."""
    language = langcodes.Language.get(tag).prefer_macrolanguage()
    for script, territory in ((language.script, language.territory), (language.script, None), (None, None)):
        with suppress(babel.UnknownLocaleError, ValueError):
            return babel.Locale.parse("_".join(filter(None, (language.language, script, territory))))
    return None


@functools.cache
def format_of(tag: str) -> NumberFormat | None:
    if not (locale := locale_of(tag)):
        return None
    size = locale.decimal_formats[None].grouping[1]
    return NumberFormat(get_group_symbol(locale), get_decimal_symbol(locale), 2 if size == 2 else 3)


def with_whole_numbers(protected: str, tag: str, own: Sequence[str] = ()) -> str:
    """Returns the pattern of the protected spans, extended by the numbers that it would cut apart or leave to a model.

    Those are `2.5` and `USD1,250` and, as the language has them, `1 250`, `1'250`, `1.250.000,50` and Turkish `%2,5`.

    own: the user's patterns, which still come first.
    """
    written = format_of(tag) or NumberFormat(",", ".", 3)
    spaced = "".join(character for character in written.groups if character not in ".,")
    first = [
        rf"(?:\B[-+−±$]|\b{CURRENCY_CODE}|\b)[1-9]\d{{0,2}}(?:[{spaced}]\d{{3}})+\d*(?:[.,]\d+)?",
        rf"\b{CURRENCY_CODE}\d+(?:[.,]\d+)+",
    ]
    last = [rf"(?:\B{_SIGN})?\d[.,]\d"]
    if written.decimal == ",":
        first += [r"\b[1-9]\d{0,2}(?:\.\d{3}){2,},\d+", r"\B%\d,\d+"]
    else:
        last.append(r"\B\.\d+")
    return any_of(*(f"(?:{pattern})" for pattern in own), *first, protected, *last)


def in_any_format(span: str) -> str:
    """Returns a key that is the same for a number and for its translation, such as `1,250.5` and `1.250,5`."""
    return _BETWEEN_DIGITS.sub(".", span)
