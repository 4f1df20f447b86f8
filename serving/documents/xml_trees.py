"""Reads and writes whole XML files, and the zip archives that office programs keep them in."""

import copy
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from charset_normalizer.utils import identify_sig_or_bom
from lxml import etree

from model.errors import InputError
from serving.documents.codes import Code, Items, Role
from serving.documents.document import line_end_of
from serving.unpacking import MOST_NESTING, check_archive

type Element = Any

XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def parsed(name: str, content: bytes) -> Element:
    """Returns the root. External entities are never read."""
    parser = etree.XMLParser(resolve_entities="internal", no_network=True, strip_cdata=False, huge_tree=True)
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{name}:{error.lineno or 1}: this XML cannot be read ({error.msg}). Mend that line."
        ) from None
    if deepest := root.xpath("/*" * (MOST_NESTING + 1)):
        raise InputError(f"{name}:{deepest[0].sourceline}: elements are nested over {MOST_NESTING} deep.")
    return root


def serialized(root: Element, original: bytes) -> bytes:
    """Returns the file with the original's encoding, declaration and line ends."""
    tree, (marked, mark) = root.getroottree(), identify_sig_or_bom(original)
    before = original.decode(encoding := marked or tree.docinfo.encoding, "replace").removeprefix("\ufeff")
    declaration = found[0] if (found := re.match(r"<\?xml\s[^>]*>\s*", before)) else ""
    text = etree.tostring(tree, encoding="unicode").replace("\n", line_end_of(before))
    text = declaration + text + before[len(before.rstrip()) :]
    return mark * (marked == "utf_8") + text.encode(encoding, "xmlcharrefreplace")


def tag_like(element: Element, name: str) -> str:
    """Returns the tag of that name in the element's namespace."""
    return etree.QName(etree.QName(element).namespace, name).text


def name_of(element: Element) -> str:
    """Returns the name without its namespace, or "" for a comment."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def insert_before(element: Element, new: Element) -> None:
    """Adds a sibling, with the same indentation."""
    previous = element.getprevious()
    new.tail = element.getparent().text if previous is None else previous.tail
    element.addprevious(new)


def items_of(element: Element, role_of: Callable[[Element], Role | None]) -> Items:
    """Returns an element's content. role_of: gives a child's role as a code, or None if the text inside it counts."""
    items: Items = [element.text or ""]
    for child in element:
        if role := role_of(child):
            items.append(Code(role, child))
        else:
            items += [Code("opens", child), *items_of(child, role_of), Code("closes", child)]
        items.append(child.tail or "")
    return items


def fill(element: Element, items: Items) -> None:
    """Makes these items, as `items_of` gives them, the element's content."""
    children = [copy.deepcopy(item.value) if isinstance(item, Code) else None for item in items]
    element.text, element[:], opened = None, [], [element]
    for item, child in zip(items, children, strict=True):
        parent = opened[-1]
        if isinstance(item, str):
            if len(parent):
                parent[-1].tail = (parent[-1].tail or "") + item
            else:
                parent.text = (parent.text or "") + item
        elif item.role == "closes":
            opened.pop()
        else:
            assert child is not None
            child.tail = None
            parent.append(child)
            if item.role == "opens":
                child.text, child[:] = None, []
                opened.append(child)


class Archive:
    """The parts of a docx or xlsx file."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                check_archive(name, archive.infolist())
                self._members = {member: archive.read(member) for member in archive.infolist()}
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise InputError(f"{name}: it cannot be opened ({error}). Save it again, without a password.") from None
        self.parts = {member.filename: content for member, content in self._members.items()}

    def roots(self, is_wanted: Callable[[str], Any]) -> Iterator[tuple[str, Element]]:
        return ((part, parsed(f"{self.name}/{part}", self.parts[part])) for part in self.parts if is_wanted(part))

    def with_parts(self, roots: Mapping[str, Element]) -> bytes:
        """Returns the archive with these parts replaced."""
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for member, content in self._members.items():
                root = roots.get(member.filename)
                archive.writestr(copy.copy(member), content if root is None else serialized(root, content))
        return file.getvalue()
