"""Translates Android's string resources."""

import copy
import re

from model.errors import InputError
from serving.documents.codes import Items, Role, has_text
from serving.documents.document import SKIPPED, Document
from serving.documents.inline import Text, translate_items
from serving.documents.languages import require_source, target_tag
from serving.documents.messages import choosing
from serving.documents.plural_forms import categories_of
from serving.documents.senses import android_sense
from serving.documents.xml_trees import Element, fill, insert_before, items_of, name_of, parsed, serialized
from serving.segments import Sense

_LOCALE = "{http://schemas.android.com/tools}locale"
_ESCAPE = re.compile(r'\\u([0-9A-Fa-f]{4})|\\(.)|"|[ \t\r\n]+', re.DOTALL)
_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", '"': r"\"", "\n": r"\n", "\t": r"\t"})
_REFERENCE = re.compile(r"\s*[@?][\w:+./]+\s*")


def translate_android(document: Document) -> bytes:
    root = parsed(document.name, document.content)
    if name_of(root) != "resources":
        raise InputError(f"{document.name}: of XML files, only XLIFF and Android's <resources> are translated.")
    for other in root.xpath("plurals/item[@quantity='other']"):
        _add_forms(other, document.language_tags[1])
    senses = senses_in(root)
    strings = sorted(senses, key=lambda string: string.sourceline)
    wanted = {string: _items(string) for string in strings if is_wanted(string)}
    document.counts[SKIPPED] += len(strings) - len(wanted)
    require_source(document, ("".join(one.itertext()) for one in wanted), root.get(_LOCALE), document.named_language)
    if root.get(_LOCALE) and (tag := target_tag(document)):
        root.set(_LOCALE, tag)

    def text_of(string: Element) -> Text:
        other = string.getparent().find("item[@quantity='other']") if string.get("quantity") else None
        return Text(wanted[string], string.sourceline, senses[string], wanted.get(other))

    translations = translate_items(document, list(map(text_of, wanted)), choosing.if_formatted)
    for string, translation in zip(wanted, translations, strict=True):
        if translation.is_changed:
            fill(string, with_escapes(translation.items))
    return serialized(root, document.content)


def is_wanted(string: Element) -> bool:
    if "false" in (string.get("translatable"), string.getparent().get("translatable")):
        return False
    is_plain = not len(string) and (string.text or "")[:1].isalnum()
    return is_plain or (not _REFERENCE.fullmatch("".join(string.itertext())) and has_text(_items(string)))


def _items(string: Element) -> Items:
    return _unescaped(items_of(string, _role))


def _add_forms(other: Element, target: str) -> None:
    present = {item.get("quantity") for item in other.getparent().findall("item")}
    for form in (form for form in categories_of(target) if form not in present):
        (item := copy.deepcopy(other)).set("quantity", form)
        insert_before(other, item)


def senses_in(root: Element) -> dict[Element, Sense]:
    senses = {string: android_sense(string.get("name", ""), None, None) for string in root.xpath("string")}
    for unit in root.iterchildren("string-array", "plurals"):
        for index, item in enumerate(unit.findall("item")):
            senses[item] = android_sense(unit.get("name", ""), item.get("quantity"), index)
    return senses


def _role(element: Element) -> Role | None:
    if (name := name_of(element)) == "g":  # `xliff:g` is what must stay.
        return "positional" if re.match(r"%(?!\d+\$)", element.text or "") else "word"
    return "break" if name == "br" else None if name else "mark"


class Unescaper:
    """Gives the text that the program sees, for the stretches of one string in turn. A quotation may span several."""

    def __init__(self) -> None:
        self._is_quoted = False

    def __call__(self, text: str) -> str:
        # An emoji is written as two escapes.
        return _ESCAPE.sub(self._unescaped, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _unescaped(self, found: re.Match[str]) -> str:
        code, letter = found.groups()
        if code or letter:
            return chr(int(code, 16)) if code else {"n": "\n", "t": "\t"}.get(letter, letter)
        self._is_quoted ^= found[0] == '"'
        return "" if found[0] == '"' else found[0] if self._is_quoted else " "


def _unescaped(items: Items) -> Items:
    trimmed, unescaped = [str(items[0]).lstrip(" \t\r\n"), *items[1:]], Unescaper()
    trimmed[-1] = str(trimmed[-1]).rstrip(" \t\r\n")
    return [unescaped(item) if isinstance(item, str) else item for item in trimmed]


def with_escapes(items: Items) -> Items:
    """Android drops a bare space at either end, and all but one of several."""
    escaped = [
        re.sub("(?<= ) ", r"\\u0020", item.translate(_ESCAPES)) if isinstance(item, str) else item for item in items
    ]
    if isinstance(escaped[0], str):
        escaped[0] = re.sub("^ ", r"\\u0020", re.sub("^[@?]", r"\\\g<0>", escaped[0]))
    if isinstance(escaped[-1], str):
        escaped[-1] = re.sub(" $", r"\\u0020", escaped[-1])
    return escaped
