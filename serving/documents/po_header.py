"""Completes the header of a PO file, so that msgfmt takes it and a program finds its plural rule."""

import re
from collections.abc import Mapping

from serving.documents.document import Document
from serving.documents.languages import is_language, require_languages, require_target, target_tag
from serving.documents.plural_forms import count_of, gettext_rule

_MODIFIERS = {"sr_Latn": "sr@latin", "zh_Hans": "zh_CN", "zh_Hant": "zh_TW"}
_CHARSET = re.compile(r"charset=(?!CHARSET\b|(?i:us-)?(?i:ascii)\b)[\w.-]")
IN_UTF_8 = {"Content-Type": "text/plain; charset=UTF-8"}


def missing_fields(document: Document, header: Mapping[str, str], is_empty: bool) -> dict[str, str]:
    """Returns what the header must say and does not. is_empty: the file has no translation yet.

    Raises `InputError` if it names another language. An empty catalogue of the source's own is a template.
    """
    fields, language = {} if _CHARSET.search(header.get("content-type", "")) else dict(IN_UTF_8), header.get("language")
    if "INTEGER" in header.get("plural-forms", ""):
        require_languages(document)
    if not document.languages:
        return fields
    source, target = document.languages.source, document.languages.target
    is_template = is_empty and is_language(language, source) and not is_language(language, target)
    require_target(document, None if is_template else language)
    if is_template or not is_language(language, target):
        fields["Language"] = _MODIFIERS.get(tag := target_tag(document, "_") or "", tag)
    # Templates come with the rule of English. Where people have translated, their forms follow the stated one.
    count = count_of(header.get("plural-forms", ""))
    if not count or ("Language" in fields and is_empty and (is_template or count <= 2)):
        fields["Plural-Forms"] = gettext_rule(target)
    return fields


def with_fields(header: str, fields: Mapping[str, str]) -> str:
    """Returns the header's text with these fields, each in its old place or else at the end."""
    header += "\n" * bool(header and not header.endswith("\n"))
    for name, value in fields.items():
        line = f"{name}: {value}\n"
        header, count = re.subn(rf"(?im)^{name}:.*\n", line, header)
        header += line * (not count)
    return header
