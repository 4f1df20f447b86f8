"""A paragraph of Markdown as text and codes, and back."""

import html
import re
from collections.abc import Iterator
from typing import Any

from serving.documents.codes import Code, Items, Role, written
from serving.text.markup import CODE_ELEMENTS

# Each code is of bounded length, or many unclosed ones would take quadratic time.
_CODE = re.compile(
    r"""(?P<math>\\\((?=[^\n]{0,99}?[\\^_=](?!\)))[^\n]{1,999}?\\\) | \\\[(?=[^\]\n]{0,99}?\\[a-z]{2})[^\n]{1,999}?\\\])
      | (?P<escape>\\[!-/:-@\[-`{-~])
      | (?P<line_break>(?:[ ]{2,}|\\)\n)
      | (?P<attributes_or_note>\{[ ]?(?::|[.\#][\w-])[^{}\n]{0,999}\} | \[\^[^\]\s]+\])
      | (?P<word>(?P<ticks>`+)(?!`).{1,999}?(?<!`)(?P=ticks)(?!`) | <[A-Za-z][\w+.-]*[:@][^\s<>]*>
          | <(?P<element>"""
    + "|".join(CODE_ELEMENTS)
    + r""")\b[^<>]*>.{0,999}?</(?P=element)> | <(?P<kept>\w+)[^<>]*translate=.no[^<>]*>.{0,999}?</(?P=kept)>
          | \bhttps?://[^\s<>()\[\]]*[\w/] | \$\$.{1,999}?\$\$ | \$(?=\S)[^$`]{1,999}?(?<=[^\s\\])\$(?!\w)
          | \{\{.{0,999}?\}\} | \{[%\#].{0,999}?\} | !?\[\[[^\[\]\n]{1,999}\]\] | \[-?@[^\[\]\n]{1,999}\](?![(\[])
          | \B:[a-z0-9_+-]{2,99}:\B | \+\+[\w+-]{1,99}\+\+)
      | (?P<tag></?(?:[A-Za-z][^<>]*)?> | <!--.{0,999}?-->)
      | (?P<link>!?\[)
      | (?P<target>\](?:\((?:[^()"]|\([^()]*\)|"[^"]*")*\)|\[[^\[\]]*\])?)
      | (?P<emphasis>\*+|~~|(?<![^\W_])_+|_+(?![^\W_]))""",
    re.VERBOSE | re.DOTALL,
)
_SPECIAL = re.compile(r"[\\`*\[\]|{}$]|(?<![^\W_])_|_(?![^\W_])|~(?=~)|<(?=\S)|&(?=#?\w+;)")
_LOOKS_LIKE_A_BLOCK = re.compile(r"(?m)^(\d+(?=[.)](?: |$))|(?=[-+=#>~]|:[: ]|!!!|\?\?\?))")


class Paragraph:
    """Inline Markdown. references: the links that its file defines."""

    def __init__(self, content: str, references: dict[str, Any]) -> None:
        self.items, escaped = _items(content, references)
        bare = {character for item in self.items if isinstance(item, str) for character in item}
        # What the source leaves bare is no markup to its reader, which may not undo an escape either.
        self._unescaped = {character for character in bare - escaped if character in content} | (
            {"{", "}", "$"} - escaped
        )
        self._unescaped -= {"<"} if "&lt;" in content else set()

    def written(self, items: Items, escapes_all: bool = False) -> str:
        """Emphasis counts only if no space follows its beginning or comes before its end."""

        def escaped(special: re.Match[str]) -> str:
            return special[0] if special[0] in self._unescaped and not escapes_all else f"\\{special[0]}"

        parts = [_SPECIAL.sub(escaped, item) if isinstance(item, str) else item.value for item in items]
        for role, step in (("opens", 1), ("closes", -1)):
            for index in range(len(items))[::-step]:
                inner = index + step
                if getattr(items[index], "role", None) == role and 0 <= inner < len(parts):
                    bare = parts[inner].lstrip(" ") if step > 0 else parts[inner].rstrip(" ")
                    if bare != parts[inner]:
                        parts[inner], parts[index] = bare, f" {parts[index]}" if step > 0 else f"{parts[index]} "
        text = "".join(_without_double_spaces(parts)).strip(" ")
        return _LOOKS_LIKE_A_BLOCK.sub(lambda found: found[0] + "\\" * (not text.startswith("~~", found.end())), text)


def _items(content: str, references: dict[str, Any]) -> tuple[Items, set[str]]:
    """Also returns the characters that the content escapes."""
    items, links, emphases, position, escaped = list[str | Code](), list[int](), list[int](), 0, set[str]()
    for found in _CODE.finditer(content):
        items.append(_plain(content[position : found.start()]))
        position, raw = found.end(), found[0]
        around = content[max(found.start() - 1, 0) : found.start()], content[position : position + 1]
        if found["escape"]:
            items.append(raw[1])
            escaped.add(raw[1])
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
            label = written(items[start + 1 :]) if raw in ("]", "][]") else ""
            if label and " ".join(label.split()).upper() in references.get("references", {}):
                raw = f"][{label}]"  # Its text was its label too.
            if raw != "]":
                items[start] = Code("opens", items[start])
            items.append(raw if raw == "]" else Code("closes", raw))
        elif found["target"]:
            items.append(raw)
        else:
            items.append(Code(_role(found), raw))
    for index in emphases:  # Runs of unequal length, as in `***a** b*`, pair up in ways that only the parser knows.
        items[index] = Code("mark", items[index])
    return [*items, _plain(content[position:])], escaped


def _role(found: re.Match[str]) -> Role:
    if found["line_break"] or found[0].startswith("<br"):
        return "break"
    return "word" if found["word"] or found["math"] else "mark"


def _plain(raw: str) -> str:
    return html.unescape(re.sub(r"\s*\n\s*", " ", raw)) if ";" in raw else re.sub(r"\s*\n\s*", " ", raw)


def _without_double_spaces(parts: list[str]) -> Iterator[str]:
    previous = ""
    for part in filter(None, parts):
        yield (previous := part.lstrip(" ") if previous.endswith((" ", "\n")) and "\n" not in part else part)
