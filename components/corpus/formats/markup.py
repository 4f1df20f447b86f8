"""Streams the units of an XML file, and gives their text without inline codes."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from lxml import etree

from components.corpus.formats.reading import Reading
from components.corpus.unpacking import MOST_NESTING
from model.errors import InputError

type Element = Any

_DECLARED = re.compile(r"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")
_ROOT = re.compile(
    r"\s*(?:(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)\s*)*+<(?:\w+:)?([\w-]+)", re.DOTALL
)
# Translation tools write these, as for Word's hyphens, though XML forbids them.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#x0*(?:1[\da-fA-F]|[0-8bcefBCEF]);")
_CODES = {"bpt", "ept", "it", "ph", "ut", "x", "bx", "ex", "sc", "ec", "sm", "em"}
_BREAK = re.compile(r"<(?:br|/?p|/?li|/?div)\b|\\(?:line|par|tab)\b|mq:ch\b|^(?:lb|x-br|xlf:lb|x-tab)$", re.IGNORECASE)
_SPACES = re.compile(r"[ \t\r\n]+")


def root_name(head: str) -> str | None:
    return found[1].lower() if (found := _ROOT.match(head)) else None


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def children(element: Element, name: str) -> list[Element]:
    return element.findall(f"{{*}}{name}")


def units(reading: Reading, names: Collection[str]) -> Iterator[Element]:
    """Each outermost element of those names, with its ancestors, which keep their attributes and nothing else."""
    depth, unit_depth = 0, None
    for event, element in _events(reading):
        if event == "start":
            depth += 1
            if depth > MOST_NESTING:
                raise InputError(
                    f"{reading.stream}:{element.sourceline}: elements are nested over {MOST_NESTING} deep."
                )
            unit_depth = unit_depth or (depth if name_of(element) in names else None)
            continue
        if depth == unit_depth:
            yield element
            unit_depth = None
        if unit_depth is None and depth > 1:
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]
        depth -= 1


def _events(reading: Reading) -> Iterator[tuple[str, Element]]:
    # libxml2 refuses entities that grow a file over fivefold. huge_tree is for Trados, which embeds whole documents.
    safely = {"resolve_entities": "internal", "no_network": True, "load_dtd": False, "huge_tree": True}
    parser = etree.XMLPullParser(("start", "end"), encoding="utf-8", remove_comments=True, remove_pis=True, **safely)
    try:
        for block in reading.stream.blocks(reading.stream.declared_encoding(reading.encoding, _DECLARED)):
            parser.feed(_CONTROL.sub(_without_control, block).encode())
            yield from parser.read_events()
        parser.close()
    except etree.XMLSyntaxError as error:
        fix = "Export it again, or mend that line."
        if "ntit" in error.msg:
            fix = "External entities are never read, and others may grow a file fivefold at most. Write them out."
        raise InputError(
            f"{reading.stream}:{error.lineno or 1}: this XML cannot be read ({error.msg}). {fix}"
        ) from None
    yield from parser.read_events()


def _without_control(match: re.Match) -> str:
    code = int(match[0][3:-1], 16) if len(match[0]) > 1 else ord(match[0])
    return {0x0B: " ", 0x0C: " ", 0x1E: "-"}.get(code, "")


def text_of(element: Element | None) -> str:
    return "" if element is None else _SPACES.sub(" ", "".join(_pieces(element)))


def _pieces(element: Element) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        name, values = name_of(child), child.attrib.values()
        if name == "cp" and re.fullmatch("0*[9aAdD]", child.get("hex", "")):
            yield " "
        elif name in _CODES:
            yield " " if any(map(_BREAK.search, (child.text or "", *values))) else ""
        elif not _is_deleted(child):
            yield from _pieces(child)
        yield child.tail or ""


def _is_deleted(element: Element) -> bool:
    """By a tracked change in Trados or memoQ."""
    kinds = (value for key, value in element.attrib.items() if key.endswith("type"))
    return any(kind in ("x-sdl-deleted", "x-sdl-feedback-deleted", "del") for kind in kinds)
