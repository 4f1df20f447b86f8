"""Qt Linguist's .ts files."""

from collections.abc import Iterator

from components.corpus.formats.markup import children, units
from components.corpus.formats.reading import Reading, Row, in_context, translated
from serving.documents.xml_trees import Element, name_of

_LEFT_OUT = {"unfinished": "unapproved", "obsolete": "obsolete", "vanished": "obsolete"}


def read_qt(reading: Reading) -> Iterator[Row]:
    matcher, context = reading.matcher(), ""
    for unit in units(reading, {"name", "message"}):
        if name_of(unit) == "name":
            context = unit.text or ""
            continue
        root = unit.getroottree().getroot()
        order = matcher.pick((root.get("sourcelanguage", ""), root.get("language", "")))
        source, translation = _text(unit.find("source")), unit.find("translation")
        for form in [None] if translation is None else children(translation, "numerusform") or [translation]:
            row = translated(unit.sourceline, *((source, _text(form))[side] for side in order or (0, 1)))
            state = None if translation is None else _LEFT_OUT.get(translation.get("type"))
            row = row._replace(left_out=row.left_out or state if order else "other_languages")
            yield in_context(row, f"{context} {unit.findtext('comment', '')}".strip())
    matcher.require_a_match()


def _text(element: Element | None) -> str:
    """Of a translation in several lengths, the first is the whole one."""
    return "" if element is None else "".join([*children(element, "lengthvariant"), element][0].itertext())
