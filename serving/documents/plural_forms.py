"""A language's plural forms: CLDR's categories, and the numbered forms of gettext and Qt."""

import functools
import gettext
import re
from collections import Counter, defaultdict
from contextlib import suppress

from babel import Locale
from babel.messages.plurals import PLURALS, get_plural
from babel.plural import to_gettext

from serving.language_tags import language_of
from serving.segments import PLURAL_FORMS
from serving.text.number_formats import locale_of

_NUMBERS_TRIED = (*range(201), 1_000, 1_000_000)
_OF_ENGLISH = {0: [1], 1: [2, 5, 6]}
_SPARES = ("one", "few", "many", "two", "zero")
_ONE_FORM, _AS_ENGLISH, _AS_FRENCH = "nplurals=1; plural=0;", "nplurals=2; plural=n != 1;", "nplurals=2; plural=n > 1;"
# Qt has its rules built in, and these differ from gettext's usual ones.
_IN_QT = {
    **dict.fromkeys(("fa", "hu", "tr"), _ONE_FORM),
    **dict.fromkeys(("ca", "es", "he", "it", "km", "lo"), _AS_ENGLISH),
    **dict.fromkeys(("fr", "pt"), _AS_FRENCH),
    "cy": "nplurals=5; plural=n==0 ? 0 : n==1 ? 1 : n<=5 ? 2 : n==6 ? 3 : 4;",
    "ga": "nplurals=3; plural=n==1 ? 0 : n==2 ? 1 : 2;",
    "mk": "nplurals=3; plural=n%100==1 ? 0 : n%100==2 ? 1 : 2;",
    "mt": "nplurals=4; plural=n==1 ? 0 : n==0 || (n%100>=1 && n%100<=10) ? 1 : n%100>=11 && n%100<=19 ? 2 : 3;",
}


def _locale(tag: str) -> Locale | None:
    return locale_of(str(language)) if (language := language_of(tag)) else None


@functools.cache
def categories_of(tag: str, is_ordinal: bool = False) -> tuple[str, ...]:
    """Returns the categories that CLDR gives a language, in their usual order, or none if it is unknown."""
    if not (locale := _locale(tag)):
        return ()
    tags = (locale.ordinal_form if is_ordinal else locale.plural_form).tags
    return tuple(form for form in PLURAL_FORMS if form in tags or form == "other")


@functools.cache
def numbers_of(form: str, tag: str) -> tuple[int, ...]:
    """Returns the whole numbers up to 200 that are in this category."""
    locale = _locale(tag)
    return tuple(number for number in range(201) if locale and locale.plural_form(number) == form)


def gettext_rule(tag: str) -> str:
    """Returns the language's `Plural-Forms`."""
    if not (locale := _locale(tag)):
        return _AS_ENGLISH
    return get_plural(locale).plural_forms if locale.language in PLURALS else to_gettext(locale.plural_form)


def qt_rule(tag: str) -> str:
    return _IN_QT.get(locale.language if (locale := _locale(tag)) else "") or gettext_rule(tag)


def count_of(rule: str) -> int | None:
    """Returns how many forms a rule says that there are."""
    return int(stated[1]) if (stated := re.search(r"nplurals\s*=\s*([1-9]\d?)", rule)) else None


class PluralForms:
    """Which numbers take each form. A missing or faulty rule, which msgfmt allows, counts as that of English."""

    def __init__(self, rule: str, *languages: str) -> None:
        """languages: the first that is known names the forms."""
        self._numbers, self._categories = _numbers_by_form(rule), dict[int, list[str]]()
        self._locale = next(filter(None, map(_locale, languages)), None)

    def categories(self, count: int) -> list[str]:
        """Returns the CLDR category of each of a message's forms. No two get the same, and those past six get none.

        A form gets the category of most of its numbers. If that is taken, or it has no number, it gets a spare one.
        """
        if count not in self._categories:
            self._categories[count] = self._assigned(count) if self._locale else [""] * count
        return self._categories[count]

    def _assigned(self, count: int) -> list[str]:
        assert self._locale is not None
        rule, usual, found = self._locale.plural_form, get_plural(self._locale), dict[int, str]()
        numbers = self._numbers or (_numbers_by_form(usual.plural_forms) if usual.num_plurals == count else _OF_ENGLISH)
        votes = Counter((form, rule(number)) for form in numbers for number in numbers[form])
        for (form, category), _ in votes.most_common():
            if form not in found and category not in found.values():
                found[form] = category
        spares = dict.fromkeys(["other", *(name for name in PLURAL_FORMS if name in rule.tags), *_SPARES])
        unused = (name for name in spares if name not in found.values())
        return [found.get(form) or next(unused, "") for form in range(count)]

    def numbers(self, form: int) -> list[int]:
        """Returns some numbers that take this form."""
        return self._numbers.get(form, []) if self._numbers else [1] if form == 0 else [2, 5]

    def translates_plural(self, form: int) -> bool:
        """A language with one form has it for most numbers, and Russian has its first for 1, 21 and 31."""
        return 1 not in self.numbers(form) or {5, 100} <= {*self.numbers(form)}


def _numbers_by_form(rule: str) -> dict[int, list[int]]:
    numbers = defaultdict[int, list[int]](list)
    with suppress(ValueError, ZeroDivisionError):
        form_of = gettext.c2py(rule.partition("plural=")[2].partition(";")[0].strip())
        for number in _NUMBERS_TRIED:
            numbers[form_of(number)].append(number)
        return numbers
    return {}
