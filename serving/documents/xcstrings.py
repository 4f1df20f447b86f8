"""Adds the target language to a string catalogue of Xcode."""

import json
import re
from collections.abc import Iterator
from typing import Any

from model.errors import InputError
from serving.documents.document import COPIED, FROM_MEMORY, SKIPPED, Document, line_end_of
from serving.documents.json_resources import loaded
from serving.documents.languages import require_languages, require_source, target_tag
from serving.documents.messages import choosing
from serving.documents.messages.translating import Message, translate_messages
from serving.documents.plural_forms import categories_of
from serving.segments import Sense

type Node = dict[str, Any]  # Of one language: a `stringUnit`, or `variations` and `substitutions` of further nodes.

AS_XCODE_NAMES = {"zh": "zh-Hans", "zh-CN": "zh-Hans", "zh-TW": "zh-Hant"}


def translate_xcstrings(document: Document) -> bytes:
    catalogue = loaded(document, text := document.decoded())
    require_languages(document)
    tag = target_tag(document) or ""
    try:
        source, units = catalogue["sourceLanguage"], list[tuple[Node, Message]]()
        require_source(document, (), source)
        for key, entry in catalogue["strings"].items():
            found = list(_open_units(entry, key, source, AS_XCODE_NAMES.get(tag, tag)))
            document.counts[SKIPPED] += not found
            units += found
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{document.name}: this is no string catalogue ({error!r}). Save it again with Xcode."
        ) from None
    for (node, _), answer in zip(units, translate_messages(document, [message for _, message in units]), strict=True):
        # Xcode shows a unit that is `new` as open, and a missing form of a plural would not build.
        state = {FROM_MEMORY: "translated", COPIED: "translated", SKIPPED: "new"}.get(answer.outcome, "needs_review")
        node["stringUnit"] = {"state": state, "value": answer.text}
    return document.encoded(as_xcode_writes(catalogue).replace("\n", line_end_of(text)) + text[len(text.rstrip()) :])


def _open_units(entry: Node, key: str, source: str, target: str) -> Iterator[tuple[Node, Message]]:
    languages = entry.get("localizations", {})
    ours = languages.get(source) or {"stringUnit": {"value": key}}  # Without one, the key is the text.
    is_wanted = entry.get("shouldTranslate", True) and entry.get("extractionState") != "stale"
    if is_wanted and key.strip() and "stringSet" not in ours:
        theirs = languages.get(target, {})
        entry["localizations"] = dict(sorted((languages | {target: theirs}).items()))
        yield from _units(ours, theirs, Message("", key, Sense(key if source in languages else "")), target)


def _units(ours: Node, theirs: Node, message: Message, target: str) -> Iterator[tuple[Node, Message]]:
    """Gives the target's node the shape of the source's, and yields its parts that have no translation."""
    unit = theirs.get("stringUnit", {})
    is_translated = unit.get("value") and unit.get("state") != "new"
    if "stringUnit" in ours and not is_translated and "variations" not in theirs:
        theirs["stringUnit"], text = {}, str(ours["stringUnit"]["value"])
        yield theirs, message._replace(text=text, syntax=choosing.if_formatted(message.plural or text))
    elif is_translated and "substitutions" not in theirs:
        return  # A person has chosen another shape.
    for name, substitution in ours.get("substitutions", {}).items():
        settings = {key: value for key, value in substitution.items() if key != "variations"}
        yield from _units(
            substitution, theirs.setdefault("substitutions", {}).setdefault(name, settings), message, target
        )
    for kind, variants in ours.get("variations", {}).items():
        other = variants.get("other") if kind == "plural" else None
        added = theirs.setdefault("variations", {}).setdefault(kind, {})
        for name in sorted({*variants, *(categories_of(target) if other else ())}):
            sense = message.sense._replace(plural_form=name) if other else message.sense
            inner = message._replace(sense=sense, plural=other and other.get("stringUnit", {}).get("value"))
            yield from _units(variants.get(name, other), added.setdefault(name, {}), inner, target)


def as_xcode_writes(catalogue: Node) -> str:
    text = json.dumps(catalogue, ensure_ascii=False, indent=2, separators=(",", " : "))
    return re.sub(r"(?m)^( *)(.* : )\{\}(,?)$", r"\1\2{\n\n\1}\3", text)
