"""XLIFF 1.2 and 2.x, with the dialects of Trados and memoQ.

Only a unit's own source and target are read, so suggestions, matches and earlier versions never are.
"""

from collections.abc import Iterator

from components.corpus.formats.markup import Element, children, name_of, text_of, units
from components.corpus.formats.reading import Reading, Row, translated

_STRUCTURE = {"xliff", "file", "body", "group"}
_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def read_xliff(reading: Reading) -> Iterator[Row]:
    matcher = reading.matcher()
    for unit in units(reading, {"trans-unit", "unit"}):
        ancestors = list(unit.iterancestors())
        if not _STRUCTURE.issuperset(map(name_of, ancestors)):
            continue
        order = matcher.pick(_languages(unit, ancestors))
        for line, source, target, states in _segments(unit):
            row = translated(line, text_of(source), text_of(target))
            if not order:
                yield Row(line, left_out="other_languages")
            elif "needs-translation" in states:
                yield Row(line, left_out="no_translation")
            else:
                yield row if order == (0, 1) else row._replace(source=row.target, target=row.source)
    matcher.require_a_match()


def _languages(unit: Element, ancestors: list[Element]) -> tuple[str, ...]:
    def language(side: str, *attributes: str) -> str:
        stated = [each.get(attribute) for each in ancestors for attribute in attributes]
        return next(filter(None, [*stated, *(each.get(_LANG) for each in children(unit, side))]), "")

    return language("source", "source-language", "srcLang"), language("target", "target-language", "trgLang")


def _segments(unit: Element) -> Iterator[tuple[int, Element | None, Element | None, list[str]]]:
    for part in children(unit, "segment") if name_of(unit) == "unit" else [unit]:
        source, target = part.find("{*}source"), part.find("{*}target")
        states = [each.get("state", "") for each in (part, target) if each is not None]
        sources, targets = (_marked(each) for each in (part.find("{*}seg-source"), target))
        if sources and (targets or not text_of(target).strip()):
            yield from ((mark.sourceline, mark, targets.get(number), states) for number, mark in sources.items())
        else:
            yield part.sourceline, source, target, states


def _marked(element: Element | None) -> dict[str, Element]:
    marks = [] if element is None else [each for each in element.iter("{*}mrk") if each.get("mtype") == "seg"]
    return {mark.get("mid", str(place)): mark for place, mark in enumerate(marks)}
