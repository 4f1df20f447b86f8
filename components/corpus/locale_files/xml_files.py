"""What the formats in XML share. lxml tells no offsets, and writing a tree anew would respell the whole file."""

import copy
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Self
from xml.sax.saxutils import escape, quoteattr

from lxml import etree

from components.corpus.locale_files.outline import Node, Outline, OutlinedFile, Path
from model.errors import InputError
from serving.documents.xml_trees import Element, name_of, parsed

_COMMENT = r"<!--(?s:(?!-->).)*+-->"
_MARKUP = re.compile(
    rf"""{_COMMENT}|<!\[CDATA\[(?s:.*?)\]\]>|<\?(?s:.*?)\?>|<!DOCTYPE[^\[>]*(?:\[(?s:.*?)\]\s*)?>"""
    r"""|(?P<tag><(?:[^"'>]++|"[^"]*+"|'[^']*+')*+>)"""
)


def extents_in(name: str, text: str, root: Element) -> dict[Element, tuple[int, int]]:
    """Returns where each element stands in the text that it was parsed from."""
    extents, opened = list[tuple[int, int]](), list[int]()
    for tag in (found for found in _MARKUP.finditer(text) if found["tag"]):
        if tag[0][1] == "/":
            number = opened.pop()
            extents[number] = extents[number][0], tag.end()
        else:
            opened += [len(extents)] * (tag[0][-2] != "/")
            extents.append(tag.span())
    if len(elements := list(root.iter(etree.Element))) != len(extents):
        raise InputError(f"{name}: an entity of its own stands for elements. Write them out.")
    return dict(zip(elements, extents, strict=True))


def raw_of(element: Element) -> str:
    """Returns the content as XML that declares the namespaces that it uses."""
    children = (etree.tostring(copy.deepcopy(child), encoding="unicode") for child in element)
    return escape(element.text or "") + "".join(children)


def set_raw(element: Element, raw: str) -> None:
    holder = parsed("transloom.lock", f"<a>{raw}</a>".encode())
    element.text, element[:] = holder.text, list(holder)


class XmlFile(OutlinedFile):
    root_name: str

    def read(self) -> None:
        self.root, self.paths = parsed(self.document.name, self.document.content), {}
        self.document.encoding = self.root.getroottree().docinfo.encoding
        if name_of(self.root) != self.root_name:
            raise self.document.error(
                self.root.sourceline, f"its root is not <{self.root_name}>", "Leave it out of sync.files"
            )

    def elements(self) -> Iterable[tuple[Path, Element, Element]]:
        """Yields each node's path, with its first and its last element."""
        raise NotImplementedError

    @cached_property
    def outline(self) -> Outline:
        extents = extents_in(self.document.name, text := self.document.decoded(), self.root)
        nodes = {path: Node(extents[first][0], extents[last][1]) for path, first, last in self.elements()}
        return Outline(text, {(): Node(*extents[self.root]), **nodes}, _COMMENT, r"[ \t]*<")

    def encoded(self, text: str) -> bytes:
        return self.document.encoded(text, "xmlcharrefreplace")

    def joined(self, fresh: Self, paths: set[Path]) -> Self:
        if () not in self.outline.children:
            return fresh
        text = self.outline.with_nodes(fresh.outline, paths)
        end = re.compile(r"[^\s>]+").match(text, self.outline.nodes[()].start).end()  # type: ignore[union-attr]
        lacking = {prefix: uri for prefix, uri in fresh.root.nsmap.items() if prefix and prefix not in self.root.nsmap}
        declared = (f" xmlns:{key}={quoteattr(uri)}" for key, uri in lacking.items() if re.search(f"[< ]{key}:", text))
        return self.like(self.encoded(text[:end] + "".join(declared) + text[end:]))
