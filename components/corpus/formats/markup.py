"""Streams the units of an XML file."""

import re
from collections.abc import Collection, Iterator

from lxml import etree

from components.corpus.formats.reading import Reading
from model.errors import InputError
from serving.documents.xml_trees import Element, name_of
from serving.unpacking import MOST_NESTING

_DECLARED = re.compile(r"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")
_ROOT = re.compile(
    r"\s*(?:(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)\s*)*+<(?:\w+:)?([\w-]+)", re.DOTALL
)
# Translation tools write these, as for Word's hyphens, though XML forbids them.
_CONTROL = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:x0*(?:1[\da-fA-F]|[0-8bcefBCEF])|0*(?:[0-8]|1[124-9]|2\d|3[01]));"
)
_CUT_REFERENCE = re.compile(r"&(?:#x?\w{0,16})?\Z")


def root_name(head: str) -> str | None:
    """Returns the name of the root element, in lower case, if the text starts as XML."""
    return found[1].lower() if (found := _ROOT.match(head)) else None


def children(element: Element, name: str) -> list[Element]:
    return element.findall(f"{{*}}{name}")


def units(reading: Reading, names: Collection[str]) -> Iterator[Element]:
    """Yields each outermost element with one of these names. Its ancestors keep their attributes and nothing else."""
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
        rest = ""
        for block in reading.stream.blocks(reading.stream.declared_encoding(reading.encoding, _DECLARED)):
            block, cut = rest + block, _CUT_REFERENCE.search((rest + block)[-20:])
            rest = cut[0] if cut else ""  # A reference that the block's end has cut waits for the next block.
            parser.feed(_CONTROL.sub(_without_control, block.removesuffix(rest)).encode())
            yield from parser.read_events()
        parser.feed(rest.encode())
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
    number = match[0][2:-1]
    code = int(number.removeprefix("x"), 16 if "x" in number else 10) if number else ord(match[0])
    return {0x0B: " ", 0x0C: " ", 0x1E: "-"}.get(code, "")


def is_deleted(element: Element) -> bool:
    """Returns whether a tracked change in Trados or memoQ has deleted the element."""
    kinds = (value for key, value in element.attrib.items() if key.endswith("type"))
    return any(kind in ("x-sdl-deleted", "x-sdl-feedback-deleted", "del") for kind in kinds)
