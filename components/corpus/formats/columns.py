"""Which columns of a table, or keys of a record, hold the source and the target."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from components.corpus.formats.reading import Reading, Row
from components.corpus.languages import Matcher, missing_languages
from model.errors import InputError
from serving.language_tags import closest, distance, is_common, language_of

_ROLES = (
    {"source", "src", "original", "msgid", "input", "quelle", "ausgangstext", "quelltext", "原文"},
    {"target", "tgt", "trg", "translation", "translated", "msgstr", "output", "reference", "ref"}
    | {"ziel", "zieltext", "übersetzung", "译文", "訳文"},
)
_PLAIN_ROLES = ({"source", "original"}, {"target", "translation", "translated"})  # These count among other words too.
_FILLERS = {"text", "string", "sentence", "segment", "term", "column"}
_LANGUAGE_WORDS = {"lang", "language", "locale"}
_WORD = re.compile(r"[A-Z]?[a-z]+(?![^\W\d_A-Z])|[^\W_]+")
_LONGEST_HEADING = 48
_MOST_WORDS_IN_A_HEADING = 4


@dataclass(frozen=True)
class Choice:
    """The columns that hold the source and the target, counted from 0."""

    source: int
    target: int
    tags: tuple[int, int] | None = None  # The columns that name each row's two languages.
    names_both_languages: bool = field(default=False, compare=False)  # Its header does, and not only the roles.

    def row(self, line: int, cells: Sequence[str], matcher: Matcher) -> Row:
        texts = cells[self.source], cells[self.target]
        if self.tags is None:
            return Row(line, *texts)
        order = matcher.pick(tuple(cells[index].strip() if index < len(cells) else "" for index in self.tags))
        return Row(line, texts[order[0]], texts[order[1]]) if order else Row(line, left_out="other_languages")


@dataclass(frozen=True)
class _Heading:
    role: int | None = None  # 0 for the source, 1 for the target.
    language: str = ""
    names_language: bool = False  # As `sourceLang` does.


def _parse_heading(cell: str) -> _Heading:
    """Returns the role and language that a heading states, as in `German`, `text_de` or `Target (de-DE)`."""
    if len(cell := cell.strip()) > _LONGEST_HEADING or cell.endswith((".", "!", "?")):
        return _Heading()
    role, names_language, rest = None, False, cell
    for word in _WORD.findall(cell):
        roles = [side for side, names in enumerate(_ROLES) if word.casefold() in names]
        if roles or word.casefold() in _FILLERS | _LANGUAGE_WORDS:
            role, rest = roles[0] if roles else role, rest.replace(word, "", 1)
            names_language |= word.casefold() in _LANGUAGE_WORDS
    rest = re.sub(r"^[(\[](.*)[)\]]$", r"\1", rest.strip(" _.:-"))
    if rest and (rest.casefold() == "id" or not language_of(rest)):
        return _Heading(language="id") if cell.casefold() == "id" else _Heading()
    return _Heading(role, rest, names_language and not rest)


def _parse_loosely(cell: str, tags: Sequence[str]) -> _Heading:
    """Returns the wanted language or else the role in a heading that has other words too, as `English copy` has."""
    words = re.findall(r"[a-z]{2}[-_][A-Z]{2}\b|[^\W_]+", cell) if len(cell) <= _LONGEST_HEADING else []
    if len(words) > _MOST_WORDS_IN_A_HEADING or cell.rstrip().endswith((".", "!", "?")):
        return _Heading()
    # Inside a phrase, two letters are a word and no tag.
    names = [word for place, word in enumerate(words) if len(word) > 2 or place in (0, len(words) - 1)]
    languages = [name for name in names if any(distance(name, tag) is not None for tag in tags)]
    roles = {side for side, names in enumerate(_PLAIN_ROLES) for word in words if word.casefold() in names}
    if len(languages) == 1:
        return _Heading(language=languages[0])
    return _Heading(roles.pop()) if len(roles) == 1 and not languages else _Heading()


def _sides(headings: list[_Heading], tags: Sequence[str]) -> tuple[list[list[int]], list[list[int]]]:
    """Returns the columns that are named after each of the two languages, and those named after each role."""
    labels = ["" if heading.names_language else heading.language for heading in headings]
    by_role = [
        [
            index
            for index, heading in enumerate(headings)
            if heading.role == side and not heading.names_language and not (tags and heading.language)
        ]
        for side in (0, 1)
    ]
    return [closest(labels, tag) for tag in tags] or [[], []], by_role


def named_columns(
    reading: Reading, cells: Sequence[str], where: str, without_words: Collection[int] = ()
) -> Choice | None:
    """Returns the columns to read if these cells are a header that names both sides, or else None.

    without_words: the columns that cannot be a side, whatever they are called.
    """
    if reading.columns and reading.names_columns:
        names = [cell.strip().casefold() for cell in cells]
        wanted = [column.strip().casefold() if isinstance(column, str) else column for column in reading.columns]
        if any(isinstance(column, str) and column not in names for column in wanted):
            return None
        source, target = (names.index(column) if isinstance(column, str) else column - 1 for column in wanted)
        return Choice(source, target)

    headings = list(map(_parse_heading, cells))
    tags = (reading.languages.source, reading.languages.target) if reading.languages else ()
    if reading.holds_terms and len(cells) > 2 and cells[0].strip().casefold() == "term":  # As Lokalise has it.
        names_the_source = any(sides[0] for sides in _sides(headings, tags))
        headings[0] = _Heading(None if names_the_source else 0)
    loose = [
        _Heading() if heading != _Heading() else _parse_loosely(cell, tags)
        for heading, cell in zip(headings, cells, strict=True)
    ]
    (by_language, by_role), (loosely_by_language, loosely_by_role) = (
        _sides([_Heading() if index in without_words else heading for index, heading in enumerate(parsed)], tags)
        for parsed in (headings, loose)
    )
    for side in (0, 1):
        if not (by_language[side] or by_role[side] or (by_language[1 - side] and by_role[1 - side])):
            by_language[side], by_role[side] = loosely_by_language[side], loosely_by_role[side]
    # `source` beside the wanted source's own name is the other language: the table was made the other way round.
    sources, targets = (
        by_language[side] or by_role[side] or (by_language[1 - side] and by_role[1 - side]) for side in (0, 1)
    )
    if not sources or not targets or len({*sources, *targets}) < 2:
        return None
    if reading.columns:
        return positions(reading)
    if len(sources) > 1 or len(targets) > 1:
        raise unclear(where, "more than one column could be the source or the target", cells)
    tag_columns = {heading.role: index for index, heading in enumerate(headings) if heading.names_language}
    by_row = (tag_columns[0], tag_columns[1]) if {0, 1} <= tag_columns.keys() and not any(by_language) else None
    return Choice(sources[0], targets[0], by_row, all(by_language))


def positions(reading: Reading) -> Choice:
    """Returns the columns that the entry gives by position, or else the first two."""
    source, target = reading.columns or (1, 2)
    return Choice(int(source) - 1, int(target) - 1)


def refuse_another_header(reading: Reading, cells: Sequence[str], where: str) -> None:
    """Checks a first row that does not name both sides.

    Raises `InputError` if the row looks like a header of other languages, or if `columns` asks for names it lacks.
    """
    if names := [column for column in reading.columns or () if isinstance(column, str)]:
        raise InputError(
            f"{where}: no header has the column(s) {', '.join(names)}. {_listed(cells)} Correct `columns`."
        )
    if reading.columns or not (wanted := reading.languages):
        return
    headings = list(map(_parse_heading, cells))
    labels = [heading.language for heading in headings if heading.language and heading.language != "id"]
    common = {label for label in labels if (language := language_of(label)) and is_common(language)}
    has_both = all(closest(list(common), tag) for tag in (wanted.source, wanted.target))
    if len({str(language_of(label)) for label in common}) > 1 and not has_both:
        error = missing_languages(where, wanted, common)
        raise type(error)(f"{error} If that row is text, set `columns: [1, 2]`.")
    is_wanted = any(distance(label, tag) is not None for label in labels for tag in (wanted.source, wanted.target))
    if len(cells) > 2 and (is_wanted or cells[0].strip().casefold() in ("id", "key")):
        raise unclear(where, "this looks like a header, but it does not name both languages", cells)


def unclear(where: str, cause: str, cells: Sequence[str]) -> InputError:
    """Returns the error for a table whose source and target columns cannot be told."""
    return InputError(
        f"{where}: {cause}. {_listed(cells)} Set `columns: [SOURCE, TARGET]` on its entry, or --columns, by name or by "
        "position."
    )


def _listed(cells: Sequence[str]) -> str:
    return f"Its columns are {', '.join(f'{number} {cell[:30]!r}' for number, cell in enumerate(cells[:20], 1))}."
