"""Sets the JavaScript of an MDX page aside, so that the rest reads as Markdown."""

import re

# Code and formulas are passed over, since their braces need not pair up.
_START = re.compile(
    r"""(?m)^[ \t>]*(?P<fence>`{3,}|~{3,})(?![^\n]*`)(?s:.*?)(?:^[ \t>]*(?P=fence)|\Z)
      | (?P<ticks>`+)[^\n]{1,999}?(?P=ticks) | \\. | \$\$(?s:.{1,9999}?)\$\$
      | (?:(?<=\n\n)|\A|(?<=\A\n))(?P<statement>(?:import|export)\ [^\n]*)
      | (?P<expression>\{(?!\#[\w-]+\}))""",
    re.VERBOSE,
)
# In plain Markdown, a paragraph may begin with one of these words too.
_SURELY_CODE = re.compile(
    r"""import (?:(?:[\w*{}, ]+ from )?["'].*|[\w, ]*\{[\w, ]*)"""
    r"|export (?:const|let|var|default|function|async|class|\{|\*)(?:.*[;={(].*)?"
)
_IN_CODE = re.compile(
    r""""(?:[^"\\\n]|\\.)*"|(?<![\w>])'(?:[^'\\\n]|\\.)*'|`[^`]{0,9999}`|/\*(?s:.{0,9999}?)\*/"""
    r"|[][(){}]|\n[ \t]*(?=\n)"
)
_TAG = re.compile(r"<[A-Za-z][\w.]*\s[^<>]{0,9999}>")
_PLACE = re.compile(r"\{\{\ue000(\d+)\}\}")


class WithoutJavaScript:
    """`text` has a placeholder for each statement and, in MDX, for each expression, and every tag on one line."""

    def __init__(self, body: str, is_mdx: bool) -> None:
        self._codes, self._is_mdx, parts, position, searched = list[str](), is_mdx, list[str](), 0, 0
        while found := _START.search(body, searched):
            searched = found.end()
            is_statement = found["statement"] and (is_mdx or _SURELY_CODE.fullmatch(found[0]))
            if is_statement or (found["expression"] and is_mdx):
                searched = _end(body, found.start(), bool(is_statement))
                parts += [body[position : found.start()], f"{{{{\ue000{len(self._codes)}}}}}"]
                self._codes.append(body[found.start() : (position := searched)])
        text = "".join([*parts, body[position:]])
        self.text = _TAG.sub(lambda tag: tag[0].replace("\n", "\f"), text) if is_mdx else text
        self._lines, line = list[int](), 1  # The file's line for each of the text's.
        for one in self.text.split("\n"):
            self._lines.append(line)
            line += self.restored(one).count("\n") + 1

    def line_in_the_file(self, line: int) -> int:
        """line: counted from 0."""
        return self._lines[min(line, len(self._lines) - 1)]

    def restored(self, text: str) -> str:
        text = _TAG.sub(lambda tag: tag[0].replace("\f", "\n"), text) if self._is_mdx else text
        return _PLACE.sub(lambda place: self._codes[int(place[1])], text) if self._codes else text


def _end(body: str, start: int, is_statement: bool) -> int:
    """An expression ends with its brace, and a statement at the first empty line outside any bracket."""
    depth = 0
    for token in _IN_CODE.finditer(body, start):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth <= 0 and (token[0][0] == "\n" if is_statement else token[0] == "}"):
            return token.start() if is_statement else token.end()
    if depth > 0:
        raise UnclosedError(body.count("\n", 0, start))
    return len(body.rstrip())


class UnclosedError(ValueError):
    """A bracket is never closed. Its argument is the line, counted from 0."""
