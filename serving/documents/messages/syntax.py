"""What a message consists of in any syntax: text, arguments, and choices between branches."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from serving.documents.codes import Code, Items


class MessageSyntaxError(ValueError):
    """A program would refuse this message."""


class Branch(NamedTuple):
    opening: str
    items: Items
    closing: str = ""
    form: str = ""  # The CLDR category that it is for, if it is for one.


class Choice(NamedTuple):
    """The value of a code that stands for one of several messages, as a plural does."""

    head: str
    branches: list[Branch]
    tail: str = ""
    number: str = ""  # The argument that chooses a plural form, if the branches are named by CLDR's categories.
    is_ordinal: bool = False


class Syntax:
    """Prose, which has no arguments and in which any character is text. The other syntaxes refine it."""

    is_declared = False  # Whether the file says that a program parses the text so. Then even approved text must fit.
    reserved: re.Pattern[str] | None = None  # What a translation may have only as often as its source.

    def parse(self, text: str) -> Items:
        """Returns the text as the user sees it, with a code for each argument. Raises `MessageSyntaxError`."""
        return [text]

    def escaped(self, text: str, is_in_a_branch: bool) -> str:
        return text

    def spaced(self, items: Items) -> Items:
        """Returns the items with a space wherever text would run into an argument."""
        return items

    def as_stored(self, text: str) -> str:
        """Returns the text as the corpus reader gives it to the memory."""
        return text

    def from_stored(self, text: str) -> str:
        return text

    def written(self, items: Items, is_in_a_branch: bool = False) -> str:
        def of_item(item: str | Code) -> str:
            if isinstance(item, str):
                return self.escaped(item, is_in_a_branch)
            if not isinstance(choice := item.value, Choice):
                return choice
            branches = (one.opening + self.written(one.items, True) + one.closing for one in choice.branches)
            return choice.head + "".join(branches) + choice.tail

        return "".join(map(of_item, self.spaced(items)))


PROSE = Syntax()


def choices_in(items: Items) -> list[Choice]:
    return [item.value for item in items if isinstance(item, Code) and isinstance(item.value, Choice)]


def flat(items: Items) -> str:
    """Returns the text with its arguments, and with a word's placeholder for each choice."""
    return "".join(item if isinstance(item, str) else "{_}" if choices_in([item]) else item.value for item in items)


def skeleton(items: Items) -> Iterator[str]:
    """Yields all of a message that is not text, in order."""
    for value in (item.value for item in items if isinstance(item, Code)):
        if isinstance(value, Choice):
            yield value.head
            for branch in value.branches:
                yield from (branch.opening.strip(), *skeleton(branch.items))
        else:
            yield value
