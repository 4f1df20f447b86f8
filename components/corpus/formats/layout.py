"""Chooses a table's source and target, and checks that choice against what its columns hold."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from components.corpus.cleaning.language import LanguageGuess, share_a_script
from components.corpus.formats.columns import Choice, positions, refuse_another_header, unclear
from components.corpus.formats.contents import FEWEST_ROWS_TO_REFUSE, Column, Kind, columns_of
from components.corpus.formats.header import Cells, are_headings, find_header, is_blank, is_plainly_a_header
from components.corpus.formats.reading import Reading
from components.corpus.languages import MissingLanguagesError
from model.errors import InputError
from serving.language_tags import language_of

BY_SETTING, BY_HEADINGS, BY_POSITION, BY_LANGUAGE = "`columns`", "their headings", "position", "their languages"
_MOST_COLUMNS_JUDGED = 256


@dataclass(frozen=True)
class Layout:
    """The columns of a table that are read, and what they were chosen by."""

    choice: Choice
    chosen_by: str
    columns: list[Column]
    headings: Sequence[str] = ()
    header: int | None = None  # The header's index among the rows.

    @property
    def sides(self) -> tuple[Column, Column]:
        return self.columns[self.choice.source], self.columns[self.choice.target]

    @property
    def guesses(self) -> list[LanguageGuess]:
        """Whether each of its two sides is in its language."""
        return [column.as_sides[side] for side, column in enumerate(self.sides)]

    @property
    def is_confirmed(self) -> bool:
        return self.guesses == [LanguageGuess.RIGHT] * 2

    def __str__(self) -> str:
        def named(index: int) -> str:
            heading = self.headings[index].strip()[:30] if index < len(self.headings) else ""
            return f"column {index + 1}{f' {heading!r}' if heading else ''}"

        read = (self.choice.source, self.choice.target, *(self.choice.tags or ()))
        others = [
            f"{named(index)} ({column.kind})"
            for index, column in enumerate(self.columns)
            if index not in read and column.filled
        ]
        chosen = f"{named(read[0])} is the source and {named(read[1])} the target, by {self.chosen_by}."
        return f"{chosen} Not read: {', '.join(others[:10])}{', …' * (len(others) > 10)}." if others else chosen


def layout_of(reading: Reading, name: str, first: list[Cells]) -> Layout:
    """Returns the layout of a table that begins with these rows. Raises `InputError` if they do not settle it."""
    filled = [index for index, (_, cells) in enumerate(first) if not is_blank(cells)]
    if header := find_header(reading, name, first):
        (line, headings), rows = first[header[0]], [first[index][1] for index in filled if index > header[0]]
        return replace(checked(reading, header[1], headings, rows, f"{name}:{line}"), header=header[0])

    top = next((index for index in filled if sum(bool(cell.strip()) for cell in first[index][1]) > 1), None)
    line, cells = first[top] if top is not None else first[filled[0]] if filled else (1, [])
    where, rows = f"{name}:{line}", [first[index][1] for index in filled]
    # The first row may be a header of unknown words.
    below = [first[index][1] for index in filled if index > (top or 0)] if len(rows) > 2 else rows
    columns = _columns(reading, below, max(len(cells), 2, *(n for n in reading.columns or () if isinstance(n, int))))
    is_data = any(map(Column.has_cells_like, columns[2:], map(str.strip, cells[2:])))
    try:
        if reading.names_columns or not is_data:
            refuse_another_header(reading, cells, where)
    except InputError as error:
        choice = None if reading.columns else by_language(columns)
        if not choice or not (layout := Layout(choice, BY_LANGUAGE, columns, cells, top)).is_confirmed:
            raise
        # The columns are in our languages, so a row that merely reads like two others is a pair.
        is_a_pair = isinstance(error, MissingLanguagesError) and not _names_languages(cells)
        return replace(layout, headings=(), header=None) if is_a_pair else layout
    layout = _checked(reading, Layout(positions(reading), BY_POSITION, columns), cells, where)
    is_header = (
        not reading.columns
        and len(below) > 1
        and any(
            column.holds_no_words and cell[:1].isupper() and not column.has_cells_like(cell)
            for column, cell in zip(columns, map(str.strip, cells), strict=False)
            if column not in layout.sides
        )
    )
    sides = [cells[index] if index < len(cells) else "" for index in (layout.choice.source, layout.choice.target)]
    is_header |= not is_data and are_headings(sides[0], sides[1], layout.sides[0])
    return replace(layout, headings=cells, header=top) if is_header else layout


def _names_languages(cells: Sequence[str]) -> bool:
    """Whether the cells are all tags, or all the English names of languages."""
    named = ((cell, language_of(cell)) for cell in filter(None, map(str.strip, cells)))
    return is_plainly_a_header(cells) or all(language and language.display_name() == cell for cell, language in named)


def checked(
    reading: Reading, choice: Choice, headings: Sequence[str], rows: Sequence[Sequence[str]], where: str
) -> Layout:
    """Returns the layout that a header names, or the one that its columns show to be right instead."""
    columns = _columns(reading, rows, max(len(headings), choice.source + 1, choice.target + 1))
    return _checked(reading, Layout(choice, BY_HEADINGS, columns, headings), headings, where)


def by_language(columns: list[Column]) -> Choice | None:
    """Returns the columns of text that are in the two languages, if there is no doubt about them."""
    texts = [index for index, column in enumerate(columns) if column.kind == Kind.TEXT]

    def seeming(side: int, guess: LanguageGuess) -> list[int]:
        return [index for index in texts if columns[index].as_sides[side] == guess]

    sides = [seeming(side, LanguageGuess.RIGHT) for side in (0, 1)]
    if len(texts) == 2 and any(sides):  # One may be too short to tell, or in a language that CLD2 lacks.
        sides = [sides[side] or sorted({*seeming(side, LanguageGuess.UNCLEAR)} - {*sides[1 - side]}) for side in (0, 1)]
    is_settled = len(sides[0]) == len(sides[1]) == 1 and sides[0] != sides[1]
    return Choice(sides[0][0], sides[1][0]) if is_settled else None


def tables_to_read(reading: Reading, openings: Mapping[str, list[Cells]], needs_one: bool = True) -> list[str]:
    """Returns the sheets or lists that have a header for the pair, or two columns in its languages.

    needs_one: if there is none, it returns the longest with two columns, so that this is read or refused.
    """

    def has_the_pair(name: str) -> bool:
        if find_header(reading, name, openings[name]):
            return True
        with suppress(InputError):
            return layout_of(reading, name, openings[name]).is_confirmed
        return False

    longest = sorted(openings, key=lambda name: -sum(len(cells) > 1 for _, cells in openings[name]))
    return list(filter(has_the_pair, openings)) or longest[:needs_one]


def _columns(reading: Reading, rows: Sequence[Sequence[str]], width: int) -> list[Column]:
    return columns_of(rows, width, reading.languages if width <= _MOST_COLUMNS_JUDGED else None)


def _checked(reading: Reading, guess: Layout, cells: Sequence[str], where: str) -> Layout:
    if reading.columns:
        return replace(guess, chosen_by=BY_SETTING)
    sides, is_positional = guess.sides, guess.chosen_by == BY_POSITION
    unused = [column for column in guess.columns if column not in sides and column.kind == Kind.TEXT]
    if reading.holds_terms and not (unused and any(side.holds_no_words for side in sides)):
        return guess
    wordless = [side for side in sides if side.holds_no_words or (unused and side.kind == Kind.LABELS)]
    if wordless and (unused or (len(wordless) == 1 and len(wordless[0].filled) >= FEWEST_ROWS_TO_REFUSE - 1)):
        doubt = f"column {guess.columns.index(wordless[0]) + 1} holds {wordless[0].kind}, and no text to translate"
    elif is_positional and any(column.rivals(sides[1]) for column in unused):
        doubt = "it has no header for the pair, and two columns of translations"
    elif guess.choice.tags or guess.choice.names_both_languages or guess.is_confirmed:
        return guess
    elif is_positional and any(column.may_translate(sides[0]) or column.may_translate(sides[1]) for column in unused):
        doubt = "it has no header for the pair, and more than two columns of text"
    elif guess.guesses == [LanguageGuess.OTHER_SIDE] * 2:
        assert reading.languages is not None
        if is_positional and not share_a_script(reading.languages):
            return guess  # Cleaning sees this row by row, and says how to turn it round.
        return replace(guess, choice=Choice(guess.choice.target, guess.choice.source), chosen_by=BY_LANGUAGE)
    elif (worst := max(guess.guesses)) == LanguageGuess.FOREIGN or (unused and worst == LanguageGuess.OTHER_SIDE):
        side = guess.guesses.index(worst)
        doubt = f"column {guess.columns.index(sides[side]) + 1} is not in the {('source', 'target')[side]} language"
    else:
        return guess
    if not (choice := by_language(guess.columns)):
        raise unclear(where, doubt, cells)
    return replace(guess, choice=choice, chosen_by=BY_LANGUAGE)
