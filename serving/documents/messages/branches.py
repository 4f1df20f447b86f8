"""Takes a message apart into the stretches that are translated on their own, and puts it together again."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from serving.documents.codes import Code, Items, Shown
from serving.documents.messages.checks import arguments, keeps_tokens
from serving.documents.messages.syntax import Branch, Choice, Syntax, choices_in, flat, skeleton
from serving.documents.messages.tokens import with_tokens
from serving.documents.plural_forms import categories_of, numbers_of
from serving.segments import PLURAL_FORMS

_COUNT = re.compile(
    r"(?i)^#$|^%L?n$|^%arg$|(?:\b|_|smart_?)(?:count(?:er)?|n|num(?:ber)?|total|limit(?:_value)?|max|min|quantity|qty)\b"
)
_INTEGER = re.compile(r"%.*[diu]|\{\d+(?:,\s*number.*)?\}|%L?1")
_ARGUMENT = re.compile(r"[%$]|\{(?!%?c\d)")
_LARGEST_EXAMPLE = 99  # A longer number is hidden from the model too.


class Stretch:
    """A message or a branch, with a code for each choice in it.

    found: its usable translations, best first, each with whether it was the model's first choice.
    keeps: whether a translation has its source's tokens.
    """

    def __init__(
        self, items: Items, form: str, number: str, example: int | None, keeps: Callable[[str, str], bool]
    ) -> None:
        self.shown, self.form, self.found = Shown(items), form, list[tuple[Items, bool]]()
        self.confidence, self._keeps = 1.0, keeps
        self._count = _count_among(self.shown, number)
        is_free = not any(str(example) in re.findall(r"\d+", item) for item in items if isinstance(item, str))
        self._example = str(example) if example is not None and self._count and is_free else ""
        self.needs_words = any(isinstance(item, str) and any(map(str.isalpha, item)) for item in items)
        if not self.needs_words:
            self.found.append((items, True))

    @property
    def with_example(self) -> str | None:
        """The text with a number in the place of its count, since only that tells a model which form to write."""
        return self.shown.text.replace(self._count, self._example) if self._example else None

    def take(self, translation: str, is_first_choice: bool, has_example: bool = False) -> None:
        if has_example:
            translation = re.sub(rf"(?<![\dA-Za-z\"]){self._example}(?!\d)(?![.,]\d)", self._count, translation)
        has_failed = not is_first_choice and "\ufffd" in translation  # `n_best` has no origin to say so.
        items = None if has_failed else self.shown.parsed(translation)
        if items and self._keeps(flat(self.shown.items), flat(items)):
            self.found.append((items, is_first_choice))


def _count_among(shown: Shown, number: str) -> str:
    """Returns the name of the code that holds the count, or "" if that cannot be told."""
    codes = {name: code.value for name, code in shown.codes.items() if isinstance(getattr(code, "value", 0), str)}  # type: ignore[union-attr]
    is_named = re.compile(rf"#|\{{\s*(?:NUMBER\()?{re.escape(number)}\s*(?:[,)].*)?\}}").fullmatch
    for is_count in [is_named] if number else [_COUNT.search, _INTEGER.fullmatch, _ARGUMENT.match]:
        if names := [name for name, value in codes.items() if is_count(value) and value[0] != "<"]:
            return names[0] * (len(names) == 1)
    return ""


def lacks_its_number(form: str, own: Items, plural: Items, target: str) -> bool:
    """Whether a form must be translated from the plural. Russian has `one` for 21 too, where `One file` is wrong."""
    ours, theirs = (arguments(side) | ({"#"} & {*skeleton(side)}) for side in (own, plural))
    return len(numbers_of(form, target)) > 1 and not theirs <= ours


def example_for(form: str, target: str, is_plural: bool) -> int | None:
    """Returns a number that takes this form. is_plural: the source's words are plural, so it had better not be 1."""
    numbers = [number for number in numbers_of(form, target) if number <= _LARGEST_EXAMPLE] if form != "other" else []
    return min(numbers, key=lambda number: (number < 2 if is_plural else number != 1, number), default=None)


class Branches:
    """One message with the plural forms of the target. source, target: their language tags, or "" if unknown."""

    def __init__(self, syntax: Syntax, source: str, target: str, adds_forms: bool) -> None:
        self._syntax, self._source, self._target, self._adds_forms = syntax, source, target, adds_forms
        self._keeps = partial(keeps_tokens, syntax, source)
        self._stretches = dict[int, Stretch]()  # By the identity of their items.

    def prepared(self, items: Items, form: str = "", is_plural: bool = False, number: str = "") -> Items:
        """Returns the items with all their branches and codes, and notes each stretch."""

        def with_branches(item: str | Code) -> str | Code:
            is_choice = isinstance(item, Code) and isinstance(item.value, Choice)
            return Code("word", self._prepared_choice(item.value)) if is_choice else item  # type: ignore[union-attr]

        items = with_tokens(list(map(with_branches, items)), self._syntax, self._source)
        self._stretches[id(items)] = Stretch(
            items, form, number, example_for(form, self._target, is_plural), self._keeps
        )
        return items

    def _prepared_choice(self, choice: Choice) -> Choice:
        branches = []
        for branch, is_plural in self._completed(choice):
            form = "" if choice.is_ordinal else branch.form
            branches.append(branch._replace(items=self.prepared(branch.items, form, is_plural, choice.number)))
        return choice._replace(branches=branches)

    def _completed(self, choice: Choice) -> Iterator[tuple[Branch, bool]]:
        """Yields each branch, and whether it has the words of `other`."""
        named = {branch.form: branch for branch in choice.branches if branch.form and branch.form in branch.opening}
        other = named.get("other") if choice.number and self._adds_forms else None
        for branch in choice.branches:
            for form in categories_of(self._target, choice.is_ordinal) if branch is other else ():
                if form not in named:  # In Fluent, an asterisk marks the one default.
                    yield (
                        branch._replace(opening=branch.opening.replace("other", form).replace("*", " "), form=form),
                        True,
                    )
            is_named = other and not choice.is_ordinal and named.get(branch.form) is branch
            if other and is_named and lacks_its_number(branch.form, branch.items, other.items, self._target):
                yield branch._replace(items=other.items), True
            else:
                yield branch, branch.form in PLURAL_FORMS[2:]

    @property
    def stretches(self) -> list[Stretch]:
        return list(self._stretches.values())

    def assembled(self, items: Items, chosen: Callable[[Stretch], Items]) -> Items:
        """Returns prepared items with what `chosen` gives for each stretch."""

        def of_item(item: str | Code) -> str | Code:
            if isinstance(item, str) or not isinstance(choice := item.value, Choice):
                return item
            branches = [branch._replace(items=self.assembled(branch.items, chosen)) for branch in choice.branches]
            return Code("word", choice._replace(branches=branches))

        return list(map(of_item, chosen(self._stretches[id(items)])))

    def lacks_forms(self, items: Items) -> bool:
        """Whether a plural in these items has no branch for one of the forms that whole numbers take."""
        return any(
            (choice.number and not choice.is_ordinal and self._adds_forms and self._is_short(choice))
            or any(self.lacks_forms(branch.items) for branch in choice.branches)
            for choice in choices_in(items)
        )

    def _is_short(self, choice: Choice) -> bool:
        forms = {branch.form for branch in choice.branches}
        return any(numbers_of(form, self._target) and form not in forms for form in categories_of(self._target))
