"""Translates text that has a format's own codes in it. The model sees them as tags and placeholders."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from serving.documents.document import COPIED, DRAFTED, FROM_MEMORY, SKIPPED, TRANSLATED, Answer, Document
from serving.segments import Sense

_SHOWN = {"word": "{{c{}}}", "mark": "<x{}/>", "break": '<br id="{}"/>', "opens": "<g{}>", "closes": "</g{}>"}
_ANY_SHOWN = re.compile(r'(\{c\d+\}|<x\d+/>|<br id="\d+"/>|</?g\d+>)')


@dataclass(frozen=True, eq=False)
class Code:
    """A part of a text that is not translated. Only a `word` may move past other codes. value: the format's own."""

    role: Literal["word", "mark", "break", "opens", "closes"]
    value: Any


type Items = list[str | Code]


class Translation(NamedTuple):
    """Text and codes. Those of a text that was skipped are its own."""

    items: Items
    outcome: str
    is_changed: bool
    confidence: float = 1.0


def translate_items(
    document: Document,
    texts: Sequence[Items],
    is_sound: Callable[[Items, Items], bool] = lambda *_: True,
    senses: Sequence[Sense] = (),
) -> list[Translation]:
    """Returns each text's translation, with all of its codes.

    If a model empties an element, or `is_sound(text, translation)` is false, each stretch between the codes is
    translated on its own. If that fails too, the text is skipped.
    """
    shown = [_Shown(_joined(items)) for items in texts]
    results: list[Translation | None] = []
    for text, answer in zip(shown, document.ask([text.text for text in shown], senses), strict=True):
        items = text.items if answer.text == text.text else text.parsed(answer.text)
        is_good = items is text.items or (items and _keeps_elements(text.items, items) and is_sound(text.items, items))
        is_changed = items is not text.items
        results.append(Translation(items, answer.outcome, is_changed, answer.confidence) if items and is_good else None)

    failed = [text.items for text, result in zip(shown, results, strict=True) if not result]
    answers = iter(document.ask([item for items in failed for item in items if isinstance(item, str)]))
    again = (
        _piecewise(items, [next(answers) for item in items if isinstance(item, str)], is_sound) for items in failed
    )
    translations = [result or next(again) for result in results]
    document.counts.update(translation.outcome for translation in translations)
    return translations


def has_text(items: Items) -> bool:
    return any(isinstance(item, str) and item.strip() for item in items)


def cut_at(pattern: re.Pattern[str], text: str, role: Callable[[str], Any]) -> Items:
    """Returns the text with a code for each match of the pattern, which has one group around all of it."""
    return [Code(role(part), part) if index % 2 else part for index, part in enumerate(pattern.split(text)) if part]


def written(items: Items, escaped: Callable[[str], str] = str) -> str:
    """Returns the text of items whose codes hold their own text."""
    return "".join(escaped(item) if isinstance(item, str) else item.value for item in items)


class _Shown:
    """A text as the model gets it. The marks at its two ends are held back, since they tell a model nothing."""

    def __init__(self, items: Items) -> None:
        self.items, inner = items, list(items)
        self._before = list(itertools.takewhile(_is_mark, inner))
        self._after = list(itertools.takewhile(_is_mark, reversed(inner[len(self._before) :])))[::-1]
        self._codes, parts, opened = dict[str, str | Code](), list[str](), list[int]()
        for item in inner[len(self._before) : len(inner) - len(self._after)]:
            if isinstance(item, Code):
                number = opened.pop() if item.role == "closes" and opened else len(self._codes) + 1
                opened += [number] * (item.role == "opens")
                parts.append(self._named(item, item.role, number))
            else:  # Text that merely looks like a code gets one of its own.
                for index, part in enumerate(_ANY_SHOWN.split(item)):
                    parts.append(self._named(part, "word", len(self._codes) + 1) if index % 2 else part)
        self.text = "".join(parts)

    def _named(self, item: str | Code, role: str, number: int) -> str:
        self._codes[name := _SHOWN[role].format(number)] = item
        return name

    def parsed(self, translation: str) -> Items | None:
        """Returns None unless the translation has each code once, and all but the words in their order."""
        parts = _ANY_SHOWN.split(translation)
        ours, theirs = ([name for name in names if name[0] == "<"] for names in (self._codes, parts[1::2]))
        if sorted(parts[1::2]) != sorted(self._codes) or ours != theirs:
            return None
        items = (self._codes[part] if index % 2 else part for index, part in enumerate(parts))
        return _joined([*self._before, *items, *self._after])


def _is_mark(item: str | Code) -> bool:
    return isinstance(item, Code) and item.role == "mark"


def _joined(items: Items) -> Items:
    """Returns the items with neighbouring texts joined, and without empty ones."""
    runs = itertools.groupby(filter(None, items), lambda item: isinstance(item, str))
    return [item for is_text, run in runs for item in (["".join(map(str, run))] if is_text else run)]


def _keeps_elements(text: Items, translation: Items) -> bool:
    """Whether each element that had text still has some, and each word's code is still in its element."""

    def contents(items: Items) -> set[tuple[Code | None, Code | None]]:
        found, opened = set[tuple[Code | None, Code | None]](), list[Code]()
        for item in items:
            if isinstance(item, str):
                found.update((element, None) for element in opened if any(map(str.isalnum, item)))
            elif item.role == "word":
                found.add((opened[-1] if opened else None, item))
            elif item.role == "opens":
                opened.append(item)
            elif item.role == "closes":
                del opened[-1:]
        return found

    return contents(text) <= contents(translation)


def _piecewise(text: Items, answers: list[Answer], is_sound: Callable[[Items, Items], bool]) -> Translation:
    translated = iter(answers)
    items = [next(translated).text if isinstance(item, str) else item for item in text]
    if not is_sound(text, items):
        return Translation(text, SKIPPED, False)
    outcomes = {answer.outcome for answer in answers}
    outcome = (
        TRANSLATED if outcomes & {TRANSLATED, DRAFTED, FROM_MEMORY} else SKIPPED if SKIPPED in outcomes else COPIED
    )
    return Translation(items, outcome, items != text, min((answer.confidence for answer in answers), default=1.0))
