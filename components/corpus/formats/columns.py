"""Which columns of a table, or keys of a record, hold the source and the target."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from components.corpus.formats.reading import Reading, Row
from components.corpus.languages import Matcher, closest, distance, is_common, language_of, missing_languages
from model.errors import InputError

_ROLES = (
    {"source", "src", "original", "msgid", "input", "quelle", "ausgangstext", "quelltext", "原文"},
    {"target", "tgt", "trg", "translation", "translated", "msgstr", "output", "reference", "ref"}
    | {"ziel", "zieltext", "übersetzung", "译文", "訳文"},
)
_FILLERS = {"text", "string", "sentence", "segment", "term", "column"}
_LANGUAGE_WORDS = {"lang", "language", "locale"}
_WORD = re.compile(r"[A-Z]?[a-z]+(?![^\W\d_A-Z])|[^\W_]+")
_LONGEST_HEADING = 48


@dataclass(frozen=True)
class Choice:
    """Positions, from 0."""

    source: int
    target: int
    tags: tuple[int, int] | None = None  # Of the cells that name each row's languages.

    def row(self, line: int, cells: Sequence[str], matcher: Matcher) -> Row:
        texts = cells[self.source], cells[self.target]
        if self.tags is None:
            return Row(line, *texts)
        order = matcher.pick(tuple(cells[place].strip() if place < len(cells) else "" for place in self.tags))
        return Row(line, texts[order[0]], texts[order[1]]) if order else Row(line, left_out="other_languages")


@dataclass(frozen=True)
class _Heading:
    role: int | None = None  # 0 for the source, 1 for the target.
    language: str = ""
    names_language: bool = False  # As `sourceLang` does.


def _understood(cell: str) -> _Heading:
    """`German`, `text_de`, `sourceString`, `Target (de-DE)` and the like."""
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
    return _Heading(role, rest, names_language)


def named_columns(reading: Reading, cells: Sequence[str], where: str) -> Choice | None:
    """None, unless these cells are a header that names both sides."""
    if reading.columns and any(isinstance(each, str) for each in reading.columns):
        names = [cell.strip().casefold() for cell in cells]
        wanted = [each.strip().casefold() if isinstance(each, str) else each for each in reading.columns]
        if any(isinstance(each, str) and each not in names for each in wanted):
            return None
        source, target = (names.index(each) if isinstance(each, str) else each - 1 for each in wanted)
        return Choice(source, target)

    headings = list(map(_understood, cells))
    tags = (reading.languages.source, reading.languages.target) if reading.languages else ()
    labels = ["" if each.names_language else each.language for each in headings]
    by_language = [closest(labels, tag) for tag in tags] or [[], []]
    by_role = [
        [
            place
            for place, each in enumerate(headings)
            if each.role == side and not each.names_language and not (tags and each.language)
        ]
        for side in (0, 1)
    ]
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
    tag_places = {each.role: place for place, each in enumerate(headings) if each.names_language}
    by_row = (tag_places[0], tag_places[1]) if {0, 1} <= tag_places.keys() and not any(by_language) else None
    return Choice(sources[0], targets[0], by_row)


def positions(reading: Reading) -> Choice:
    source, target = reading.columns or (1, 2)
    return Choice(int(source) - 1, int(target) - 1)


def refuse_another_header(reading: Reading, cells: Sequence[str], where: str) -> None:
    """For a first row that does not name both sides: it must not be a header of something else."""
    if names := [each for each in reading.columns or () if isinstance(each, str)]:
        raise InputError(
            f"{where}: no header has the column(s) {', '.join(names)}. {_listed(cells)} Correct `columns`."
        )
    if reading.columns or not (wanted := reading.languages):
        return
    headings = list(map(_understood, cells))
    labels = [each.language for each in headings if each.language and each.language != "id"]
    common = {label for label in labels if (language := language_of(label)) and is_common(language)}
    if len({str(language_of(label)) for label in common}) > 1:
        error = missing_languages(where, wanted, common)
        raise InputError(f"{error} If that row is text, set `columns: [1, 2]`.")
    is_wanted = any(distance(label, tag) is not None for label in labels for tag in (wanted.source, wanted.target))
    if len(cells) > 2 and (is_wanted or cells[0].strip().casefold() in ("id", "key")):
        raise unclear(where, "this looks like a header, but it does not name both languages", cells)


def unclear(where: str, cause: str, cells: Sequence[str]) -> InputError:
    return InputError(
        f"{where}: {cause}. {_listed(cells)} Set `columns: [SOURCE, TARGET]` on its entry, or --columns, by name or by "
        "position."
    )


def _listed(cells: Sequence[str]) -> str:
    return f"Its columns are {', '.join(f'{place} {cell[:30]!r}' for place, cell in enumerate(cells[:20], 1))}."
