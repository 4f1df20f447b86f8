"""Qt Linguist's .ts files."""

import functools
import itertools
from collections.abc import Iterator

from components.corpus.formats.markup import children, units
from components.corpus.formats.reading import Context, Reading, Row, in_context, translated
from serving.documents.plural_forms import PluralForms, count_of, qt_rule
from serving.documents.senses import qt_context
from serving.documents.xml_trees import Element, name_of
from serving.segments import Sense

_LEFT_OUT = {"unfinished": "unapproved", "obsolete": "obsolete", "vanished": "obsolete"}


def read_qt(reading: Reading) -> Iterator[Row]:
    matcher, context, plurals_of = reading.matcher(), "", functools.cache(_categories)
    wanted = reading.languages.target if reading.languages else ""
    for unit in units(reading, {"name", "message"}):
        if name_of(unit) == "name":
            context = unit.text or ""
            continue
        root = unit.getroottree().getroot()
        order = matcher.pick((root.get("sourcelanguage", ""), root.get("language", "")))
        source, translation = text_in(unit.find("source")), unit.find("translation")
        forms = [] if translation is None else children(translation, "numerusform")
        categories = plurals_of(root.get("language") or wanted, len(forms)) if order == (0, 1) else []
        name = qt_context(context, unit.findtext("comment", ""))
        for form, category in itertools.zip_longest(forms or [translation], categories):
            row = translated(unit.sourceline, *((source, text_in(form))[side] for side in order or (0, 1)))
            state = None if translation is None else _LEFT_OUT.get(translation.get("type"))
            row = row._replace(left_out=row.left_out or state if order else "other_languages")
            yield in_context(row, Context(name, Sense(name, category or "")))
    matcher.require_a_match()


def _categories(language: str, count: int) -> list[str]:
    rule = qt_rule(language)
    return PluralForms(rule if count_of(rule) == count else "", language).categories(count)


def text_in(element: Element | None) -> str:
    """Of a translation in several lengths, the first is the whole one."""
    return "" if element is None else "".join([*children(element, "lengthvariant"), element][0].itertext())
