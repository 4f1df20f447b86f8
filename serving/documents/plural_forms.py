"""The `Plural-Forms` rule of a gettext catalogue."""

import gettext
from collections import Counter, defaultdict
from contextlib import suppress

from babel.messages.plurals import get_plural

from serving.language_tags import language_of
from serving.segments import PLURAL_FORMS
from serving.text.number_formats import locale_of

_NUMBERS_TRIED = (*range(201), 1_000, 1_000_000)
_OF_ENGLISH = {0: [1], 1: [2, 5, 6]}
_SPARES = ("one", "few", "many", "two", "zero")


class PluralForms:
    """Which numbers take each form. A missing or faulty rule, which msgfmt allows, counts as that of English."""

    def __init__(self, rule: str, *languages: str) -> None:
        """languages: the first that is known names the forms."""
        self._numbers, self._categories = _numbers_by_form(rule), dict[int, list[str]]()
        locales = (locale_of(str(language)) for language in map(language_of, languages) if language)
        self._locale = next(filter(None, locales), None)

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
