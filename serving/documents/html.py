"""Translates the text of HTML or XML in place. The standard parser gives positions, so no tag is rewritten."""

import html
import itertools
import re
from dataclasses import dataclass
from functools import partial
from html.parser import HTMLParser
from typing import Any

from serving.documents.document import Document, spliced
from serving.documents.inline import Code, Items, has_text, translate_items
from serving.text.markup import BLOCK_ELEMENTS, CODE_ELEMENTS

_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_ATTRIBUTE = re.compile(r"""(\s[^\s=/>]+)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""")
_SPACES = re.compile(r"[ \t\r\n\f]+")


@dataclass(frozen=True)
class Dialect:
    """What the elements mean, by their names in lower case."""

    copied: frozenset[str] = frozenset()
    blocks: frozenset[str] = frozenset()  # Their tags end a sentence.
    is_html: bool = False
    # An element with no text beside it is a block too, unless it is among `inline`.
    detects_outline: bool = False
    inline: frozenset[str] = frozenset()


HTML = Dialect(
    frozenset({*CODE_ELEMENTS, "math", "svg", "textarea"}),
    frozenset({*BLOCK_ELEMENTS, "base", "link", "meta", "noscript", "template"} - {"br"}),
    is_html=True,
)


@dataclass
class _Token:
    start: int
    kind: str  # `text`, `opens`, `closes`, or `other` for a comment and the like
    name: str = ""
    is_copied: bool = False
    end: int = 0
    is_block: bool = False


class _Tokens(HTMLParser):
    def __init__(self, text: str, dialect: Dialect) -> None:
        super().__init__()
        self._dialect = dialect
        self.found: list[_Token] = []
        self._lines = [0, *(line_end.end() for line_end in re.finditer("\n", text))]
        self.feed(text)
        self.close()
        for token, end in zip(self.found, [*(token.start for token in self.found[1:]), len(text)], strict=False):
            token.end = end

    def set_cdata_mode(self, *arguments: Any, **options: Any) -> None:
        if self._dialect.is_html:  # In XML, `<style>` and `<title>` are elements like any other.
            super().set_cdata_mode(*arguments, **options)

    def _add(self, kind: str, name: str = "", is_copied: bool = False) -> None:
        line, column = self.getpos()
        start = self._lines[line - 1] + column
        self.found.append(_Token(start, kind, name, is_copied, is_block=name in self._dialect.blocks))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]], is_void: bool = False) -> None:
        given = {name: (value or "").lower() for name, value in attrs}
        is_copied = given.get("translate") == "no" or "notranslate" in given.get("class", "").split()
        is_void |= self._dialect.is_html and tag in _VOID
        self._add("void" if is_void else "opens", tag, is_copied or tag in self._dialect.copied)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs, is_void=True)

    def handle_endtag(self, tag: str) -> None:
        self._add("closes", tag)

    def handle_data(self, data: str) -> None:
        self._add("text")

    def handle_comment(self, data: str) -> None:
        self._add("other")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


def translate_html(document: Document) -> bytes:
    text = translated_html(document, [document.decoded()])[0]
    if document.languages and document.counts["translated"]:
        stated = rf"""(?i)(<html\b[^>]*?\slang=["']?){re.escape(document.languages.source)}(?:-\w+)*\b"""
        text = re.sub(stated, rf"\g<1>{document.languages.target}", text, count=1)
    return document.encoded(text)


def translated_html(document: Document, texts: list[str], dialect: Dialect = HTML) -> list[str]:
    """Returns each piece of markup with its text translated and, in HTML, its `alt` and `title` attributes."""
    texts = _with_attributes(document, texts, dialect) if dialect.is_html else texts
    runs = [(number, run) for number, text in enumerate(texts) for run in _runs(text, dialect)]
    translations = translate_items(document, [_items(texts[number], run, dialect) for number, run in runs])
    changes: list[list[tuple[int, int, str]]] = [[] for _ in texts]
    for (number, run), translation in zip(runs, translations, strict=True):
        if translation.is_changed:
            raw = texts[number][run[0].start : run[-1].end]
            parts = (_escaped(item, dialect) if isinstance(item, str) else item.value for item in translation.items)
            start, end = run[0].start + len(raw) - len(raw.lstrip()), run[0].start + len(raw.rstrip())
            changes[number].append((start, end, "".join(parts).strip()))
    return list(map(spliced, texts, changes))


def _escaped(text: str, dialect: Dialect) -> str:
    return html.escape(text, quote=False).replace("\xa0", "&nbsp;" if dialect.is_html else "\xa0")


def _tokens(text: str, dialect: Dialect) -> list[_Token]:
    """Returns the tokens, with each element that is copied as one."""
    tokens, found = list[_Token](), iter(_Tokens(text, dialect).found)
    for token in found:
        depth = token.kind == "opens" and token.is_copied
        while depth and (inner := next(found, None)):
            depth += {"opens": 1, "closes": -1}.get(inner.kind, 0) * (inner.name == token.name)  # type: ignore[assignment]
            token.kind, token.end = "void", inner.end
        tokens.append(token)
    return tokens


def _with_attributes(document: Document, texts: list[str], dialect: Dialect) -> list[str]:
    found = [
        (number, attribute)
        for number, text in enumerate(texts)
        for token in _tokens(text, dialect)
        if token.kind in ("opens", "void") and not token.is_copied
        for attribute in _ATTRIBUTE.finditer(text, token.start, token.end)
        if attribute[1].strip().lower() in ("alt", "title") and attribute[2].strip("\"' ")
    ]
    values = [html.unescape(value[1:-1] if (value := attribute[2])[0] in "\"'" else value) for _, attribute in found]
    changes: list[list[tuple[int, int, str]]] = [[] for _ in texts]
    for (number, attribute), value, answer in zip(found, values, document.translate(values), strict=True):
        if answer.text != value:
            changes[number].append((*attribute.span(2), f'"{html.escape(answer.text)}"'))
    return list(map(spliced, texts, changes))


def _mark_outline(text: str, tokens: list[_Token], inline: frozenset[str]) -> None:
    """Makes a block of each element that has no text beside it, in its parent or further out."""
    root = _Token(0, "opens")
    opened, parents, with_text = [root], list[_Token](), set[int]()
    for token in tokens:
        if token.kind == "closes" and token.name == opened[-1].name:
            opened.pop()
        parents.append(opened[-1])
        if token.kind == "opens":
            opened.append(token)
        elif token.kind == "text" and text[token.start : token.end].strip():
            with_text.add(id(opened[-1]))
    for token, parent in zip(tokens, parents, strict=True):
        if id(parent) in with_text or token.name in inline:
            with_text.add(id(token))
        elif token.name:
            token.is_block = True


def _runs(text: str, dialect: Dialect) -> list[list[_Token]]:
    """Returns the stretches between the tags of blocks that have text."""
    tokens = _tokens(text, dialect)
    if dialect.detects_outline:
        _mark_outline(text, tokens, dialect.inline)
    grouped = itertools.groupby(tokens, lambda token: token.is_block)
    runs = (list(run) for is_block, run in grouped if not is_block)
    return [run for run in runs if has_text(_items(text, run, dialect))]


def _items(text: str, run: list[_Token], dialect: Dialect) -> Items:
    roles, opened = dict[int, str](), list[int]()
    for index, token in enumerate(run):  # A tag without its partner in this stretch is only a mark.
        if token.kind == "opens":
            opened.append(index)
        elif token.kind == "closes" and opened and run[opened[-1]].name == token.name:
            roles |= {opened.pop(): "opens", index: "closes"}
        elif token.kind == "void":
            roles[index] = "break" if token.name == "br" else "mark" if token.name == "wbr" else "word"
    spaced = partial(_SPACES.sub, " ") if dialect.is_html else str
    return [
        spaced(html.unescape(text[token.start : token.end]))
        if token.kind == "text"
        else Code(roles.get(index, "mark"), text[token.start : token.end])  # type: ignore[arg-type]
        for index, token in enumerate(run)
    ]
