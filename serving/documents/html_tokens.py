"""Cuts HTML or XML into tokens with their positions, so that no tag has to be rewritten."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Any

from serving.documents import templates
from serving.text.markup import BLOCK_ELEMENTS, CODE_ELEMENTS

_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_FILLER = "\uf8ff"  # In the place of each character of a template's code, which no parser of HTML could read.
_CELLS, _SECTIONS = {"td", "th", "tr"}, {"tbody", "tfoot", "thead"}
# The elements that may lack their end tag, each with the start tags that end it.
_ENDED_BY = {
    "li": {"li"},
    "dd": {"dd", "dt"},
    "dt": {"dd", "dt"},
    **dict.fromkeys(("td", "th"), _CELLS | _SECTIONS),
    "tr": {"tr", *_SECTIONS},
    **dict.fromkeys((*_SECTIONS, "caption"), _SECTIONS),
    "option": {"option", "optgroup"},
    "optgroup": {"optgroup"},
    "p": {*BLOCK_ELEMENTS} - {"br", "button", "script", "select", "option", "optgroup", "style"},
    "head": {"body"},
}
_SCOPES = ("ul", "ol", "menu", "dl", "table", "select")  # Inside these, such a start tag is theirs.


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


@dataclass(slots=True)
class Token:
    start: int
    kind: str  # `text`, `opens`, `closes`, `void`, or `other` for a comment and the like
    name: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    end: int = 0
    tag_end: int = 0  # An element that is copied is one token, which goes on past its start tag.
    is_block: bool = False

    @property
    def is_barred(self) -> bool:
        return self.attributes.get("translate") == "no" or "notranslate" in self.attributes.get("class", "").split()


def without_template_code(text: str, dialect: Dialect) -> str:
    """Returns a text of the same length."""
    return templates.CODE.sub(lambda code: _FILLER * len(code[0]), text) if dialect.is_html else text


def tokens_of(text: str, dialect: Dialect) -> list[Token]:
    """Returns the tokens, with each element that is copied as one. text: without template code."""
    tokens = list(_with_copied_elements(_Parser(text, dialect).found, dialect))
    if dialect.detects_outline:
        _mark_outline(text, tokens, dialect.inline)
    return tokens


class _Parser(HTMLParser):
    def __init__(self, text: str, dialect: Dialect) -> None:
        super().__init__()
        self._dialect = dialect
        self.found: list[Token] = []
        self._lines = [0, *(line_end.end() for line_end in re.finditer("\n", text))]
        self.feed(text)
        self.close()
        for token, end in zip(self.found, [*(token.start for token in self.found[1:]), len(text)], strict=False):
            token.end = token.tag_end = end

    def set_cdata_mode(self, *arguments: Any, **options: Any) -> None:
        if self._dialect.is_html:  # In XML, `<style>` and `<title>` are elements like any other.
            super().set_cdata_mode(*arguments, **options)

    def _add(self, kind: str, name: str = "", attributes: dict[str, str] | None = None) -> None:
        line, column = self.getpos()
        start = self._lines[line - 1] + column
        self.found.append(Token(start, kind, name, attributes or {}, is_block=name in self._dialect.blocks))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]], is_void: bool = False) -> None:
        is_void |= self._dialect.is_html and tag in _VOID
        self._add("void" if is_void else "opens", tag, {name: (value or "").lower() for name, value in attrs})

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs, is_void=True)

    def handle_endtag(self, tag: str) -> None:
        self._add("closes", tag)

    def handle_data(self, data: str) -> None:
        self._add("text")

    def handle_comment(self, data: str) -> None:
        self._add("other")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


def _with_copied_elements(tokens: list[Token], dialect: Dialect) -> Iterator[Token]:
    """An element ends at its end tag, at that of an element around it, or where HTML implies one."""
    outside, inside, copied = Counter[str](), Counter[str](), None  # How many of each name are open.
    for token in tokens:
        if copied and dialect.is_html and _ends(copied.name, token, inside, outside):
            copied = None
        opened = inside if copied else outside
        if copied:
            copied.end = token.end
        else:
            yield token
        if token.kind == "opens" and not copied and (token.is_barred or token.name in dialect.copied):
            token.kind, copied, inside = "void", token, Counter([token.name])
        elif token.kind == "opens":
            opened[token.name] += 1
        elif token.kind == "closes" and opened[token.name]:
            opened[token.name] -= 1
            copied = copied if copied and inside[copied.name] else None


def _ends(name: str, token: Token, inside: Counter[str], outside: Counter[str]) -> bool:
    if token.kind == "closes":
        return not inside[token.name] and outside[token.name] > 0
    return token.name in _ENDED_BY.get(name, ()) and not any(inside[scope] for scope in _SCOPES)


def _mark_outline(text: str, tokens: list[Token], inline: frozenset[str]) -> None:
    """Makes a block of each element that has no text beside it, in its parent or further out."""
    root = Token(0, "opens")
    opened, parents, with_text = [root], list[Token](), set[int]()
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
