"""Translates the text of a Markdown file in place. markdown-it finds it, and checks each translation's markup."""

import html
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from serving.documents.document import SKIPPED, Document, spliced, with_line_feeds
from serving.documents.html import translated_html
from serving.documents.inline import Code, Items, has_text, translate_items, written
from serving.text.markup import CODE_ELEMENTS
from serving.unpacking import MOST_NESTING

_FRONT_MATTER = re.compile(r"\A(?:---\n.*?\n(?:---|\.\.\.)|\+\+\+\n.*?\n\+\+\+)[ \t]*(?:\n|\Z)", re.DOTALL)
_BEGINS_A_LINE = re.compile(r"^(?:\[[ xX]\] |\[\^[^\]]+\]: |\[![A-Z]+\]\n)")  # A task, a footnote or an alert.
# Each code is of bounded length, or many unclosed ones would take quadratic time.
_CODE = re.compile(
    r"""(?P<escape>\\[!-/:-@\[-`{-~])
      | (?P<line_break>(?:[ ]{2,}|\\)\n)
      | (?P<word>(?P<ticks>`+)(?!`).{1,999}?(?<!`)(?P=ticks)(?!`) | \[\^[^\]\s]+\] | <[A-Za-z][\w+.-]*[:@][^\s<>]*>
          | <(?P<element>"""
    + "|".join(CODE_ELEMENTS)
    + r""")\b[^<>]*>.{0,999}?</(?P=element)> | <(?P<kept>\w+)[^<>]*translate=.no[^<>]*>.{0,999}?</(?P=kept)>
          | \bhttps?://[^\s<>()\[\]]*[\w/] | \$\$.{1,999}?\$\$ | \{\{.{0,999}?\}\} | \{[%\#].{0,999}?\})
      | (?P<tag></?[A-Za-z][^<>]*> | <!--.{0,999}?-->)
      | (?P<link>!?\[)
      | (?P<target>\](?:\((?:[^()"]|\([^()]*\)|"[^"]*")*\)|\[[^\[\]]*\])?)
      | (?P<emphasis>\*+|~~|(?<![^\W_])_+|_+(?![^\W_]))""",
    re.VERBOSE | re.DOTALL,
)
_SPECIAL = re.compile(r"[\\`*\[\]|]|(?<![^\W_])_|_(?![^\W_])|~(?=~)|<(?=\S)|&(?=#?\w+;)")
_LOOKS_LIKE_A_BLOCK = re.compile(r"(?m)^(\d+(?=[.)](?: |$))|(?=[-+=#>~]))")
_TITLE = re.compile(r'(?s)(\]\(.*\s")([^"]+)("\))')


class _Stretch(NamedTuple):
    start: int
    end: int
    content: str
    prefix: str  # What stands before its later lines, such as a quotation's mark.


def translate_markdown(document: Document) -> bytes:
    text, line_end = with_line_feeds(document.decoded())
    front = found[0] if (found := _FRONT_MATTER.match(text)) else ""
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * MOST_NESTING}).enable(["table", "strikethrough"])
    references: dict[str, Any] = {}
    tokens = parser.parse(body := text[len(front) :], references)
    if deep := next((token for token in tokens if token.level > MOST_NESTING and token.map), None):
        raise document.error(front.count("\n") + (deep.map or [0])[0] + 1, f"it is nested over {MOST_NESTING} deep")

    def markup_of(items: Items) -> list[tuple]:
        return sorted(_markup(parser.parseInline(_written(items), references)[0].children or []))

    located = list(_located(document, body, tokens))
    texts = [(place, _items(place.content, references)) for kind, place in located if kind == "inline"]
    texts = _with_titles(document, [(place, items) for place, items in texts if has_text(items)])
    translations = translate_items(
        document, [items for _, items in texts], lambda *two: markup_of(two[0]) == markup_of(two[1])
    )
    changed = [
        (place, _written(translation.items))
        for (place, _), translation in zip(texts, translations, strict=True)
        if translation.is_changed
    ]
    blocks = [place for kind, place in located if kind == "html_block"]
    changed += zip(blocks, translated_html(document, [place.content for place in blocks]), strict=True)
    changes = (
        (place.start, place.end, new.replace("\n", f"\n{place.prefix}"))
        for place, new in changed
        if new != place.content
    )
    return document.encoded((front + spliced(body, changes)).replace("\n", line_end))


def _located(document: Document, body: str, tokens: list[Token]) -> Iterator[tuple[str, _Stretch]]:
    """Yields where each paragraph, heading, cell and block of HTML stands. The parser gives only their lines."""
    starts, position = [0, *(line_end.end() for line_end in re.finditer("\n", body)), len(body)], 0
    for token, before in zip(tokens, [None, *tokens], strict=False):
        if token.type not in ("inline", "html_block") or not token.map or not token.content.strip():
            continue
        content = token.content.strip()
        content = content.replace("|", r"\|") if before and before.type in ("td_open", "th_open") else content
        content = _BEGINS_A_LINE.sub("", content)
        lines, limit = content.split("\n"), starts[min(token.map[1], len(starts) - 1)]
        position, places = max(position, starts[token.map[0]]), []
        for line in lines:
            places.append(found := body.find(line.lstrip(), position, limit))
            position = max(position, found + len(line.lstrip()) if found >= 0 else 0)
        if min(places) < 0:
            document.counts[SKIPPED] += 1
            continue
        first_line = body[body.rfind("\n", 0, places[0]) + 1 : places[0]]
        yield token.type, _Stretch(places[0], position, content, re.sub(r"[^>\s]", " ", first_line))


def _items(content: str, references: dict[str, Any]) -> Items:
    items, links, emphases, position = list[str | Code](), list[int](), list[int](), 0
    for found in _CODE.finditer(content):
        items.append(_plain(content[position : found.start()]))
        position, raw = found.end(), found[0]
        around = content[max(found.start() - 1, 0) : found.start()], content[position : position + 1]
        if found["escape"]:
            items.append(raw[1])
        elif found["link"] or (
            found["emphasis"] and not (emphases and around[0].strip() and items[emphases[-1]] == raw)
        ):
            if found["link"] or around[1].strip():
                (links if found["link"] else emphases).append(len(items))
            items.append(
                raw if found["link"] or not "".join(around).strip() or around[1].strip() else Code("mark", raw)
            )
        elif found["emphasis"]:
            items[emphases.pop()] = Code("opens", raw)
            items.append(Code("closes", raw))
        elif found["target"] and links:
            start = links.pop()
            label = written(items[start + 1 :])
            if raw in ("]", "][]") and " ".join(label.split()).upper() in references.get("references", {}):
                raw = f"][{label}]"  # Its text was its label too.
            if raw != "]":
                items[start] = Code("opens", items[start])
            items.append(raw if raw == "]" else Code("closes", raw))
        elif found["target"]:
            items.append(raw)
        else:
            is_break = found["line_break"] or raw.startswith("<br")
            items.append(Code("break" if is_break else "word" if found["word"] else "mark", raw))
    for index in emphases:  # Runs of unequal length, as in `***a** b*`, pair up in ways that only the parser knows.
        items[index] = Code("mark", items[index])
    return [*items, _plain(content[position:])]


def _plain(raw: str) -> str:
    return html.unescape(re.sub(r"\s*\n\s*", " ", raw)) if ";" in raw else re.sub(r"\s*\n\s*", " ", raw)


def _with_titles(document: Document, texts: list[tuple[_Stretch, Items]]) -> list[tuple[_Stretch, Items]]:
    """Translates the titles of links and pictures."""
    found = [
        (items, index, title)
        for _, items in texts
        for index, item in enumerate(items)
        if isinstance(item, Code) and item.role == "closes" and (title := _TITLE.fullmatch(item.value))
    ]
    for (items, index, title), answer in zip(found, document.translate([title[2] for *_, title in found]), strict=True):
        items[index] = Code("closes", title[1] + re.sub(r'["\\|]', "", answer.text) + title[3])
    return texts


def _written(items: Items) -> str:
    """Emphasis counts only if no space follows its beginning or comes before its end."""
    parts = [_SPECIAL.sub(r"\\\g<0>", item) if isinstance(item, str) else item.value for item in items]
    for role, step in (("opens", 1), ("closes", -1)):
        for index in range(len(items))[::-step]:
            inner = index + step
            if getattr(items[index], "role", None) == role and 0 <= inner < len(parts):
                bare = parts[inner].lstrip(" ") if step > 0 else parts[inner].rstrip(" ")
                if bare != parts[inner]:
                    parts[inner], parts[index] = bare, f" {parts[index]}" if step > 0 else f"{parts[index]} "
    text = "".join(part for part in _without_double_spaces(parts)).strip(" ")
    return _LOOKS_LIKE_A_BLOCK.sub(lambda found: found[0] + "\\" * (not text.startswith("~~", found.end())), text)


def _without_double_spaces(parts: list[str]) -> Iterator[str]:
    previous = ""
    for part in filter(None, parts):
        yield (previous := part.lstrip(" ") if previous.endswith((" ", "\n")) and "\n" not in part else part)


def _markup(tokens: list[Token]) -> Iterator[tuple]:
    for token in tokens:
        if token.type not in ("text", "text_special", "softbreak"):
            yield token.type, "" if token.type == "image" else token.content, str(token.attrs)
            yield from _markup(token.children or [])
