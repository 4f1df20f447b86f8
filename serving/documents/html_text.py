"""Translates the text and the attributes of some HTML or XML in place."""

import html
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from serving.documents import templates
from serving.documents.codes import Code, Items, Role, has_text, written
from serving.documents.document import Document, line_finder, spliced
from serving.documents.html_tokens import HTML, Dialect, Token, tokens_of, without_template_code
from serving.documents.inline import Text, translate_items

_ATTRIBUTE = re.compile(r"""\s([^\s=/>]+)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""")
_SPACES = re.compile(r"[ \t\r\n\f]+")
_ALWAYS_TEXT = {"alt", "title", "placeholder", "label", "abbr"} | {
    f"aria-{name}" for name in ("label", "description", "placeholder", "roledescription", "valuetext")
}
_DESCRIBING = re.compile(r"(?:(?:og|twitter):)?(?:description|keywords|title|image:alt)")


class Stretch(NamedTuple):
    start: int
    end: int
    items: Items
    line: int


def translated_html(
    document: Document, texts: Sequence[str], dialect: Dialect = HTML, first_lines: Sequence[int] = ()
) -> list[str]:
    """Returns each piece of markup with its text translated. first_lines: where each begins in its file."""
    first_lines = first_lines or [1] * len(texts)
    if dialect.is_html:
        texts = _rewritten(document, texts, first_lines, partial(_attributes, dialect=dialect), _quoted)
    return _rewritten(document, texts, first_lines, partial(runs_of, dialect=dialect), partial(_as_text, dialect))


def _rewritten(
    document: Document,
    texts: Sequence[str],
    first_lines: Sequence[int],
    stretches_of: Callable[[str], Iterator[Stretch]],
    write: Callable[[str, Items], str],
) -> list[str]:
    """write: gives the new text of a stretch from its old one and its translation."""
    found = [(number, stretch) for number, text in enumerate(texts) for stretch in stretches_of(text)]
    wanted = [Text(stretch.items, first_lines[number] + stretch.line - 1) for number, stretch in found]
    changes: list[list[tuple[int, int, str]]] = [[] for _ in texts]
    for (number, (start, end, *_)), new in zip(found, translate_items(document, wanted), strict=True):
        if new.is_changed:
            changes[number].append((start, end, write(texts[number][start:end], new.items)))
    return list(map(spliced, texts, changes))


def _as_text(dialect: Dialect, _: str, items: Items) -> str:
    return written(items, partial(_escaped, dialect)).strip()


def _quoted(old: str, items: Items) -> str:
    quote = "'" if old[0] == "'" else '"'  # A template's code may have the other.
    return quote + written(items, html.escape) + quote


def _escaped(dialect: Dialect, text: str) -> str:
    return html.escape(text, quote=False).replace("\xa0", "&nbsp;" if dialect.is_html else "\xa0")


def runs_of(text: str, dialect: Dialect) -> Iterator[Stretch]:
    """Yields each stretch with text between the tags of blocks."""
    line_of = line_finder(text)
    grouped = itertools.groupby(tokens_of(without_template_code(text, dialect), dialect), lambda token: token.is_block)
    for run in (list(run) for is_block, run in grouped if not is_block):
        if has_text(items := _items(text, run, dialect)):
            raw = text[run[0].start : run[-1].end]
            start = run[0].start + len(raw) - len(raw.lstrip())
            yield Stretch(start, run[0].start + len(raw.rstrip()), items, line_of(start))


def _items(text: str, run: list[Token], dialect: Dialect) -> Items:
    roles, opened = dict[int, Role](), list[int]()
    for index, token in enumerate(run):  # A tag without its partner in this stretch is only a mark.
        if token.kind == "opens":
            opened.append(index)
        elif token.kind == "closes" and opened and run[opened[-1]].name == token.name:
            roles |= {opened.pop(): "opens", index: "closes"}
        elif token.kind == "void":
            roles[index] = "break" if token.name == "br" else "mark" if token.name == "wbr" else "word"
    items = list[str | Code]()
    for index, token in enumerate(run):
        raw = text[token.start : token.end]
        if token.kind != "text":
            items.append(Code(roles.get(index, "mark"), raw))
        elif dialect.is_html:
            items += [_SPACES.sub(" ", item) if isinstance(item, str) else item for item in _with_template_code(raw)]
        else:
            items.append(html.unescape(raw))
    return items


def _with_template_code(raw: str) -> Items:
    items, position = list[str | Code](), 0
    for code in templates.CODE.finditer(raw):
        items += [html.unescape(raw[position : code.start()]), Code(templates.role_of(code[0]), code[0])]
        position = code.end()
    return [*items, html.unescape(raw[position:])]


def _is_text(name: str, token: Token) -> bool:
    """Whether HTML defines this attribute as translatable."""
    given = token.attributes
    if name == "value":
        return token.name == "input" and given.get("type") in ("submit", "button", "reset")
    if name == "content":
        return token.name == "meta" and bool(_DESCRIBING.fullmatch(given.get("name") or given.get("property", "")))
    return name in _ALWAYS_TEXT


def _attributes(text: str, dialect: Dialect) -> Iterator[Stretch]:
    line_of, readable = line_finder(text), without_template_code(text, dialect)
    for token in (token for token in tokens_of(readable, dialect) if token.attributes and not token.is_barred):
        for found in _ATTRIBUTE.finditer(readable, token.start, token.tag_end):
            raw = text[found.start(2) : found.end(2)]
            items = _with_template_code(raw[1:-1] if raw[0] in "\"'" else raw)
            if _is_text(found[1].lower(), token) and has_text(items):
                yield Stretch(*found.span(2), items, line_of(found.start(2)))
