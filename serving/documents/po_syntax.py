"""The grammar of PO files. It accepts and refuses what `msgfmt` does, which no Python library manages."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from model.errors import InputError

_TOKEN = re.compile(
    r"""[ \t\r\f\v]*+(?:
        (?P<newline>\n)
      | "(?P<string>(?:[^"\\\n]++|\\.)*+)"
      | (?<![^\n])(?P<plain>msgid\ "[^"\\\n\0\4]*+"\nmsgstr\ "[^"\\\n\0\4]*+")(?=\n\n[\#m])  # Most entries.
      | (?P<mark>\#~\|?|\#\|)
      | (?P<comment>\#[^\n]*+\n?)
      | (?P<word>[A-Za-z_$][A-Za-z0-9_$]*+|[0-9]++|[][])
      | (?P<junk>.)
    )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]+)|(.))", re.DOTALL)
_ESCAPED = dict(zip(b'ntbrfva\\"', b'\n\t\b\r\f\v\a\\"', strict=True))
_FUZZY = re.compile(r"#[,!](?:.*[\s,])?fuzzy(?![^\s,])")


@dataclass(frozen=True)
class Message:
    """An entry of a gettext catalogue."""

    line: int
    context: str | None
    msgid: str
    plural: str | None
    translations: list[str]
    is_fuzzy: bool = False
    is_obsolete: bool = False
    # Its first line after the comments, that of its first msgstr, and its last.
    extent: tuple[int, int, int] = (0, 0, 0)
    flags: tuple[str, ...] = ()
    previous: tuple[str, ...] = ()  # What a fuzzy message's msgid and plural were before.

    @property
    def is_header(self) -> bool:
        return not (self.msgid or self.context is not None or self.is_obsolete)


def header_fields(messages: Iterable[Message]) -> dict[str, str]:
    """Returns the fields of the header, by their names in lower case."""
    header = next((message.translations[0] for message in messages if message.is_header), "")
    return {
        name.strip().lower(): value.strip() for name, _, value in (line.partition(":") for line in header.splitlines())
    }


class _Token(NamedTuple):
    kind: str  # `string`, `comment`, `end` or the word itself. After `#|` it begins with a bar.
    text: str
    line: int
    is_obsolete: bool


class Parser:
    """Parses the text of one file. encoding: that of the bytes which its strings write as escapes."""

    def __init__(self, name: str, text: str, encoding: str) -> None:
        self._name, self._encoding = name, encoding
        self._tokens = self._tokenized(text)
        self._next = next(self._tokens)

    def messages(self) -> Iterator[Message]:
        """Yields the messages in order. Raises `InputError` at the first fault."""
        lines, is_fuzzy, flags = dict[tuple[str | None, str], int](), False, list[str]()
        while self._next.kind != "end":
            self._is_obsolete = self._next.is_obsolete
            if self._next.kind == "comment":
                is_fuzzy |= bool(_FUZZY.match(comment := self._take("comment").text))
                flags += re.findall(r"[^\s,]+", comment[2:]) if comment.startswith(("#,", "#!")) else []
            elif self._next.kind == "domain":
                self._take("domain")
                self._take("string")
                is_fuzzy = False
            else:
                message, is_fuzzy, flags = self._message(is_fuzzy, tuple(flags)), False, []
                if (first := lines.get(key := (message.context, message.msgid))) is not None:
                    raise self._error(message.line, f"this message is already at line {first}", "`msguniq` merges them")
                lines[key] = message.line
                yield message

    def _message(self, is_fuzzy: bool, flags: tuple[str, ...]) -> Message:
        first, previous = self._next.line, tuple[str, ...]()
        if self._next.kind.startswith("|"):
            self._field("|msgctxt", is_optional=True)
            previous = tuple(filter(None, (self._field("|msgid"), self._field("|msgid_plural", is_optional=True))))
        context, line = self._field("msgctxt", is_optional=True), self._next.line
        if self._next.kind == "plain":
            _, msgid, _, text, _ = self._take("plain").text.split('"')
            return Message(
                line, context, msgid, None, [text], is_fuzzy, False, (first, line + 1, line + 1), flags, previous
            )
        msgid, plural = self._field("msgid") or "", self._field("msgid_plural", is_optional=True)
        first_translation = self._next.line
        translations = [self._field("msgstr") or ""] if plural is None else []
        while plural is not None and (not translations or self._next.kind == "msgstr"):
            for kind in ("msgstr", "[", str(len(translations)), "]"):
                self._take(kind)
            translations.append(self._strings("string"))
        if msgid and translations[0] and not (is_fuzzy or self._is_obsolete):
            texts = [msgid, *translations, *([] if plural is None else [plural])]
            if len({(text.startswith("\n"), text.endswith("\n")) for text in texts}) > 1:
                raise self._error(line, "its strings do not all begin and end with \\n alike")
        extent = first, first_translation, self._line
        return Message(line, context, msgid, plural, translations, is_fuzzy, self._is_obsolete, extent, flags, previous)

    def _field(self, keyword: str, is_optional: bool = False) -> str | None:
        if is_optional and self._next.kind != keyword:
            return None
        self._take(keyword)
        return self._strings("|string" if keyword.startswith("|") else "string")

    def _strings(self, kind: str) -> str:
        tokens = [self._take(kind)]
        while self._next.kind == kind:
            tokens.append(self._take(kind))
        if not any("\\" in token.text or "\0" in token.text or "\4" in token.text for token in tokens):
            return "".join(token.text for token in tokens)
        try:
            return b"".join(map(self._unescaped, tokens)).decode(self._encoding)
        except UnicodeError:
            raise self._error(tokens[0].line, f"the escaped bytes of this string are not {self._encoding}") from None

    def _unescaped(self, token: _Token) -> bytes:
        def byte_of(escape: re.Match[bytes]) -> bytes:
            octal, hexadecimal, letter = escape.groups()
            if letter and letter[0] not in _ESCAPED:
                raise self._error(token.line, "this string has an unknown escape", "Write a backslash twice")
            return bytes(
                [_ESCAPED[letter[0]] if letter else int(octal, 8) % 256 if octal else int(hexadecimal[-2:], 16)]
            )

        # The escapes are cut out as text, since in Shift JIS a character's second byte can be a backslash.
        parts = re.split(r"(\\(?:[0-7]{1,3}|x[0-9A-Fa-f]+|.))", token.text)
        content = b"".join(
            _ESCAPE.sub(byte_of, part.encode()) if index % 2 else part.encode(self._encoding)
            for index, part in enumerate(parts)
        ).partition(b"\0")[0]
        if b"\4" in content:
            raise self._error(token.line, "this string has the character that gettext keeps for contexts")
        return content

    def _take(self, kind: str) -> _Token:
        token = self._next
        if token.kind != kind:
            wanted = "a quoted string" if kind.endswith("string") else kind.replace("|", "#| ")
            raise self._error(token.line, f"{wanted} was expected here")
        if token.is_obsolete != self._is_obsolete and kind != "comment":
            raise self._error(token.line, "only some lines of this message begin with #~")
        self._next, self._line = next(self._tokens), token.line
        return token

    def _tokenized(self, text: str) -> Iterator[_Token]:
        line, marks = 1, ""
        # A backslash at a line's end joins it to the next, wherever it stands.
        for found in _TOKEN.finditer(text.replace("\\\n", "")):
            kind = found.lastgroup or ""
            value = found[kind]
            if kind == "newline":
                line, marks = line + 1, ""
            elif kind == "mark":
                marks += value
            elif kind == "plain":
                yield _Token(f"|{kind}" if "|" in marks else kind, value, line, False)
                line += 1
            elif kind == "junk":
                raise self._error(
                    line, "this string has no closing quotation mark" if value == '"' else f"{value!r} is out of place"
                )
            elif kind == "comment":
                yield _Token(kind, value, line, "~" in marks)
                line, marks = line + value.endswith("\n"), marks.replace("~", "")  # For msgfmt, a `#|` lasts on.
            else:
                kind = (value.lstrip("0") or "0") if kind == "word" else kind
                yield _Token(f"|{kind}" if "|" in marks else kind, value, line, "~" in marks)
        yield _Token("end", "", line - text.endswith("\n"), False)

    def _error(self, line: int, cause: str, fix: str = "Mend that line, or export the file again") -> InputError:
        return InputError(f"{self._name}:{line}: this is not PO syntax: {cause}. {fix}.")
