"""Translates the text of Markdown or MDX in place. markdown-it finds it, and checks each translation's markup."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from serving.documents.codes import Code, Items, has_text
from serving.documents.document import Document, spliced, with_line_feeds
from serving.documents.html_text import translated_html
from serving.documents.inline import Text, translate_items
from serving.documents.languages import require_source
from serving.documents.markdown_blocks import FRONT_MATTER, for_the_parser, parser_for
from serving.documents.markdown_inline import Paragraph
from serving.documents.mdx import UnclosedError, WithoutJavaScript
from serving.documents.messages.translating import Message, translate_messages
from serving.unpacking import MOST_NESTING

_TASK = re.compile(r"^\[[ xX]\] ")
_TITLE = re.compile(r'(?s)(\]\(.*\s")([^"]+)("\))')
_FRAGMENT = re.compile(r"""(?:\]\(|\]: |href=["'])[^\s#()]{0,999}#([^\s()"'<>]+)""")


class _Stretch(NamedTuple):
    start: int
    end: int
    content: str
    prefix: str  # What stands before its later lines, such as a quotation's mark.
    line: int
    kind: str  # `html_block`, or the type of the token before it.


def fragments_in(text: str) -> set[str]:
    """Returns the anchors that the links of a page lead to."""
    return set(map(unquote, _FRAGMENT.findall(text)))


class Page:
    """A parsed file. Its stretches lie in `body.text`, which follows its front matter and has no JavaScript."""

    def __init__(self, document: Document) -> None:
        self.text, self.line_end = with_line_feeds(document.decoded())
        self.front = found[0] if (found := FRONT_MATTER.match(self.text)) else ""
        self.parser, self.references = parser_for(is_mdx := document.name.lower().endswith(".mdx")), dict[str, Any]()
        try:
            self.body = WithoutJavaScript(self.text[len(self.front) :], is_mdx)
        except UnclosedError as error:
            raise document.error(self.front.count("\n") + error.args[0] + 1, "this JavaScript never ends") from None
        tokens = self.parser.parse(for_the_parser(self.body.text), self.references)
        self.stretches = list(_located(document, self.body, tokens, self.front.count("\n")))


def translate_markdown(document: Document) -> bytes:
    page = Page(document)
    located, references = page.stretches, page.references
    paragraphs = [(place, Paragraph(place.content, references)) for place in located if place.kind != "html_block"]
    paragraphs = [(place, paragraph) for place, paragraph in paragraphs if has_text(paragraph.items)]
    words = (" ".join(item for item in paragraph.items if isinstance(item, str)) for _, paragraph in paragraphs)
    require_source(document, words, hinted=document.named_language)
    retitled = _translate_titles(document, paragraphs)

    write, linked = partial(_written, page.parser, references), {*document.linked, *fragments_in(page.text)}
    texts = [Text(one.items, place.line, is_sound=partial(_is_written, write, one)) for place, one in paragraphs]
    changed = [
        (place, _fitted(place, write(paragraph, translation.items) or place.content, linked))
        for (place, paragraph), translation in zip(paragraphs, translate_items(document, texts), strict=True)
        if translation.is_changed or paragraph in retitled
    ]
    blocks = [place for place in located if place.kind == "html_block"]
    contents, lines = [place.content for place in blocks], [place.line for place in blocks]
    changed += zip(blocks, translated_html(document, contents, first_lines=lines), strict=True)
    changes = ((one.start, one.end, new.replace("\n", f"\n{one.prefix}")) for one, new in changed if new != one.content)
    text = page.front + page.body.restored(spliced(page.body.text, changes))
    return document.encoded(text.replace("\n", page.line_end))


def _located(document: Document, page: WithoutJavaScript, tokens: list[Token], lines_before: int) -> Iterator[_Stretch]:
    """Yields where each paragraph, heading, title, cell and block of HTML stands. The parser gives only their lines."""
    body, position = page.text, 0
    starts = [0, *(line_end.end() for line_end in re.finditer("\n", body)), len(body)]
    for token, before in zip(tokens, [None, *tokens], strict=False):
        line = lines_before + page.line_in_the_file(token.map[0]) if token.map else 0
        if token.level > MOST_NESTING and line:
            raise document.error(line, f"it is nested over {MOST_NESTING} deep")
        if token.type not in ("inline", "html_block") or not token.map or not token.content.strip():
            continue
        kind = before.type if before and token.type == "inline" else token.type
        content = _TASK.sub("", token.content.strip())
        content = content.replace("|", r"\|") if kind in ("td_open", "th_open") else content
        position, places = max(position, starts[token.map[0]]), []
        limit = starts[min(max(token.map[1], token.map[0] + 1), len(starts) - 1)]
        if kind == "admonition_title_open" or token.meta.get("is_last_in_its_line"):
            # Without a title in quotes, MkDocs shows the keyword, which must stay.
            if kind == "admonition_title_open" and f'"{token.content}"' not in body[position:limit]:
                continue
            position = max(position, body.rfind(content, position, limit))
        for one in content.split("\n"):
            places.append(found := body.find(one.lstrip(), position, limit))
            position = max(position, found + len(one.lstrip()) if found >= 0 else 0)
        if min(places) < 0:
            document.leave(line, content, "a tab or a control character hides its place in the file")
            continue
        first_line = body[body.rfind("\n", 0, places[0]) + 1 : places[0]] if "\n" in content else ""
        yield _Stretch(places[0], position, content, re.sub(r"[^>\s]", " ", first_line), line, kind)


def _translate_titles(document: Document, paragraphs: list[tuple[_Stretch, Paragraph]]) -> set[Paragraph]:
    """Translates the titles of links and pictures, and returns the paragraphs that this changes."""
    found = [
        (paragraph, index, title, place.line)
        for place, paragraph in paragraphs
        for index, item in enumerate(paragraph.items)
        if isinstance(item, Code) and item.role == "closes" and (title := _TITLE.fullmatch(item.value))
    ]
    answers = translate_messages(document, [Message(title[2], line) for *_, title, line in found])
    changed = set[Paragraph]()
    for (paragraph, index, title, _), answer in zip(found, answers, strict=True):
        if answer.text != title[2]:
            paragraph.items[index] = Code("closes", title[1] + re.sub(r'["\\|]', "", answer.text) + title[3])
            changed.add(paragraph)
    return changed


def _written(parser: MarkdownIt, references: dict[str, Any], paragraph: Paragraph, items: Items) -> str | None:
    """Returns the translation with as few escapes as give it its source's markup, or None if none do."""

    def markup_of(text: str) -> list[tuple]:
        return (
            sorted(_markup(parser.parseInline(text, references)[0].children or []))
            if re.search(r"\W\S|_", text)
            else []
        )

    expected = markup_of(paragraph.written(paragraph.items))
    tried = (paragraph.written(items, escapes_all) for escapes_all in (False, True))
    return next((text for text in tried if markup_of(text) == expected), None)


def _is_written(write: Callable[[Paragraph, Items], str | None], paragraph: Paragraph, items: Items) -> bool:
    return write(paragraph, items) is not None


def _markup(tokens: list[Token]) -> Iterator[tuple]:
    for token in tokens:
        if token.type not in ("text", "text_special", "softbreak"):
            yield token.type, "" if token.type == "image" else token.content, str(token.attrs)
            yield from _markup(token.children or [])


def _fitted(place: _Stretch, translation: str, linked: Collection[str]) -> str:
    """A title in quotes can have none inside, and a heading keeps the anchor that links lead to."""
    if place.kind == "admonition_title_open":
        return translation.replace('"', "'")
    if place.kind != "heading_open" or re.search(r"\{:? ?#", place.content):
        return translation
    lost = [slug for slug in _slugs(place.content) if slug in linked and slug not in _slugs(translation)]
    return translation + "".join(f'<a id="{slug}"></a>' for slug in lost)


def _slugs(heading: str) -> list[str]:
    """Returns a heading's anchor as GitHub makes it, and as MkDocs does."""
    slug = re.sub(r"\]\([^()]*\)|<[^<>]*>|[^\w -]", "", heading.lower()).strip().replace(" ", "-")
    return list(dict.fromkeys([slug, re.sub("-+", "-", slug)]))
