"""The structure around a text's sentences: HTML's blocks, Markdown's markers and ICU's skeleton.

These patterns find candidates. `serving.text.rules` says, row by row, which of them are markup.
"""

import html.entities

from serving.text import patterns
from serving.text.marks import WORD_CHARACTER
from serving.text.patterns import any_of

BLOCK_ELEMENTS = (
    *("address", "article", "aside", "blockquote", "body", "br", "button", "caption", "dd", "details", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "head", "header"),
    *("hr", "html", "legend", "li", "main", "nav", "ol", "optgroup", "option", "p", "pre", "script", "section"),
    *("select", "style", "summary", "table", "tbody", "td", "tfoot", "th", "thead", "title", "tr", "ul"),
)
CODE_ELEMENTS = ("code", "kbd", "pre", "samp", "script", "style", "var")
_NOT_TO_TRANSLATE = r"""\s[^<>]*\b(?:translate\s*=\s*["']?no|notranslate)\b[^<>]*"""


def _element(name: str, attributes: str, levels: int = 1) -> str:
    """RE2 cannot count, so an element may hold only `levels` of others with its name."""
    inner = _element(name, r"(?:\s[^<>]*)?", levels - 1) + "|" if levels else ""
    return f"<{name}{attributes}>(?:{inner}.)*?</{name}>"


_COPIED = "(?is:{})".format(
    any_of(
        *(_element(name, r"(?:\s[^<>]*)?", 0) for name in CODE_ELEMENTS),
        *(_element(name, _NOT_TO_TRANSLATE, 2) for name in ("span", "div")),
        *(_element(name, _NOT_TO_TRANSLATE, 0) for name in ("a", "b", "em", "i", "li", "p", "strong", "table", "td")),
        rf"<\w+{_NOT_TO_TRANSLATE}>(?:[^<]|<\w+[^<>]*>[^<]*</\w+>)*</\w+>",
    )
)
_ARROW = r"[←-⇿■-◿➔-➿⟰-⟿⬀-⬍•‣⁃]\x{FE0F}?|\B[-=]>\B"
_LINE_MARKERS = r"(?:[ \t]*(?:[-*+–]|>+|#{1,6}|\d{1,3}[.)]|[a-z]\)|\[[ xX]\])[ \t]+)+"
ORDINAL = r"\d{1,2}\. "  # A list's number, or the beginning of `3. Mai`.
LINK_START, LINK_END = r"!?\[", r"\](?:\((?:[^()\n]|\([^()\n]*\))*\)|\[[^\[\]\n]*\])"
HAS_LINK = rf"\[[^\n]*{LINK_END}"
IN_ANGLE_BRACKETS = "^<[^<>]*>$"  # A label such as `<no name>`, which is no tag.
EMPHASIS = r"\*{1,3}|~~|\b_{1,3}|_{1,3}\b"
HAS_EMPHASIS = r"\B\*+[^\s*.,](?:[^*\n]*[^\s*])?\*+\B|\b_+[^\s_](?:[^_\n]*[^\s_])?_+\b|~~[^~\n]+~~"
SPANS = any_of(_COPIED, r"(?s:```.*?```)", _ARROW, f"(?m:^{_LINE_MARKERS})", LINK_END)

_KEY = r"\s*=?[\w-]+\s*\{"
ICU_HEAD = rf"\{{\s*[\w.]+\s*,\s*(?:plural|select|selectordinal)\s*,(?:\s*offset:\s*\d+)?{_KEY}"
# Each message that ends takes two braces, so another branch follows only an odd number of them.
_ICU_SKELETON = any_of(ICU_HEAD, rf"\}}(?:\s*\}}\s*\}})*{_KEY}", r"\}\s*\}")
ICU_SPANS = any_of(
    r"'[{}#][^']*'", _ICU_SKELETON, r"\{\{[^{}]*\}\}", r"\{[^{}]*\}", patterns.URL, patterns.TAG, r"&#\w+;|#"
)

# A span that ends the sentence before it. No model sees it.
BOUNDARY = any_of(
    rf"(?is:</?(?:{'|'.join(BLOCK_ELEMENTS)})[\s/>].*|```.*)", _ARROW, _LINE_MARKERS, _ICU_SKELETON, r"\\[nrt]|[<>]"
)

# A word such as `_File`, `Sa~ve` or `max_size`, or a marker right before a span.
MARKED_WORD = any_of(rf"{WORD_CHARACTER}*(?:(?:[_~&]|__){WORD_CHARACTER}+)+", r"\B[~&]$|\b_$")


def _entities() -> dict[str, str]:
    codes = {code for code in (*range(0xC0, 0x180), *range(0x391, 0x3CA)) if chr(code).isalpha()} | {0x27, 0x2019}
    named = {f"&{name};": chr(code) for name, code in html.entities.name2codepoint.items() if code in codes}
    numbered = {form.format(code): chr(code) for code in codes for form in ("&#{};", "&#x{:x};", "&#x{:X};")}
    return named | numbered | {"&apos;": "'", "&#039;": "'", "&shy;": ""}


IN_WORDS = _entities()  # The entities that can be a part of a word, each with its text.
