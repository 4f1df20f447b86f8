"""The text of a TMX or XLIFF segment pair, with placeholders and tags for its inline codes."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from components.corpus.formats.markup import is_deleted
from serving.documents.xliff import is_line_break
from serving.documents.xml_trees import Element, name_of
from serving.text import patterns

type Role = Literal["word", "opens", "closes", "format"]

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("ph", "x"), "word"),
    **dict.fromkeys(("bpt", "bx", "sc"), "opens"),
    **dict.fromkeys(("ept", "ex", "ec"), "closes"),
    **dict.fromkeys(("it", "ut", "sm", "em"), "format"),
}
_AROUND_TEXT = ("g", "pc")
_BREAK = re.compile(
    r"<(?:br|/?p|/?li|/?div)\b|\\(?:line|par|tab)\b|^\\[n~]$|mq:ch\b|^(?:x-|xlf:)?(?:lb|br|tab|line_?break)$",
    re.IGNORECASE,
)
_OPTIONAL_HYPHEN = re.compile(r"^(?:\\-|\xad|&shy;)$|(?:soft|optional)\w*hyphen", re.IGNORECASE)
_ANGULAR_TAG = re.compile(r"(START|CLOSE)_(\w+?)(?:_\d+)?")
_SPACES = re.compile(r"[ \t\r\n]+")


class _Code(NamedTuple):
    role: Role
    name: str  # The same for this code in the other language, and for the two codes of a pair.
    native: str  # What it was in the original document, if the file says.


def texts_of(
    source: Element | None, target: Element | None, data: Mapping[str, str] | None = None, with_breaks: bool = False
) -> tuple[str, str]:
    """Returns both texts. A code that only one of them has is removed, unless it is a placeholder as it stands.

    data: the original text of the codes, by id, where the unit keeps that apart.
    with_breaks: a line break is a tag, as when a document is translated, and not a space.
    """
    sides = [[] if side is None else list(_pieces(side, data or {}, {}, with_breaks)) for side in (source, target)]
    codes = [Counter(piece[:2] for piece in side if isinstance(piece, _Code)) for side in sides]
    shown = _shown([piece for piece in sides[0] if isinstance(piece, _Code)], codes[0] & codes[1]) if codes[0] else {}
    ours, theirs = (_SPACES.sub(" ", _joined(side, shown)) for side in sides)
    return ours, theirs


def _shown(codes: list[_Code], shared: Counter) -> dict[tuple, list[str]]:
    """Returns the text of each occurrence of the source's codes that the target has too."""
    shown, numbers = dict[tuple, list[str]](), dict[tuple[bool, str], int]()
    is_tag = patterns.compiled(patterns.TAG).fullmatch
    not_native = {code.name for code in codes if code.role != "word" and not is_tag(code.native)}
    for code in codes:
        texts = shown.setdefault(code[:2], [])
        is_paired = shared["opens", code.name] > 0 and shared["closes", code.name] > 0
        if len(texts) == shared[code[:2]]:
            continue
        if _is_placeholder(code) or (is_tag(code.native) and (code.role == "word" or code.name not in not_native)):
            texts.append(code.native)
        elif code.role == "word" or is_paired:
            number = numbers.setdefault((is_paired, code.name), len(numbers) + 1)
            texts.append({"opens": f"<g{number}>", "closes": f"</g{number}>"}.get(code.role, f"{{{number}}}"))
    return shown


def _is_placeholder(code: _Code) -> bool:
    return (
        code.role in ("word", "format")
        and len(code.native) > 1
        and bool(patterns.compiled(f"{patterns.PLACEHOLDER}+").fullmatch(code.native))
    )


def _joined(pieces: list[str | _Code], shown: dict[tuple, list[str]]) -> str:
    if not any(isinstance(piece, str) and piece.strip() for piece in pieces):
        return ""  # Codes alone are nothing to translate.
    texts, left = list[str](), {key: iter(found) for key, found in shown.items()}
    for piece, following in zip(pieces, [*pieces[1:], ""][: len(pieces)], strict=True):
        if isinstance(piece, str):
            texts.append(piece)
        elif text := next(left.get(piece[:2], iter(())), piece.native if _is_placeholder(piece) else ""):
            texts.append(text)
        elif piece.role == "word" and isinstance(following, str) and (texts[-1][-1:] + following[:1]).isalnum():
            texts.append(" " * bool(texts[-1] and following))  # It must not join two words.
    return "".join(texts)


def _pieces(element: Element, data: Mapping[str, str], opened: dict[str, str], breaks: bool) -> Iterator[str | _Code]:
    """opened: the name of each code that has been opened, by the id through which its end refers to it."""
    yield element.text or ""
    for child in element:
        tag = name_of(child)
        if tag == "cp":
            yield " " if re.fullmatch("0*[9aAdD]", child.get("hex", "")) else ""
        elif breaks and tag in _ROLES and is_line_break(child):
            yield "<br/>"
        elif tag in _ROLES:
            yield _code(child, _ROLES[tag], data, opened)
        elif tag in _AROUND_TEXT:
            name = f"around {child.get('id')}"
            yield _Code("opens", name, data.get(child.get("dataRefStart"), ""))
            yield from _pieces(child, data, opened, breaks)
            yield _Code("closes", name, data.get(child.get("dataRefEnd"), ""))
        elif not is_deleted(child):
            yield from _pieces(child, data, opened, breaks)
        yield child.tail or ""


def _code(element: Element, role: Role, data: Mapping[str, str], opened: dict[str, str]) -> str | _Code:
    """Returns a code, or the plain text that it stands for."""
    equivalent = element.get("equiv-text") or element.get("equiv") or ""
    content = "".join([element.text or "", *(child.tail or "" for child in element)])
    native = content or data.get(element.get("dataRef"), "") or equivalent or element.get("disp", "")
    about = (native, *element.attrib.values())
    if any(map(_OPTIONAL_HYPHEN.search, about)):
        return ""
    if any(map(_BREAK.search, about)):
        return " "
    for text in (html.unescape(native), equivalent):
        if (role == "word" and len(text) == 1 and not text.isalnum() and text not in "{}") or text.isspace():
            return " " if text.isspace() else text

    identity = element.get("x") or element.get("id") or native
    if angular := _ANGULAR_TAG.fullmatch(identity):
        return _Code("opens" if angular[1] == "START" else "closes", angular[2], native)
    link = element.get("i") or element.get("rid") or element.get("startRef") or element.get("id") or ""
    if role == "opens":
        opened[link] = identity
    return _Code(role, opened.get(link, identity) if role == "closes" else identity, native)
