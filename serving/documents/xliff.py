"""Fills the empty targets of XLIFF 1.2 and 2."""

import re
from collections.abc import Iterator

from lxml import etree

from model.errors import InputError
from serving.documents.codes import Items, Role
from serving.documents.document import COPIED, DRAFT_NOTE, DRAFTED, FROM_MEMORY, SKIPPED, TRANSLATED, Document
from serving.documents.inline import Text, translate_items
from serving.documents.languages import require_source, require_target
from serving.documents.messages import choosing
from serving.documents.senses import context_of_id
from serving.documents.xml_trees import XML_SPACE, Element, fill, items_of, name_of, parsed, serialized, tag_like
from serving.segments import Sense

_STATES = {
    "trans-unit": {
        TRANSLATED: {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"},
        DRAFTED: {"state": "needs-review-translation", "state-qualifier": "tm-suggestion"},
        FROM_MEMORY: {"state": "translated", "state-qualifier": "exact-match"},
        COPIED: {"state": "translated"},
    },
    # XLIFF 2 has no state for a draft, and `translated` is not yet `reviewed`.
    "segment": {
        TRANSLATED: {"state": "initial", "subState": "transloom:mt-suggestion"},
        DRAFTED: {"state": "initial", "subState": "transloom:tm-suggestion"},
        FROM_MEMORY: {"state": "translated", "subState": "transloom:exact-match"},
        COPIED: {"state": "translated"},
    },
}
_NOT_YET_TRANSLATED = ("new", "needs-translation", "initial")
_PAIRED_IN_ANGULAR = re.compile("(START|CLOSE)_")


def translate_xliff(document: Document) -> bytes:
    root = parsed(document.name, document.content)
    if name_of(root) != "xliff":
        raise InputError(f"{document.name}:{root.sourceline}: this is not XLIFF, since its root is <{name_of(root)}>.")
    is_second = root.get("version", "").startswith("2")
    for holder, attribute in language_holders(root):
        require_source(document, (), holder.get("srcLang" if is_second else "source-language"))
        require_target(document, holder.get(attribute))
        if not holder.get(attribute) and document.languages:
            holder.set(attribute, document.languages.target)
        elif not holder.get(attribute) and is_second:
            raise InputError(f"{document.name}: it names no target language. Give --source and --target.")

    units = [unit for unit in root.iter("{*}trans-unit", "{*}segment") if unit.find("{*}source") is not None]
    empty = [unit for unit in units if is_open(unit)]
    document.counts[SKIPPED] += len(units) - len(empty)
    translations = translate_items(document, list(map(text_of, empty)), choosing.by_text)
    notes = document.review_notes([[translation.answer] for translation in translations])
    for unit, translation, note in zip(empty, translations, notes, strict=True):
        if (outcome := translation.answer.outcome) != SKIPPED:
            fill(target := target_of(unit), translation.items)
            marked = unit if is_second else target
            for stale in ("subState", "state-qualifier"):
                marked.attrib.pop(stale, None)
            marked.attrib.update(_STATES[name_of(unit)][outcome])
            if outcome == DRAFTED:
                _add_note(unit, target, DRAFT_NOTE, "draft")
            elif note:
                _add_note(unit, target, note, "confidence")
    return serialized(root, document.content)


def is_xliff(content: bytes) -> bool:
    """For a file whose suffix is only `.xml`."""
    return b"<xliff " in content[:4_096]


def language_holders(root: Element) -> list[tuple[Element, str]]:
    """Returns the elements that name the target's language, each with its attribute."""
    if root.get("version", "").startswith("2"):
        return [(root, "trgLang")]
    return [(file, "target-language") for file in root.findall("{*}file")]


def sense_of(unit: Element) -> Sense:
    return Sense(context_of_id(name_of_unit(unit.getparent() if name_of(unit) == "segment" else unit)))


def text_of(unit: Element) -> Text:
    return Text(_items(next(_sources(unit))), unit.sourceline, sense_of(unit))


def _add_note(unit: Element, target: Element, text: str, kind: str) -> None:
    """XLIFF 1.2 has notes after the target, and XLIFF 2 has them in a list before a unit's own other parts."""
    note = etree.Element(tag_like(unit, "note"))
    note.text = text
    if name_of(unit) == "trans-unit":
        note.set("from", "transloom")
        target.addnext(note)
        note.tail, target.tail = target.tail, unit.text
        return
    note.set("category", f"transloom:{kind}")
    if (notes := unit.getparent().find("{*}notes")) is None:
        first = next(child for child in unit.getparent() if name_of(child) in ("originalData", "segment", "ignorable"))
        first.addprevious(notes := etree.Element(tag_like(unit, "notes")))
        notes.tail = unit.getparent().text
    notes.append(note)


def _sources(unit: Element) -> Iterator[Element]:
    """The target of a segmented source has the same segments."""
    return (element for name in ("seg-source", "source") for element in unit.iterchildren(f"{{*}}{name}"))


def is_meant(unit: Element) -> bool:
    said = next(filter(None, (element.get("translate") for element in (unit, *unit.iterancestors()))), "yes")
    return said != "no" and unit.get("restype") != "x-gettext-domain-header"


def is_open(unit: Element) -> bool:
    target = unit.find("{*}target")
    is_empty = target is None or not ("".join(target.itertext()).strip() or target.xpath(".//*[local-name()!='mrk']"))
    # Some tools copy the source into a new target. The state alone does not tell, since people forget to change it.
    is_new = target is not None and (target.get("state") or unit.get("state")) in _NOT_YET_TRANSLATED
    is_copy = is_new and _words(target) == _words(unit.find("{*}source"))
    return (is_empty or is_copy) and is_meant(unit)


def _words(element: Element) -> list[str]:
    return "".join(element.itertext()).split()


def _items(source: Element) -> Items:
    items = items_of(source, _role)
    spacing = next(filter(None, (element.get(XML_SPACE) for element in (source, *source.iterancestors()))), None)
    # A line break may be only the file's indentation.
    return [
        re.sub(r"\s*\n\s+", " ", item) if isinstance(item, str) and spacing != "preserve" else item for item in items
    ]


def is_line_break(code: Element) -> bool:
    return bool(re.search(r"\b(?:lb|x-br|LINE_BREAK)\b", " ".join(code.attrib.values())))


def name_of_unit(unit: Element) -> str:
    return unit.get("resname") or unit.get("name") or unit.get("id") or ""


def _role(element: Element) -> Role | None:
    name, said = name_of(element), " ".join(element.attrib.values())
    if name == "mrk" and (element.get("mtype") == "protected" or element.get("translate") == "no"):
        return "word"
    if name in ("g", "pc", "mrk"):
        return None
    if is_line_break(element):
        return "break"
    return "word" if name in ("x", "ph") and not _PAIRED_IN_ANGULAR.search(said) else "mark"


def target_of(unit: Element) -> Element:
    if (target := unit.find("{*}target")) is None:
        source = next(_sources(unit))
        target = etree.Element(tag_like(source, "target"))
        previous = source.getprevious()
        source.addnext(target)
        target.tail, source.tail = source.tail or target.tail, unit.text if previous is None else previous.tail
        if XML_SPACE in source.attrib:
            target.set(XML_SPACE, source.get(XML_SPACE))
    return target
