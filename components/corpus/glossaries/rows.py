"""A glossary in any format of a corpus, with what a table's other columns or a catalogue's flags say."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from components.corpus.formats.reading import context_of
from components.corpus.glossaries.concepts import FIELDS, Concept, Field, Term, plain
from components.corpus.readers import Corpus
from serving.language_tags import closest, is_common, language_of
from serving.settings import Languages

# As in `Status [de]`, `forbidden (German)`, `de_status` and `target status`.
_QUALIFIED = (
    re.compile(r"(?P<field>.+?)\s*[(\[](?P<side>.+)[)\]]"),
    re.compile(r"(?P<side>[^\W_]+(?:[-_][A-Z]\w{1,3})?)[ _:.-]+(?P<field>.+)"),
    re.compile(r"(?P<field>.+?)[ _:.-]+(?P<side>[^\W_]+(?:[-_][A-Z]\w{1,3})?)"),
)
_ROLES = ("source", "target")
_LONGEST_HEADING = 80


class _Column(NamedTuple):
    place: int
    kind: Field
    side: int


def read_rows(corpus: Corpus) -> Iterator[Concept]:
    columns_of = functools.cache(functools.partial(_columns, corpus.languages))
    for row in corpus.rows():
        concept, details = Concept(row.line, left_out=row.left_out or ""), context_of(row).details
        own = [[Term(text)] if text else [] for text in (row.source, row.target)]
        concept.sides = list(own[0]), list(own[1])
        columns = columns_of(details.names, details.sides) if details else []
        for place, kind, side in columns:
            if details and place < len(details.values):
                concept.note(kind, details.values[place], side, own[side])
        concept.is_a_bare_pair = not columns
        yield concept


def _columns(languages: Languages | None, headings: tuple[str, ...], sides: tuple[int, ...]) -> list[_Column]:
    """Returns the columns that describe the source or the target, and not a third language."""
    parsed = {place: _parsed(heading.strip()) for place, heading in enumerate(headings) if place not in sides}
    fields = {place: found for place, found in parsed.items() if found}
    of_terms = [*sides, *(place for place in parsed.keys() - fields.keys() if _is_a_language(headings[place]))]
    qualifiers = [qualifier for _, qualifier in fields.values()]
    tags = (languages.source, languages.target) if languages else ()
    side_of = {qualifiers[place]: side for side, tag in enumerate(tags) for place in closest(qualifiers, tag)}
    side_of |= {role: side for side, role in enumerate(_ROLES)}

    columns = []
    for place, (kind, qualifier) in fields.items():
        before = max((column for column in of_terms if column < place), default=None)
        owner = sides.index(before) if before in sides else None
        if qualifier:
            side = side_of.get(qualifier)
        elif [*fields.values()].count((kind, "")) > 1:  # Phrase repeats them after each language.
            side = owner
        else:
            side = 0 if kind == Field.ADMITTED and owner == 0 and place < sides[1] else 1
        columns += [] if side is None else [_Column(place, kind, side)]
    return columns


def _parsed(heading: str) -> tuple[Field, str] | None:
    """Returns the field that a heading names, with its language or role if it has one."""
    if kind := FIELDS.get(plain(heading)):
        return kind, ""
    for pattern in _QUALIFIED if len(heading) <= _LONGEST_HEADING else ():
        if (found := pattern.fullmatch(heading)) and (kind := FIELDS.get(plain(found["field"]))):
            if plain(found["side"]) in _ROLES:
                return kind, plain(found["side"])
            if _is_a_language(found["side"]):
                return kind, found["side"]
    return None


def _is_a_language(label: str) -> bool:
    return plain(label) != "id" and bool(language := language_of(label)) and bool(language and is_common(language))
