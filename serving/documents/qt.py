"""Fills the empty translations of a file of Qt Linguist."""

import itertools
import re

from lxml import etree

from model.errors import InputError
from serving.documents.document import (
    COPIED,
    DRAFT_NOTE,
    DRAFTED,
    FROM_MEMORY,
    SKIPPED,
    Answer,
    Document,
    NotADocumentError,
)
from serving.documents.languages import is_language, require_source, require_target, target_tag
from serving.documents.messages.placeholders import QT
from serving.documents.messages.translating import Message, translate_messages
from serving.documents.plural_forms import PluralForms, count_of, qt_rule
from serving.documents.senses import qt_context
from serving.documents.xml_trees import Element, insert_before, parsed, serialized
from serving.segments import Sense


def translate_qt(document: Document) -> bytes:
    if not re.match(rb"[^A-Za-z<]*<\x00?[?!T]", document.content):
        raise NotADocumentError(f"{document.name}: of .ts files, only those of Qt Linguist are translated.")
    root = parsed(document.name, document.content)
    if root.tag != "TS":
        raise InputError(f"{document.name}:{root.sourceline}: this is not Qt's XML, since its root is <{root.tag}>.")
    units = [unit for unit in root.iterfind("context/message") if unit.findtext("source", "").strip()]
    empty = list(filter(_is_open, units))
    document.counts[SKIPPED] += len(units) - len(empty)
    require_source(document, (unit.findtext("source") for unit in units), root.get("sourcelanguage"))
    language = root.get("language", "")
    if document.languages and (not language or (is_language(language, document.languages.source) and empty == units)):
        root.set("language", language := target_tag(document, "_") or "")
    require_target(document, language)

    forms = PluralForms(rule := qt_rule(language), language).categories(count_of(rule) or 2)
    names = {context: context.findtext("name", "") for context in root.iterfind("context")}
    messages = [_messages(unit, names[unit.getparent()], forms) for unit in empty]
    answers = iter(translate_messages(document, list(itertools.chain(*messages))))
    found = [(unit, [next(answers) for _ in own]) for unit, own in zip(empty, messages, strict=True)]
    filled = [(unit, own) for unit, own in found if all(answer.outcome != SKIPPED for answer in own)]
    for (unit, own), note in zip(filled, document.review_notes([own for _, own in filled]), strict=True):
        _fill(unit, own, note)
    return serialized(root, document.content)


def _is_open(unit: Element) -> bool:
    if (translation := unit.find("translation")) is None:
        return True
    return translation.get("type") not in ("obsolete", "vanished") and not "".join(translation.itertext()).strip()


def _messages(unit: Element, name: str, forms: list[str]) -> list[Message]:
    context = qt_context(name, unit.findtext("comment", ""))
    message = Message(text := unit.findtext("source"), unit.sourceline, Sense(context), QT)
    if unit.get("numerus") != "yes":
        return [message]
    return [message._replace(sense=Sense(context, form), plural=text) for form in forms]


def _fill(unit: Element, answers: list[Answer], note: str | None) -> None:
    if (translation := unit.find("translation")) is None:
        translation = etree.SubElement(unit, "translation")
    if unit.get("numerus") == "yes":
        inner, outer = (
            translation.text if len(translation) else None,
            translation[-1].tail if len(translation) else None,
        )
        translation.text, translation[:] = inner, [etree.Element("numerusform") for _ in answers]
        for form, answer in zip(translation, answers, strict=True):
            form.text, form.tail = answer.text, inner
        translation[-1].tail = outer
    else:
        translation.text, translation[:] = answers[0].text, []
    outcomes = {answer.outcome for answer in answers}
    translation.attrib.clear()
    if not outcomes <= {FROM_MEMORY, COPIED}:
        translation.set("type", "unfinished")  # lrelease takes it all the same, and Linguist shows it as open.
    if notes := [*filter(None, (DRAFT_NOTE * (DRAFTED in outcomes), note))]:
        if (comment := unit.find("translatorcomment")) is None:
            insert_before(translation, comment := etree.Element("translatorcomment"))
        comment.text = "\n".join(filter(None, (comment.text, *notes)))
