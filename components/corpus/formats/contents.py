"""What a whole column holds: numbers, keys, a few labels, or text in some language."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cached_property

import numpy as np

from components.corpus.cleaning.language import LanguageGuess, identify_whole
from serving.settings import Languages

ROWS_JUDGED = 200
FEWEST_ROWS_TO_REFUSE = 3
_MOST = 0.8  # The share of a column's cells that decides its kind.
_FEWEST_TO_CORRELATE = 8
_LETTERS = re.compile(r"[^\W\d_]+")
# As `menu.open`, `btn_ok`, `lockGate`, `k12`, `save-as` and `src/main.c:7` are.
_KEY = re.compile(r"(?=.*?(?:[A-Za-z0-9][._:/#]+[A-Za-z0-9]|[a-z][A-Z]|[A-Za-z]-?\d|\d[A-Za-z])|[a-z]+-[a-z-]+$)[!-~]+")


class Kind(StrEnum):
    EMPTY = "nothing"
    NUMBERS = "numbers"
    KEYS = "keys"
    LABELS = "the same few words"
    TEXT = "text"


def is_key(text: str) -> bool:
    return len(text) < 200 and _KEY.fullmatch(text) is not None


def is_number(text: str) -> bool:
    return any(map(str.isdigit, text)) and not any(map(str.isalpha, text))


class Column:
    """A sample of the cells of one column, or of the texts of one side of a file."""

    def __init__(self, cells: Iterable[str], languages: Languages | None) -> None:
        self.cells, self._languages = [cell.strip() for cell in cells], languages
        self.filled = list(filter(None, self.cells))

    @cached_property
    def kind(self) -> Kind:
        count, numbers = len(self.filled), sum(map(is_number, self.filled))
        if not count:
            return Kind.EMPTY
        if numbers >= _MOST * count:
            return Kind.NUMBERS
        keys = sum(is_key(cell) or is_number(cell) for cell in self.filled)
        # Among many keys, a few are plain words such as `cancel`.
        if keys >= _MOST * count or (2 * keys >= count > 4 and not any(" " in cell for cell in self.filled)):
            return Kind.KEYS
        return Kind.LABELS if count > 1 and len({*self.filled}) <= max(count // 10, 1) else Kind.TEXT

    @property
    def holds_no_words(self) -> bool:
        return self.kind in (Kind.NUMBERS, Kind.KEYS)

    @cached_property
    def _form(self) -> set[str]:
        """The words that nearly all its cells have, if they make up most of it, as in a column of credits."""
        words = [set(_LETTERS.findall(cell)) for cell in self.filled]
        counts = Counter(word for cell in words for word in cell)
        usual = {word for word, count in counts.items() if count >= _MOST * len(words) and len(words) > 1}
        return usual if 2 * sum(counts[word] for word in usual) > counts.total() else set()

    def has_cells_like(self, cell: str) -> bool:
        """Whether it holds keys, numbers or credits, and this cell is one too. A heading would not be."""
        if self.holds_no_words:
            return is_key(cell) or is_number(cell)
        return len(self._form) > 1 and self._form <= set(_LETTERS.findall(cell))

    @cached_property
    def as_sides(self) -> tuple[LanguageGuess, LanguageGuess]:
        """Whether it is in the source's language, and whether it is in the target's."""
        if not self._languages or self.kind != Kind.TEXT:
            return LanguageGuess.UNCLEAR, LanguageGuess.UNCLEAR
        source, target = self._languages.source, self._languages.target
        return identify_whole(self.filled, source, target), identify_whole(self.filled, target, source)

    def rivals(self, target: "Column") -> bool:
        """Whether it plainly holds other translations of the same sources, as a draft or a revision does."""
        is_alike = len(self.filled) >= _FEWEST_TO_CORRELATE and self.may_translate(target)
        return is_alike and self.as_sides[1] == target.as_sides[1] == LanguageGuess.RIGHT

    def may_translate(self, other: "Column") -> bool:
        """Whether its cells' lengths go with the other's, as those of notes and credits do not."""
        if self._form and self._form.isdisjoint(other._form):
            return False
        lengths = np.array([(len(ours), len(theirs)) for ours, theirs in zip(self.cells, other.cells, strict=True)])
        lengths = lengths[lengths.all(axis=1)]
        if len(lengths) < _FEWEST_TO_CORRELATE:
            return 2 * len(lengths) >= len(other.filled)
        return not lengths.std(axis=0).all() or np.corrcoef(lengths.T)[0, 1] > 0.4


def columns_of(rows: Sequence[Sequence[str]], width: int, languages: Languages | None) -> list[Column]:
    return [Column((row[index] if index < len(row) else "" for row in rows), languages) for index in range(width)]
