"""The syntaxes whose arguments stand side by side in the text: printf, format strings, i18next, Rails and vue-i18n."""

import itertools
import re
import string
from collections.abc import Mapping

from serving.documents.codes import Code, Items, joined
from serving.documents.messages.syntax import Branch, Choice, MessageSyntaxError, Syntax

_SIZE = r"(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d+|\*(?:\d+\$)?)?)?"
_CONVERSION = r"(?:<PRI\w+>|q?(?:hh|ll|I64|[hlLqjzZtT])?[A-Za-z@])"
_RESERVED = re.compile(r"[{}|@<>]")
# Symfony puts an interval before a branch, as in `{0} none|]0,Inf] some`.
_BAR = re.compile(r"((?:(?<!\s)\s++)?\|+\s*(?:(?:\{[\d, ]+\}|[][][-+\w* ]+,[-+\w* ]+[][]|\w+:(?= ))\s*)?)")
_INTERVAL = re.compile(r"(?:\{[\d, ]+\}|[][][-+\w* ]+,[-+\w* ]+[][])\s+")
_MAY_MOVE = re.compile(r"%(?:\d+\$|\(|<\w|\[|\{|L?\d+(?![\w.])|L?n$|#@)|[^%~]")


class Placeholders(Syntax):
    """A syntax of text and arguments.

    escapes: how it writes each character that is special. Any other use of such a character is an error.
    """

    reserved = _RESERVED

    def __init__(self, argument: str, escapes: Mapping[str, str] = {}, is_declared: bool = True) -> None:
        self.is_declared, self._escapes = is_declared, str.maketrans(dict(escapes))
        self._unescaped = {escape: character for character, escape in escapes.items()}
        escape, stray = ("|".join(map(re.escape, side)) or "(?!)" for side in (escapes.values(), escapes))
        self._token = re.compile(f"(?P<escape>{escape})|(?P<argument>{argument})|{stray}")

    def parse(self, text: str) -> Items:
        items, position = list[str | Code](), 0
        for token in self._token.finditer(text):
            if not (token["escape"] or token["argument"]):
                raise MessageSyntaxError(f"{token[0]!r} begins no argument")
            code = Code("word" if _MAY_MOVE.match(token[0]) else "positional", token[0])
            items += [text[position : token.start()], self._unescaped.get(token[0], code)]
            position = token.end()
        return joined([*items, text[position:]])

    def escaped(self, text: str, is_in_a_branch: bool) -> str:
        return text.translate(self._escapes)


class Vue(Placeholders):
    """vue-i18n's messages. The key of a linked message runs on to the next space, and takes in a comma too."""

    _LINK = r"@(?:\.[a-z]+)?:[^\s{}%@|()]+"

    def __init__(self) -> None:
        address, enclosed_link = r"\b[\w.+-]{1,64}\{'@'\}[\w.-]*\w", r"@(?:\.[a-z]+)?:(?:\([^()]*\)|\{[^{}]*\})"
        arguments = address, enclosed_link, self._LINK, r"\{\s*'(?:[^'\\]|\\.)*'\s*\}", r"\{\s*[\w-]+\s*\}"
        super().__init__("|".join(arguments), is_declared=False)

    def spaced(self, items: Items) -> Items:
        def follows_a_link(before: str | Code) -> bool:
            return (
                isinstance(before, Code)
                and isinstance(before.value, str)
                and bool(re.fullmatch(self._LINK, before.value))
            )

        return [
            f" {item}" if isinstance(item, str) and item[:1].strip() and follows_a_link(before) else item
            for before, item in itertools.pairwise(["", *items])
        ]


class FormatString(Syntax):
    """The braces of Python's `str.format`, which .NET, Rust and C++ have too."""

    is_declared, reserved = True, _RESERVED

    def parse(self, text: str) -> Items:
        items = list[str | Code]()
        try:
            for literal, field, specification, conversion in string.Formatter().parse(text):
                items.append(literal)
                if field is not None:
                    inside = field + f"!{conversion}" * bool(conversion) + f":{specification}" * bool(specification)
                    items.append(Code("word" if field else "positional", f"{{{inside}}}"))
        except ValueError as error:
            raise MessageSyntaxError(error) from None
        return joined(items)

    def escaped(self, text: str, is_in_a_branch: bool) -> str:
        return text.replace("{", "{{").replace("}", "}}")


class WithBars(Syntax):
    """Another syntax in which bars divide the plural forms, as in vue-i18n, Symfony, Laravel and Polyglot."""

    def __init__(self, inner: Syntax) -> None:
        self._inner, self.is_declared, self.reserved = inner, inner.is_declared, inner.reserved

    def parse(self, text: str) -> Items:
        items = self._inner.parse(text)
        if not any(isinstance(item, str) and "|" in item for item in items):
            return items
        first = found[0] if isinstance(items[0], str) and (found := _INTERVAL.match(items[0])) else ""
        branches = [Branch(first, [])]
        for item in [str(items[0])[len(first) :], *items[1:]] if first else items:
            for is_bar, part in zip(itertools.cycle((0, 1)), _BAR.split(item) if isinstance(item, str) else [item]):
                if is_bar:
                    branches.append(Branch(str(part), []))
                elif part:
                    branches[-1].items.append(part)
        if len(branches) in (2, 3):  # The singular comes before the plural, and after any form for none.
            branches[-2] = branches[-2]._replace(form="one")
        return [Code("word", Choice("", branches))]

    def escaped(self, text: str, is_in_a_branch: bool) -> str:
        return self._inner.escaped(text, False)

    def spaced(self, items: Items) -> Items:
        return self._inner.spaced(items)


def _printf(flags: str) -> str:
    argument = r"(?:\d+\$|\([^()]*\)|<\w+>|\[\d+\])?"
    return rf"%(?:\d+\$)?#@\w+@|%arg\b|%\{{\w+\}}|%{argument}[{flags}]*+{_SIZE}{_CONVERSION}|%<\w+>|%[<>']|%\d+%"


PRINTF = Placeholders(_printf("-+ 0#',"), {"%": "%%"})
# Where nothing says that a text is formatted, `50% done` is prose, and so is a lone sign.
LIKELY_PRINTF = Placeholders(_printf("-+0#',"), {"%": "%%"})
FORMAT_STRING = FormatString()
QT = Placeholders(r"%L?(?:\d\d?|n)")
SHELL = Placeholders(r"\$\{\w+\}|\$[A-Za-z_]\w*")
LISP = Placeholders(r"~[-\d,'#vV]*[:@]*[^\s~]", {"~": "~~"})
PERL_BRACES = Placeholders(r"\{\w+\}")
I18NEXT = Placeholders(r"\{\{[^{}]*\}\}|\$t\((?:[^()]|\([^()]*\))*\)", is_declared=False)
RAILS = Placeholders(rf"%\{{[\w|]+\}}|%<\w+>[-+ 0#]*+{_SIZE}[a-zA-Z]", is_declared=False)
VUE = Vue()
# The arguments of a message whose syntax nothing tells are left to the general rules. Braces hide the bars in them.
UNKNOWN = Placeholders(r"\{\{[^{}]*\}\}|[$%#]?\{[^{}|]*\|[^{}]*\}", is_declared=False)
