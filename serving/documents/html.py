"""Translates a web page, and makes it say its language, its direction and its encoding."""

import codecs
import re
from contextlib import suppress

from serving.documents import templates
from serving.documents.document import Document
from serving.documents.html_text import runs_of, translated_html
from serving.documents.html_tokens import HTML, without_template_code
from serving.documents.languages import is_right_to_left, require_source, target_tag
from serving.documents.markdown_blocks import FRONT_MATTER

_CHARSET = re.compile(rb"""(?i)<meta\b[^<>]*?charset\s*=\s*["']?([\w.:-]+)|^<\?xml[^<>]*encoding=["']([\w.-]+)""")
_DECLARED_WITHIN_BYTES, _JUDGED_CHARACTERS = 4_096, 100_000
_AS_BROWSERS_READ = {"iso8859-1": "cp1252", "ascii": "cp1252", "utf-16": "utf-8"}
_ROOT = re.compile(r"(?is)<!--.*?(?:-->|\Z)|(<html\b[^<>]*?)/?>")
_HEAD = re.compile(r"(?i)<head(?:\s[^<>]*)?>")


def declares_its_charset(document: Document) -> bool:
    """If it does, that becomes the document's encoding, unless another was given."""
    declared = _CHARSET.search(document.content[:_DECLARED_WITHIN_BYTES])
    if declared and document.encoding == "utf-8":
        with suppress(LookupError):
            name = codecs.lookup((declared[1] or declared[2]).decode()).name
            document.encoding = _AS_BROWSERS_READ.get(name, name)
    return bool(declared)


def translate_html(document: Document) -> bytes:
    declared = declares_its_charset(document)
    text = document.decoded()
    front = found[0] if (found := FRONT_MATTER.match(text)) else ""  # Jekyll's.
    body = text[len(front) :]
    runs = (items for _, _, items, _ in runs_of(body[:_JUDGED_CHARACTERS], HTML))
    texts = (" ".join(item for item in items if isinstance(item, str)) for items in runs)
    stated = _attribute("lang").search(body, *root.span(1)) if (root := _root(body)) else None
    require_source(document, texts, hinted=stated[2].strip("\"'") if stated else document.named_language)

    (body,) = translated_html(document, [body], first_lines=[front.count("\n") + 1])
    if not declared and document.content.isascii() and not body.isascii():  # A browser would guess, and mostly wrongly.
        body = _HEAD.sub(rf'\g<0><meta charset="{document.encoding}"/>', body, count=1)
    return document.encoded(front + _with_language(document, body), "xmlcharrefreplace")


def _root(text: str) -> re.Match[str] | None:
    return next((tag for tag in _ROOT.finditer(without_template_code(text, HTML)) if tag[1]), None)


def _attribute(name: str) -> re.Pattern[str]:
    return re.compile(rf"""(?i)(\s{name}\s*=\s*)("[^"]*"|'[^']*'|[^\s>]+)""")


def _with_language(document: Document, text: str) -> str:
    if not (tag := target_tag(document)) or not (root := _root(text)):
        return text
    start, direction = text[slice(*root.span(1))], "rtl" if is_right_to_left(tag) else "ltr"
    for name, value, is_needed in (
        ("lang", tag, True),
        ("xml:lang", tag, False),
        ("dir", direction, direction == "rtl"),
    ):
        if not (found := _attribute(name).search(start)):
            start += f' {name}="{value}"' * is_needed
        elif not templates.CODE.match(start, found.start(2) + (found[2][0] in "\"'")):  # The template then sets it.
            quote = found[2][0] if found[2][0] in "\"'" else ""
            start = f"{start[: found.end(1)]}{quote}{value}{quote}{start[found.end() :]}"
    return text[: root.start()] + start + text[root.end(1) :]
