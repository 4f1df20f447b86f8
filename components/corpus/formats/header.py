"""Tells a table's header from a title above it, and from a row of data that merely reads like one."""

import itertools
import re
from collections.abc import Iterator, Sequence

from components.corpus.cleaning.language import LanguageGuess
from components.corpus.formats.columns import Choice, named_columns
from components.corpus.formats.contents import Column, columns_of
from components.corpus.formats.reading import Reading
from model.errors import InputError

type Cells = tuple[int, Sequence[str]]  # With their line.

HEADER_WITHIN = 10  # Rows that are not blank.
_MOST_ROWS_SEARCHED = 1_000
_SHORT_TEXT = 5  # Characters.
_ONLY_IN_HEADERS = re.compile(r"[a-z]{2,3}(?:[-_][A-Za-z]{2,4})?|[A-Z]{2}(?:[-_][A-Z]{2})?|(?i:source|target)")
_ON_A_COVER = re.compile(
    r"(?i)(?:(?:source|target|project|job|file|export|due|order) )?(?:client|customer|project|job|order|date|due|"
    r"deadline|author|translator|reviewer|vendor|languages?|exported|created|kunde|projekt|datum|auftrag)(?: \w+)?"
)
_NEVER_TEXT = {"src", "tgt", "trg", "msgid", "msgstr", "hyp"}
_ALSO_IN_OTHER_LANGUAGES = {"Text", "Segment", "Label", "Message", "Phrase", "Destination"}
_HEADING_WORDS = (  # In English, and in German.
    "source target original translation translated reference input output value key text string sentence sent segment "
    "phrase term word content message msg label caption title col column field lang language l a b x y first second "
    "left right from to before after foreign native local localized default dest destination orig trans val txt str",
    "quelle ziel vorlage fassung wert schlüssel satz begriff spalte sprache eingabe ausgabe übersetzung",
)


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def opening(rows: Iterator[Cells], most: int = HEADER_WITHIN) -> list[Cells]:
    """Takes from `rows` the first ones, until `most` of them are not blank, and returns them."""
    taken, filled = [], 0
    for row in itertools.islice(rows, _MOST_ROWS_SEARCHED):
        taken.append(row)
        if (filled := filled + (not is_blank(row[1]))) == most:
            break
    return taken


def find_header(reading: Reading, name: str, first: list[Cells]) -> tuple[int, Choice] | None:
    """Returns the index of the header in `first` and the columns that it names, or None if there is no header.

    Of several rows that name both sides it takes the fullest, since a cover block may name the languages too.
    """
    indices = [index for index, (_, cells) in enumerate(first) if not is_blank(cells)]
    filled, found = [first[index] for index in indices], None
    for place, (line, cells) in enumerate(filled[:HEADER_WITHIN]):
        if found and _count(cells) <= _count(first[found[0]][1]):
            continue
        if (found or not reading.names_columns) and _is_among_data(reading, filled, place):
            continue
        if choice := header_choice(reading, cells, [below for _, below in filled[place + 1 :]], f"{name}:{line}"):
            found = indices[place], choice
    return found


def header_choice(reading: Reading, cells: Sequence[str], rows: Sequence[Sequence[str]], where: str) -> Choice | None:
    """Returns the columns that these headings name, if they do. `No` above row numbers is not taken for Norwegian."""
    try:
        if not (choice := named_columns(reading, cells, where)) or reading.columns:
            return choice
    except InputError:
        choice = None  # Several headings fit, and their columns may tell.
    columns = columns_of(rows, len(cells), reading.languages)
    without_words = [index for index, column in enumerate(columns) if column.holds_no_words]
    return named_columns(reading, cells, where, without_words) or choice or named_columns(reading, cells, where)


def _count(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_among_data(reading: Reading, filled: list[Cells], place: int) -> bool:
    """Whether the rows above this one are as full as it is, with nothing to show that they are a title."""

    def has_gap_after(place: int) -> bool:
        (line, cells), (following, _) = filled[place], filled[min(place + 1, len(filled) - 1)]
        return following - line > 1 + sum(cell.count("\n") for cell in cells)

    width, above = _count(filled[place][1]), [cells for _, cells in filled[:place]]
    full = [cells for cells in above if _count(cells) >= width]
    if 2 * len(full) <= place:
        return False
    if has_gap_after(place - 1) > has_gap_after(place):
        source, target, *_ = columns_of(full, max(width, 2), reading.languages)
        return source.as_sides[0] == target.as_sides[1] == LanguageGuess.RIGHT
    is_cover = 2 * sum(map(_describes_the_file, full)) > len(full)
    return not (is_cover and is_plainly_a_header(filled[place][1]))


def _describes_the_file(cells: Sequence[str]) -> bool:
    """Whether a row is like `Client:`, `Example Ltd`. A pair of labels has a colon on both sides."""
    label, value, *_ = [*filter(None, map(str.strip, cells)), "", ""]
    return label.endswith(":") != value.endswith(":") or bool(_ON_A_COVER.fullmatch(label))


def is_plainly_a_header(cells: Sequence[str]) -> bool:
    """Whether these are only tags and roles. No language menu has such a row, as it has `English` and `Deutsch`."""
    return all(_ONLY_IN_HEADERS.fullmatch(cell) for cell in filter(None, map(str.strip, cells)))


def are_headings(source: str, target: str, below: Column) -> bool:
    """Whether a first row's two sides are headings that name no language or role, such as `src` and `value`.

    They are if both have only words that columns are called by, and those of one language. A pair has two.
    Single letters are headings only above longer texts.
    """
    if len(source.strip()) == 1 and sum(map(len, below.filled)) <= _SHORT_TEXT * len(below.filled):
        return False
    sides = [re.findall(r"[A-Z]?[a-z]+|[^\W\d_]+|\d+", cell) for cell in (source, target)]
    words = [{word.casefold() for word in side} for side in sides]
    if not all(words) or words[0] == words[1] or any(re.search(r"[^\w -]", cell.strip()) for cell in (source, target)):
        return False
    if (source.strip(), target.strip()) == ("0", "1") or any(side <= _NEVER_TEXT for side in words):
        return True
    if target.strip() in _ALSO_IN_OTHER_LANGUAGES and words[0].isdisjoint({"source", "original"}):
        return False
    named = [{word for word in side if not word.isdecimal()} for side in words]
    return all(named) and any(named[0] | named[1] <= {*known.split(), *_NEVER_TEXT} for known in _HEADING_WORDS)
