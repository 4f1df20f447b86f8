"""Translates the resources of .NET."""

from model.errors import InputError
from serving.documents.document import SKIPPED, Document
from serving.documents.languages import require_source
from serving.documents.messages import choosing
from serving.documents.messages.message_format import HAS_AN_ARGUMENT
from serving.documents.messages.placeholders import FORMAT_STRING
from serving.documents.messages.translating import Message, translate_messages
from serving.documents.senses import sense_of_key
from serving.documents.xml_trees import Element, parsed, serialized


def is_text(data: Element) -> bool:
    """Other resources are pictures, sizes and a form's own names."""
    is_string = data.get("type", "System.String").partition(",")[0].endswith("String")
    return is_string and not (data.get("mimetype") or data.get("name", "").startswith(">>"))


def is_wanted(data: Element) -> bool:
    return is_text(data) and "{Locked}" not in data.findtext("comment", "")


def translate_resx(document: Document) -> bytes:
    root = parsed(document.name, document.content)
    if root.tag != "root":
        raise InputError(f"{document.name}:{root.sourceline}: this is no .resx file, since its root is <{root.tag}>.")
    values = [value for value in root.iterfind("data/value") if value.text and value.text.strip()]
    wanted = [value for value in values if is_wanted(value.getparent())]
    document.counts[SKIPPED] += len(values) - len(wanted)
    require_source(document, (value.text for value in wanted), hinted=document.named_language)
    for value, answer in zip(wanted, translate_messages(document, list(map(_message, wanted))), strict=True):
        if answer.text != value.text:
            value.text = answer.text
    return serialized(root, document.content)


def _message(value: Element) -> Message:
    syntax = FORMAT_STRING if HAS_AN_ARGUMENT.search(value.text) else choosing.by_text(value.text)
    return Message(value.text, value.sourceline, sense_of_key([value.getparent().get("name", "")]), syntax)
