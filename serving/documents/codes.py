"""A text as words and codes, and the names under which a model is shown those codes."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

type Role = Literal["word", "positional", "mark", "break", "opens", "closes"]

_SHOWN = {
    "word": "{{c{}}}",
    "positional": "{{%c{}%}}",
    "mark": "<x{}/>",
    "break": '<br id="{}"/>',
    "opens": "<g{}>",
    "closes": "</g{}>",
}
_ANY_SHOWN = re.compile(r'(\{c\d+\}|\{%c\d+%\}|<x\d+/>|<br id="\d+"/>|</?g\d+>)')


@dataclass(frozen=True, eq=False)
class Code:
    """A part of a text that is not translated. Only a `word` may move past other codes. value: the format's own."""

    role: Role
    value: Any


type Items = list[str | Code]


def has_text(items: Items) -> bool:
    return any(isinstance(item, str) and item.strip() for item in items)


def cut_at(pattern: re.Pattern[str], text: str, role: Callable[[str], Role]) -> Items:
    """Returns the text with a code for each match of the pattern, which has one group around all of it."""
    return [Code(role(part), part) if index % 2 else part for index, part in enumerate(pattern.split(text)) if part]


def written(items: Items, escaped: Callable[[str], str] = str) -> str:
    """Returns the text of items whose codes hold their own text."""
    return "".join(escaped(item) if isinstance(item, str) else item.value for item in items)


def joined(items: Items) -> Items:
    """Returns the items with neighbouring texts joined, and without empty ones."""
    runs = itertools.groupby(filter(None, items), lambda item: isinstance(item, str))
    return [item for is_text, run in runs for item in (["".join(map(str, run))] if is_text else run)]


def depth_of(items: Items) -> int:
    """Returns how deep the elements are nested."""
    steps = ({"opens": 1, "closes": -1}.get(item.role, 0) for item in items if isinstance(item, Code))
    return max(itertools.accumulate(steps), default=0)


class Shown:
    """A text as the model gets it. The marks at its two ends are held back, since they tell a model nothing."""

    def __init__(self, items: Items) -> None:
        self.items = inner = joined(items)
        self._before = list(itertools.takewhile(_is_mark, inner))
        self._after = list(itertools.takewhile(_is_mark, reversed(inner[len(self._before) :])))[::-1]
        self.codes, parts, opened = dict[str, str | Code](), list[str](), list[int]()
        for item in inner[len(self._before) : len(inner) - len(self._after)]:
            if isinstance(item, Code):
                number = opened.pop() if item.role == "closes" and opened else len(self.codes) + 1
                opened += [number] * (item.role == "opens")
                parts.append(self._named(item, item.role, number))
            else:  # Text that merely looks like a code gets one of its own.
                for index, part in enumerate(_ANY_SHOWN.split(item)):
                    parts.append(self._named(part, "word", len(self.codes) + 1) if index % 2 else part)
        self.text = "".join(parts)

    def _named(self, item: str | Code, role: str, number: int) -> str:
        self.codes[name := _SHOWN[role].format(number)] = item
        return name

    def parsed(self, translation: str) -> Items | None:
        """Returns None unless the translation has each code once, and all but the words in their order.

        An element that had text must still have some, and the words' codes that it had.
        """
        if translation == self.text:
            return self.items
        parts = _ANY_SHOWN.split(translation)
        ours, theirs = ([name for name in names if name[:2] != "{c"] for names in (self.codes, parts[1::2]))
        if sorted(parts[1::2]) != sorted(self.codes) or ours != theirs:
            return None
        inner = (self.codes[part] if index % 2 else part for index, part in enumerate(parts))
        items = joined([*self._before, *inner, *self._after])
        return items if items and _contents(self.items) <= _contents(items) else None


def _is_mark(item: str | Code) -> bool:
    return isinstance(item, Code) and item.role == "mark"


def _contents(items: Items) -> set[tuple[Code | None, Code | None]]:
    found, opened = set[tuple[Code | None, Code | None]](), list[Code]()
    for item in items:
        if isinstance(item, str):
            for element in reversed(opened if any(map(str.isalnum, item)) else ()):
                if (element, None) in found:
                    break  # So do all those around it.
                found.add((element, None))
        elif item.role == "word":
            found.add((opened[-1] if opened else None, item))
        elif item.role == "opens":
            opened.append(item)
        elif item.role == "closes":
            del opened[-1:]
    return found
