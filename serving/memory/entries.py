"""Approved translations, and their templates for other spans. Imports no TensorFlow."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from model.tokens import RESERVED_PIECES
from serving.segments import Sense
from serving.settings import MemoryUse
from serving.text import patterns
from serving.text.marks import FREE
from serving.text.number_formats import in_any_format
from serving.text.python_masking import Cut
from serving.text.rules import PLAIN_MARKS

LITERAL, BY_KIND, ANY_SPAN = "=", "#", "~"  # Each begins the keys of one kind.


class Template(NamedTuple):
    """A translation that also fits sources with other spans."""

    key: str
    target: str  # With the reserved piece of each span's number in the source.


@dataclass(frozen=True)
class TranslationMemory:
    """The entries that a version answers from. A source may have several."""

    sources: Sequence[str]
    targets: Sequence[str]
    templates: dict[int, Template]  # By entry.
    is_fuzzy: bool = False  # Whether similar sentences get help from the entries.
    answering: Sequence[int] | None = None  # The entries that give exact matches, if not all of them do.
    senses: dict[int, Sense] = field(default_factory=dict)  # By entry, for those that have one.
    votes: Sequence[int] = ()  # By entry: its weight against other translations of its source.

    def sense_of(self, entry: int) -> Sense:
        return self.senses.get(entry, Sense())

    def __len__(self) -> int:
        return len(self.sources)


def use_of(memory: TranslationMemory | None) -> MemoryUse:
    return "none" if memory is None else "fuzzy" if memory.is_fuzzy else "exact"


class MaskedSource:
    """A source text, cut at its protected spans."""

    def __init__(self, parts: Cut) -> None:
        self._between, self._spans = parts[::2], parts[1::2]

    @property
    def with_one_mark(self) -> str:
        return FREE.join(self._between)

    @property
    def keys(self) -> tuple[str, str]:
        """Its second and third shape, as `serving.memory.keys` lists them."""
        return BY_KIND + _joined(self._between, list(map(_mark_of, self._spans))), ANY_SPAN + self.with_one_mark

    def template(self, parts: Cut) -> Template | None:
        """Returns the template of a translation, if it has just the source's spans and the source has a word."""
        spans, own = (list(map(in_any_format, side)) for side in (parts[1::2], self._spans))
        has_word = any(map(str.isalpha, self.with_one_mark))
        if not has_word or not 0 < len(spans) <= len(RESERVED_PIECES) or Counter(spans) != Counter(own):
            return None
        unplaced = list(enumerate(own))
        order = []
        for span in spans:
            unplaced.remove(first := next(numbered for numbered in unplaced if numbered[1] == span))
            order.append(first[0])
        by_kind, any_span = self.keys
        key = any_span if order == sorted(order) else by_kind
        return Template(key, _joined(parts[::2], [RESERVED_PIECES[number] for number in order]))


def _joined(between: list[str], marks: list[str]) -> str:
    return "".join(text + mark for text, mark in zip(between, [*marks, ""], strict=True))


@functools.lru_cache(4_096)
def _mark_of(span: str) -> str:
    return next((mark for mark, pattern in PLAIN_MARKS[::-1] if patterns.compiled(pattern).fullmatch(span)), FREE)
