"""Whether a translation has its source's placeholders. What is one is defined by `serving.text.patterns`."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa

from components.corpus.cleaning.matching import matches
from components.tables import strings
from serving.text import patterns

_MAY_HOLD_ONE = r"%[^\s.,;]|\{|</|\$[A-Za-z(]"
_PLACEHOLDER_OR_TAG = patterns.any_of(patterns.PLACEHOLDER, patterns.TAG)
_PERCENTAGE = re.compile(r"(?<![%$\w])\d+(?:[.,]\d+)? ?%(?![%(]|\d+\$)")
_PERCENTAGE_WITH_SIGN_FIRST = re.compile(r"%\d+(?:[.,]\d+)?\b(?![$.]\w)")  # As Turkish writes it.
_SIGN_AND_NUMBER = re.compile(r"%([1-9]\d*+)(?!\$)")
_PLAIN_NUMBER = re.compile(r"(?<![%\d])\d+")
_PER_CENT = re.compile(r"(?i)\b(?:per ?cent|prozent|pour ?cent|por ciento)\b|百分之")
_ICU_HEAD = re.compile(r"\{\s*(\w+)\s*,\s*(?:plural|select|selectordinal)\s*,")
_ICU_BRANCH = re.compile(r"(?<=[,}])\s*(?:offset:\d+\s+)?=?[\w-]+\s*\{")
_NAME = re.compile(
    r"[%$]\(([\w.]+)\).*|[$%#]?\{+\s*([\w.\[\]$-]+)\s*(?:[:!|,=(].*|\}+)|([%$][A-Z][A-Z0-9_]{2,})%?|[%$]([\w.]+)[%$]"
)


def placeholders_differ(source: pa.ChunkedArray, target: pa.ChunkedArray) -> np.ndarray:
    """Returns whether the two sides of each pair differ in their placeholders, or in their number of closing tags."""
    differ = matches(source, _MAY_HOLD_ONE) | matches(target, _MAY_HOLD_ONE)
    rows = np.flatnonzero(differ)
    differ[rows] = list(map(differ_in_pair, strings(source.take(rows)), strings(target.take(rows))))
    return differ


def differ_in_pair(source: str, target: str) -> bool:
    sides = [source, target]
    if _arguments(source) == _arguments(target):
        return False
    sides = [_without_turkish_percentages(text, other) for text, other in zip(sides, sides[::-1], strict=True)]
    if any(map(_PERCENTAGE.search, sides)):  # `50%ige` and `%5` look like placeholders.
        sides = [_PERCENTAGE_WITH_SIGN_FIRST.sub("", _PERCENTAGE.sub("", side)) for side in sides]
    return _arguments(sides[0]) != _arguments(sides[1])


def breaks_placeholders(source: str, target: str, plural_form: str = "") -> bool:
    """Whether a correction must be held."""
    return differ_in_pair(source, target) and not spells_its_number_out(source, target, plural_form)


def spells_its_number_out(source: str, target: str, plural_form: str) -> bool:
    """Whether one side has a word for the number, as Arabic has for two, and the other a placeholder.

    The source may be that side only for `one`: Russian uses that form for 21 too, so it needs a number in `an hour`.
    """
    if plural_form not in ("zero", "one", "two") or not differ_in_pair(source, target):
        return False
    ours, theirs = _arguments(source), _arguments(target)
    lost, added = (ours - theirs).total(), (theirs - ours).total()
    is_nothing = plural_form == "zero" and not theirs  # `Nothing was changed` names neither a number nor a thing.
    differs_by_one = lost + added == 1 and (lost == 1 or plural_form == "one")
    return (is_nothing or differs_by_one) and ours["closing tag"] == theirs["closing tag"]


def _without_turkish_percentages(text: str, other: str) -> str:
    """A suffix makes `%30da` look like `%30d`. It is a percentage if the other side has its number, or that word."""
    numbers, has_the_word = set(_PLAIN_NUMBER.findall(other)), bool(_PER_CENT.search(other))
    return _SIGN_AND_NUMBER.sub(lambda found: " " if has_the_word or found[1] in numbers else found[0], text)


def _arguments(text: str) -> Counter[str]:
    """Counts what a program fills in. A translator may reorder it, format it otherwise, and repeat what has a name."""
    if is_icu := bool(_ICU_HEAD.search(text)):  # Languages differ in their branches, whose words are translated.
        text = _ICU_HEAD.sub(r"{\1}", _ICU_BRANCH.sub(" ", text))
    found = Counter[str]()
    for span in patterns.compiled(_PLACEHOLDER_OR_TAG).findall(text):
        if named := _NAME.fullmatch(span):
            found["name " + next(filter(None, named.groups()))] = 1
        elif span.startswith("</"):
            found["closing tag"] += 1
        elif span.startswith("%") and span != "%%":
            found["%d" if span[-1] in "iu" else f"%{span[-1]}"] += 1
        elif len(span) > 1 and patterns.compiled(patterns.POSITIONAL).fullmatch(span):
            found["{}"] += 1
    return Counter(set(found)) if is_icu else found
