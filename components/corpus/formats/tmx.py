"""TMX 1.1 to 1.4."""

from collections.abc import Iterator

from components.corpus.formats.inline import texts_of
from components.corpus.formats.markup import children, units
from components.corpus.formats.reading import MACHINE_USER, Context, Reading, Row, in_context, translated
from serving.documents.senses import context_of_id
from serving.documents.xml_trees import Element
from serving.segments import Sense

_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def read_tmx(reading: Reading) -> Iterator[Row]:
    matcher = reading.matcher()
    for unit in units(reading, {"tu"}):
        variants = children(unit, "tuv")
        if order := matcher.pick(tuple(variant.get(_LANG) or variant.get("lang") or "" for variant in variants)):
            row = translated(unit.sourceline, *texts_of(*(variants[index].find("{*}seg") for index in order)))
            if not row.left_out and any(map(_is_unapproved, (unit, variants[order[1]]))):
                row = row._replace(left_out="unapproved")
            context = context_of_id(name := unit.get("tuid", ""))  # No document asks by a memory's running numbers.
            yield in_context(row, Context(name, Sense("" if context.isdecimal() else context)))
        else:
            yield Row(unit.sourceline, left_out="other_languages")
    matcher.require_a_match()


def _is_unapproved(element: Element) -> bool:
    """Whether a machine was the last to write this unit or variant, or Trados has it as a draft or as rejected."""
    levels = (prop.text or "" for prop in element.iterchildren("{*}prop") if prop.get("type") == "x-ConfirmationLevel")
    is_by_machine = (element.get("changeid") or element.get("creationid")) == MACHINE_USER
    return is_by_machine or any(level.startswith(("Draft", "Rejected")) for level in levels)
