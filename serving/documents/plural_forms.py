"""The `Plural-Forms` rule of a gettext catalogue."""

import gettext
from collections import defaultdict

_NUMBERS_TRIED = (*range(201), 1_000, 1_000_000)


class PluralForms:
    """Which numbers take each form. A missing or faulty rule, which msgfmt allows, counts as that of English."""

    def __init__(self, rule: str) -> None:
        self._numbers = defaultdict[int, list[int]](list)
        try:
            form_of = gettext.c2py(rule.partition("plural=")[2].partition(";")[0].strip())
            for number in _NUMBERS_TRIED:
                self._numbers[form_of(number)].append(number)
        except (ValueError, ZeroDivisionError):
            self._numbers.clear()

    def numbers(self, form: int) -> list[int]:
        """Returns some numbers that take this form."""
        return self._numbers.get(form, []) if self._numbers else [1] if form == 0 else [2, 5]

    def translates_plural(self, form: int) -> bool:
        """A language with one form has it for most numbers, and Russian has its first for 1, 21 and 31."""
        return 1 not in self.numbers(form) or {5, 100} <= {*self.numbers(form)}
