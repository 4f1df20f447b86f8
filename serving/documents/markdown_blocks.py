"""A parser of Markdown's blocks that knows the extensions of GitHub, MkDocs, Docusaurus and MDX."""

import re
from functools import partial

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from serving.unpacking import MOST_NESTING

FRONT_MATTER = re.compile(
    r"(?s:---\r?\n.*?\n(?:---|\.\.\.)|\+\+\+\r?\n.*?\n\+\+\+)[ \t]*(?:\r?\n|\Z)"
    r"|(?i:title|description|template|authors?|date):.*\n(?:[\w-]+:.*\n| {4}.*\n)*(?=\n)"  # MkDocs needs no fence.
)
# A line that must stay a line of its own. Its group, if any, is a title.
_MARKER = re.compile(
    r"""(?::{3,}|/{3,})\s*(?:\{[^{}]*\}|[\w.-]+)?  # A container's fence and kind
        (?:\[(.*)\]|\s+\|\s+(.*\S)|\s+([^\s{].*?))?\s*(?:\{[^{}]*\})?
      | \[![\w-]+\][-+]?(?:\s+(.*\S))?  # An alert
      | \*\[[^\]]+\]:\s*(.*\S)?  # An abbreviation
      | \[{1,2}_?(?i:toc)_?\]{1,2} | -+8<-+.* | \{:.*\}
      | (?:\{%[^%]*%\}\s*|\{\{[<%][^{}]*\}\}\s*|\{\{\ue000\d+\}\}\s*)+  # A template's code, or JavaScript""",
    re.VERBOSE,
)
_ONLY_TAGS = re.compile(r"(?:</?(?:[A-Za-z][^<>]*)?>\s*)+")
_TAB = re.compile(r'(?m)^([ >]*)===[+!]? +"')


def parser_for(is_mdx: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * MOST_NESTING}).enable(["table", "strikethrough"])
    parser.use(admon_plugin).use(deflist_plugin).use(footnote_plugin, inline=False, move_to_end=False)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False)
    interrupts = {"alt": ["paragraph", "reference", "blockquote", "list"]}
    parser.block.ruler.before("fence", "marker", partial(_marker, is_mdx), interrupts)  # type: ignore[arg-type]
    return parser.disable(["code", "html_block"]) if is_mdx else parser  # In MDX, what JSX encloses is Markdown.


def for_the_parser(body: str) -> str:
    """Returns the body with MkDocs' content tabs written as admonitions, whose indented content they share."""
    return _TAB.sub(r'\1!!! tab "', body)


def _marker(is_mdx: bool, state: StateBlock, line: int, _: int, is_silent: bool) -> bool:
    text = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()
    found = _MARKER.fullmatch(text) if len(text) < 1_000 else None
    if state.is_code_block(line) or not (found or (is_mdx and _ONLY_TAGS.fullmatch(text))):
        return False
    if not is_silent:
        state.line = line + 1
        if content := next(filter(None, found.groups()), "") if found else text:
            token = state.push("inline" if found else "html_block", "", 0)
            token.content, token.map, token.children = content, [line, line + 1], []
            token.meta["is_last_in_its_line"] = True
    return True
