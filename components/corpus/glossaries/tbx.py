"""TBX 2 and 3, in the DCA and the DCT style, and MultiTerm's own XML, which has the same three levels."""

from collections.abc import Iterator

from components.corpus.formats.markup import units
from components.corpus.formats.reading import Reading
from components.corpus.glossaries.concepts import FIELDS, Concept, Term, plain
from components.corpus.languages import missing_languages
from components.corpus.readers import tidied
from serving.documents.xml_trees import Element, name_of
from serving.language_tags import as_declared, closest

ROOTS = ("martif", "tbx", "mtf")
_CONCEPTS = ("termEntry", "conceptEntry", "conceptGrp")
_LANGUAGES = ("langSet", "langSec", "languageGrp")
_TERMS = ("tig", "ntig", "termSec", "termGrp")
_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def read_tbx(reading: Reading) -> Iterator[Concept]:
    wanted, met, has_the_pair = reading.languages, set[str](), False
    for entry in units(reading, _CONCEPTS):
        sections = [child for child in entry if name_of(child) in _LANGUAGES]
        labels = [as_declared(_label(section)) for section in sections]
        sides = [closest(labels, tag) for tag in (wanted.source, wanted.target)] if wanted else [[0], [1]]
        if sides[0] == sides[1]:  # It has only one of two varieties, such as en-US and en-GB.
            sides[1] = []
        concept = Concept(entry.sourceline)
        for side, places in enumerate(sides):
            for section in (section for place, section in enumerate(sections) if place in places):
                _read_language(concept, side, section)
        _read_fields(concept, entry, _LANGUAGES, 1, concept.sides[1])
        met.update(labels)
        has_the_pair |= all(sides) or bool(sides[0] and concept.is_kept)
        yield concept
    if wanted and met and not has_the_pair:
        raise missing_languages(str(reading.stream), wanted, met)


def _label(section: Element) -> str:
    language = next(section.iterchildren("{*}language"), section)
    return language.get(_LANG) or language.get("lang") or ""


def _read_language(concept: Concept, side: int, section: Element) -> None:
    terms = []
    for group in (child for child in section if name_of(child) in _TERMS):
        if text := _text(next(group.iter("{*}term"), None)):
            terms.append(term := Term(text))
            concept.sides[side].append(term)
            _read_fields(concept, group, ("termCompList", "termCompSec"), side, [term])
    _read_fields(concept, section, _TERMS, side, terms)


def _read_fields(concept: Concept, level: Element, below: tuple[str, ...], side: int, terms: list[Term]) -> None:
    """A field is named by its `type` in the DCA style, and by its tag in DCT. Weblate's flags are an attribute."""
    parts = (part for child in level if name_of(child) not in below for part in child.iter())
    named = ((part.get("type") or name_of(part), _text(part)) for part in parts if not len(part))
    for name, value in (*named, *level.attrib.items()):
        if kind := FIELDS.get(plain(name)):
            concept.note(kind, value, side, terms)


def _text(element: Element | None) -> str:
    """A line break in a term is the layout of the XML."""
    lines = [] if element is None else "".join(element.itertext()).splitlines()
    return tidied(" ".join(filter(None, map(str.strip, lines))))
