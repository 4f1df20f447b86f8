"""Java's `MessageFormat`. No Python library reads its choices or its quoting."""

import re

from serving.documents.codes import Code, Items, joined
from serving.documents.messages.syntax import Branch, Choice, MessageSyntaxError, Syntax

HAS_AN_ARGUMENT = re.compile(r"\{\d")
_QUOTED = r"'(?:[^']|'')++'"
_INSIDE = rf"(?:[^{{}}']|''|{_QUOTED})"
# A word between quoted braces, as in `'{'name'}'`, is a placeholder that the user is to see.
_TOKEN = re.compile(
    rf"(?P<apostrophe>'')|(?P<quoted>{_QUOTED}(?:\w+{_QUOTED})*)"
    rf"|\{{(?P<argument>(?:{_INSIDE}|\{{(?:{_INSIDE}|\{{{_INSIDE}*+\}})*+\}})*+)\}}|(?P<text>[^{{']+)|."
)
_HEAD = re.compile(r"\d+(?:,\s*(?:number|date|time)\s*(?:,.*)?)?|(?P<choice>\d+,\s*choice\s*,).*", re.DOTALL | re.I)
_LIMIT = re.compile(r"(\|?\s*-?(?:[\d.]+|∞)\s*[#<≤])")


class MessageFormat(Syntax):
    """is_stored_plain: the memory has such a text with single apostrophes, as it has those of a .properties file."""

    is_declared, reserved = True, re.compile("[@<>]")

    def __init__(self, is_stored_plain: bool) -> None:
        self._stored = "'" if is_stored_plain else "''"

    def parse(self, text: str) -> Items:
        items = list[str | Code]()
        for token in _TOKEN.finditer(text):
            if token["apostrophe"] or token["text"]:
                items.append(token["text"] or "'")
            elif token["quoted"]:
                items.append(Code("word", token[0]) if re.search("[{}|#<]", token[0]) else token[0][1:-1])
            elif head := _HEAD.fullmatch(token["argument"] or ""):
                items.append(Code("word", self._choice(head["choice"], head[0]) if head["choice"] else token[0]))
            else:
                raise MessageSyntaxError(f"{token[0]!r} is no argument, and no whole quotation")
        return joined(items)

    def _choice(self, head: str, inside: str) -> Choice:
        branches, rest = list[Branch](), inside[len(head) :]
        hidden = _TOKEN.sub(lambda token: token["text"] or "_" * len(token[0]), rest)
        starts = [0, *(bar.start() for bar in re.finditer(r"\|", hidden))]
        for start, end in zip(starts, [*starts[1:], len(rest)], strict=True):
            if not (limit := _LIMIT.match(hidden, start, end)) or re.search("[#<≤]", hidden[limit.end() : end]):
                raise MessageSyntaxError("each branch of a choice has one limit, at its start")
            form = "one" if limit[0].strip("| ") == "1#" else ""
            branches.append(Branch(limit[0], self.parse(rest[limit.end() : end]), form=form))
        return Choice("{" + head, branches, "}")

    def escaped(self, text: str, is_in_a_branch: bool) -> str:
        """A branch is read a second time if it has an argument, which would take away another apostrophe."""
        return text.replace("'", "’" if is_in_a_branch else "''")

    def as_stored(self, text: str) -> str:
        return text.replace("''", self._stored)

    def from_stored(self, text: str) -> str:
        return text.replace(self._stored, "''")


IN_A_CATALOGUE, IN_PROPERTIES = MessageFormat(False), MessageFormat(True)
