"""Translates Apple's .stringsdict files, and gives each plural the target's forms."""

import copy

from model.errors import InputError
from serving.documents.document import Document
from serving.documents.languages import require_source
from serving.documents.messages import choosing
from serving.documents.messages.translating import Message, translate_messages
from serving.documents.plural_forms import categories_of
from serving.documents.xml_trees import Element, insert_before, parsed, serialized
from serving.segments import PLURAL_FORMS, Sense


def translate_stringsdict(document: Document) -> bytes:
    root = parsed(document.name, document.content)
    if root.tag != "plist" or root.find("dict") is None:
        raise InputError(
            f"{document.name}:{root.sourceline}: this is no property list of a dictionary. Save it as XML."
        )
    strings, messages = list[Element](), list[Message]()
    for key, entry in members_of(root.find("dict")).items():
        for holder in list(entry.iter("dict")):
            _add_forms(holder, document.language_tags[1])
            members = {name: one for name, one in members_of(holder).items() if one.tag == "string" and one.text}
            plural = members["other"].text if is_plural(holder) else None
            for name, string in members.items():
                if not name.endswith("TypeKey"):
                    sense = Sense(key, name if plural and name in PLURAL_FORMS else "")
                    syntax = choosing.if_formatted(plural or string.text)
                    strings.append(string)
                    messages.append(Message(string.text, string.sourceline, sense, syntax, plural))
    require_source(document, (message.text for message in messages), hinted=document.named_language)
    for string, answer in zip(strings, translate_messages(document, messages), strict=True):
        string.text = answer.text
    return serialized(root, document.content)


def members_of(holder: Element) -> dict[str, Element]:
    elements = list(holder.iterchildren("*"))
    return {key.text or "": value for key, value in zip(elements[::2], elements[1::2], strict=False)}


def is_plural(holder: Element) -> bool:
    texts = {name: member.text for name, member in members_of(holder).items()}
    return texts.get("NSStringFormatSpecTypeKey") == "NSStringPluralRuleType" and bool(texts.get("other"))


def _add_forms(holder: Element, target: str) -> None:
    members = members_of(holder)
    for form in categories_of(target) if is_plural(holder) else ():
        if form not in members:
            key = next(members["other"].itersiblings("key", preceding=True))
            (new_key := copy.deepcopy(key)).text = form
            insert_before(key, new_key)
            insert_before(key, copy.deepcopy(members["other"]))
