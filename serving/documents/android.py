"""Translates Android's string resources."""

import re

from model.errors import InputError
from serving.documents.document import SKIPPED, Document
from serving.documents.inline import Items, has_text, translate_items
from serving.documents.senses import android_sense
from serving.documents.xml_trees import Element, fill, items_of, name_of, parsed, serialized
from serving.segments import Sense

_ESCAPE = re.compile(r'\\u([0-9A-Fa-f]{4})|\\(.)|"|[ \t\r\n]+', re.DOTALL)
_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", '"': r"\"", "\n": r"\n", "\t": r"\t"})
_REFERENCE = re.compile(r"\s*[@?][\w:+./]+\s*")


def translate_android(document: Document) -> bytes:
    root = parsed(document.name, document.content)
    if name_of(root) != "resources":
        raise InputError(f"{document.name}: of XML files, only XLIFF and Android's <resources> are translated.")
    strings = root.xpath("string | string-array/item | plurals/item")
    wanted = [
        (string, items)
        for string in strings
        if "false" not in (string.get("translatable"), string.getparent().get("translatable"))
        and not _REFERENCE.fullmatch("".join(string.itertext()))
        and has_text(items := _unescaped(items_of(string, _role)))
    ]
    document.counts[SKIPPED] += len(strings) - len(wanted)
    senses = _senses(root)
    translations = translate_items(document, [items for _, items in wanted], senses=[senses[key] for key, _ in wanted])
    for (string, _), translation in zip(wanted, translations, strict=True):
        if translation.is_changed:
            fill(string, [_escaped(item) if isinstance(item, str) else item for item in translation.items])
    return serialized(root, document.content)


def _senses(root: Element) -> dict[Element, Sense]:
    senses = {string: android_sense(string.get("name", ""), None, None) for string in root.xpath("string")}
    for unit in root.xpath("string-array | plurals"):
        for index, item in enumerate(unit.findall("item")):
            senses[item] = android_sense(unit.get("name", ""), item.get("quantity"), index)
    return senses


def _role(element: Element) -> str | None:
    return {"g": "word", "": "mark", "br": "break"}.get(name_of(element))  # `xliff:g` is what must stay.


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


def _escaped(text: str) -> str:
    return re.sub("^[@?]", r"\\\g<0>", re.sub("(?<= ) ", r"\\u0020", text.translate(_ESCAPES)))
