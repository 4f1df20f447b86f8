"""XLIFF 1.2 and 2.x, with the dialects of Trados, memoQ and Phrase.

Only a unit's own source and target are read, so suggestions, matches and earlier versions never are.
"""

from collections.abc import Iterator
from typing import NamedTuple

from components.corpus.formats.inline import texts_of
from components.corpus.formats.markup import children, units
from components.corpus.formats.reading import Context, Reading, Row, in_context, translated
from serving.documents.senses import context_of_id
from serving.documents.xliff import is_line_break, name_of_unit
from serving.documents.xml_trees import Element, name_of
from serving.segments import Sense

_STRUCTURE = {"xliff", "file", "body", "group"}
_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_REVIEWED = {"reviewed", "final", "signed-off"}
_SUGGESTED = ("mt-suggestion", "leveraged-mt", "fuzzy-match", "tm-suggestion", "id-match")
_CONFIRMED_IN_TRADOS = {"Translated", "ApprovedTranslation", "ApprovedSignOff"}
_DRAFTS_IN_MEMOQ = {
    *("NotStarted", "PreTranslated", "PartiallyEdited", "Edited"),
    *("AssembledFromFragments", "MachineTranslated", "Rejected"),
}


class Segment(NamedTuple):
    """A segment as its file has it."""

    row: Row
    languages: tuple[str, ...]
    context: Context


def read_xliff(reading: Reading) -> Iterator[Row]:
    matcher = reading.matcher()
    for row, languages, context in segments(reading):
        if not (order := matcher.pick(languages)):
            yield Row(row.line, left_out="other_languages")
        elif order == (0, 1):
            yield in_context(row, context)
        else:
            yield in_context(row._replace(source=row.target, target=row.source), context._replace(written=None))
    matcher.require_a_match()


def segments(reading: Reading) -> Iterator[Segment]:
    """Yields every segment. One that lacks a translation keeps its source."""
    for unit in units(reading, {"trans-unit", "unit"}):
        ancestors = list(unit.iterancestors())
        if not _STRUCTURE.issuperset(map(name_of, ancestors)):
            continue
        languages, key = _languages(unit, ancestors), name_of_unit(unit)
        data = {datum.get("id"): datum.text or "" for datum in unit.iterfind("{*}originalData/{*}data")}
        levels = {segment.get("id"): segment.get("conf") for segment in unit.iterfind("{*}seg-defs/{*}seg")}
        is_meant = next(filter(None, (element.get("translate") for element in (unit, *ancestors))), "yes") != "no"
        for part, source, target in _segments(unit):
            texts = texts_of(source, target, data)
            row = translated(part.sourceline if source is None else source.sourceline, *texts)._replace(source=texts[0])
            said = attributes_of(unit, part, part.find("{*}target"))
            level = levels.get(source.get("mid"), "Translated") if source is not None else "Translated"
            if said.get("restype") == "x-gettext-domain-header":
                row = row._replace(left_out="metadata")
            elif not row.left_out and _is_untranslated(said.get("state"), *texts):
                row = row._replace(left_out="no_translation")
            elif not row.left_out and (not is_meant or said.get("equiv-trans") == "no"):
                row = row._replace(left_out="not_a_translation")
            elif not row.left_out and (level not in _CONFIRMED_IN_TRADOS or is_unapproved(said)):
                row = row._replace(left_out="unapproved")
            has_break = source is not None and any(map(is_line_break, source.iterdescendants("{*}x", "{*}ph")))
            written = texts_of(source, target, data, with_breaks=True) if has_break else None
            written = written and (written[0].strip(), written[1].strip())
            flags = reading.flags(said.get("weblate-flags", ""))
            yield Segment(row, languages, Context(key, Sense(context_of_id(key)), written, flags))


def attributes_of(*elements: Element | None) -> dict[str, str]:
    """Returns the attributes of these elements, without their namespaces."""
    given = (element for element in elements if element is not None)
    return {name.rpartition("}")[2]: value for element in given for name, value in element.attrib.items()}


def _is_untranslated(state: str | None, source: str, target: str) -> bool:
    """Tools mark a copy of the source as `new`, and people who translate it in an editor leave that mark in place."""
    return state == "needs-translation" or (state == "new" and source.strip() == target.strip())


def is_unapproved(said: dict[str, str]) -> bool:
    """Whether a target is rejected, is a match or a machine's draft that no one has confirmed, or awaits more work."""
    state, qualifier = said.get("state", ""), said.get("state-qualifier") or said.get("subState", "")
    if "reject" in qualifier or said.get("status") in _DRAFTS_IN_MEMOQ or said.get("confirmed") == "0":
        return True
    if state in _REVIEWED or said.get("approved") == "yes":
        return False
    is_unfinished = state == "initial" or state.startswith("needs-")
    return is_unfinished or qualifier.endswith(_SUGGESTED) or (not state and said.get("approved") == "no")


def _languages(unit: Element, ancestors: list[Element]) -> tuple[str, ...]:
    def language(side: str, *attributes: str) -> str:
        stated = [ancestor.get(attribute) for ancestor in ancestors for attribute in attributes]
        return next(filter(None, [*stated, *(child.get(_LANG) for child in children(unit, side))]), "")

    return language("source", "source-language", "srcLang"), language("target", "target-language", "trgLang")


def _segments(unit: Element) -> Iterator[tuple[Element, Element | None, Element | None]]:
    """Yields each segment's source and target, after the element that holds them."""
    for part in children(unit, "segment") if name_of(unit) == "unit" else [unit]:
        source, target = part.find("{*}source"), part.find("{*}target")
        sources, targets = (_marked(element) for element in (part.find("{*}seg-source"), target))
        if sources and (targets or not texts_of(source, target)[1]):
            yield from ((part, mark, targets.get(number)) for number, mark in sources.items())
        else:
            yield part, source, target


def _marked(element: Element | None) -> dict[str, Element]:
    marks = [] if element is None else [mark for mark in element.iter("{*}mrk") if mark.get("mtype") == "seg"]
    return {mark.get("mid", str(index)): mark for index, mark in enumerate(marks)}
