"""Translates Word documents. It edits the XML itself, since python-docx does not reach notes or the runs of links."""

import copy
import re
from collections import Counter

from lxml import etree

from model.errors import InputError
from serving.documents import docx_language
from serving.documents.codes import Code, Items, has_text
from serving.documents.document import Document
from serving.documents.inline import Text, translate_items
from serving.documents.languages import require_source
from serving.documents.xml_trees import XML_SPACE, Archive, Element, name_of, tag_like

WITH_TEXT = re.compile(r"word/(?:document\d*|header\d*|footer\d*|footnotes|endnotes)\.xml")
_STYLES = "word/styles.xml"
_AROUND_RUNS = ("hyperlink", "ins", "smartTag", "sdt", "sdtContent", "fldSimple", "moveTo", "customXml")
_UNSEEN = ("lang", "noProof")  # These differ between runs that look the same.
_BREAKS = ("br", "cr", "tab", "ptab")


def translate_docx(document: Document) -> bytes:
    archive = Archive(document.name, document.content)
    roots = dict(archive.roots(WITH_TEXT.fullmatch))
    if not roots:
        raise InputError(f"{document.name}: it holds no Word document. Save it as .docx.")
    found = (Paragraph(element) for root in roots.values() for element in root.iter(tag_like(root, "p")))
    paragraphs = [paragraph for paragraph in found if has_text(paragraph.items)]
    words = ("".join(item for item in paragraph.items if isinstance(item, str)) for paragraph in paragraphs)
    require_source(document, words, hinted=document.named_language)  # Its own tags are often those of its template.
    texts = [Text(paragraph.items, f"paragraph {number}") for number, paragraph in enumerate(paragraphs, 1)]
    for paragraph, translation in zip(paragraphs, translate_items(document, texts), strict=True):
        if translation.is_changed:
            paragraph.rewrite(translation.items)
    if target := document.language_tags[1]:
        roots |= dict(archive.roots(_STYLES.__eq__))
        for root in roots.values():
            docx_language.set_language(root, target)
        for paragraph in paragraphs:
            docx_language.set_direction(paragraph.element, target)
    return archive.with_parts(roots)


def _look(run: Element) -> tuple:
    properties = (found for found in run.iterfind("{*}rPr/*") if name_of(found) not in _UNSEEN)
    return tuple(sorted((name_of(found), *sorted(found.attrib.items())) for found in properties))


def _usual_run(paragraph: Element) -> Element | None:
    """Returns a run of plain text, or else one that looks like most of the text."""
    lengths, runs = Counter[tuple](), {}
    for text in paragraph.iterfind("{*}r/{*}t"):
        runs[look := _look(text.getparent())] = text.getparent()
        lengths[look] += len(text.text or "")
    return runs[max(runs, key=lambda look: (not look, lengths[look]))] if runs else None


class Paragraph:
    """A paragraph as text and codes. A run that looks unlike most of the text stands between a pair of codes."""

    def __init__(self, element: Element) -> None:
        self.element, self.items, self._usual = element, list[str | Code](), _usual_run(element)
        self._add(element)

    def _add(self, parent: Element) -> None:
        for child in parent:
            if (name := name_of(child)) in _AROUND_RUNS:
                self.items.append(Code("opens", child))
                self._add(child)
                self.items.append(Code("closes", child))
            elif name == "r":
                for content in child:
                    self._add_content(child, content)
            elif name not in ("pPr", "proofErr"):  # The spelling marks are those of the old words.
                self.items.append(Code("word" if name.startswith("oMath") else "mark", child))

    def _add_content(self, run: Element, content: Element) -> None:
        if (name := name_of(content)) in ("rPr", "lastRenderedPageBreak", "softHyphen"):
            return
        if name not in ("t", "noBreakHyphen"):
            self.items.append(Code("break" if name in _BREAKS else "mark", (run, content)))
            return
        text, last = content.text or "‑" * (name != "t"), self.items[-1] if self.items else ""
        if _look(run) == (() if self._usual is None else _look(self._usual)):
            self.items.append(text)
        elif (
            isinstance(last, Code)
            and last.role == "closes"
            and name_of(last.value) == "r"
            and _look(last.value) == _look(run)
        ):
            self.items.insert(-1, text)  # Word cuts runs at every edit.
        else:
            self.items += [Code("opens", run), text, Code("closes", run)]

    def rewrite(self, items: Items) -> None:
        """Elements are moved and not copied, since a text box among them has paragraphs of its own."""
        paragraph = self.element
        parents, models = [paragraph], [self._usual]
        paragraph[:] = paragraph.findall("{*}pPr")
        for item in items:
            if isinstance(item, str):
                text = etree.SubElement(
                    self._run(parents[-1], models[-1]), tag_like(paragraph, "t"), {XML_SPACE: "preserve"}
                )
                text.text = item
            elif isinstance(item.value, tuple):
                self._run(parents[-1], item.value[0]).append(item.value[1])
            elif item.role == "closes":
                (models if name_of(item.value) == "r" else parents).pop()
            elif item.role == "opens" and name_of(item.value) == "r":
                models.append(item.value)
            else:
                parents[-1].append(item.value)
                if item.role == "opens":
                    item.value[:] = []
                    parents.append(item.value)

    def _run(self, parent: Element, model: Element | None) -> Element:
        run = etree.SubElement(parent, tag_like(self.element, "r"))
        run.extend([] if model is None else map(copy.deepcopy, model.findall("{*}rPr")))
        return run
