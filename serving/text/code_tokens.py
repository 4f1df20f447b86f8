"""Tells code from prose by a token's shape: a sigil, an option, a dotted name, a call or a date pattern. In RE2.

A model is never shown these. The memory's keys keep them as text, so no approved translation answers for another name.
`benchmarks/kept_tokens.py` compares the rules with what translators keep.
"""

from serving.text import patterns
from serving.text.marks import SPACELESS
from serving.text.patterns import any_of

_LETTER = f"[{patterns.SPACED}]"
_NAME = r"[A-Za-z_]\w*"

# The conversions of C, Python, Java, Go, Ruby, Apple and strftime. A space as a flag would take in `50% done`.
_ARGUMENT = r"(?:\d+\$|\([\w.]+\)|<\w+>|\[\d+\])"
_SIZE = r"[-+0#',_^:]*(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d+|\*(?:\d+\$)?))?(?:hh|ll|I64|[hlLqzjtEO])?"
_FORMAT = any_of(
    r"%(?:\d+\$)?#@\w+@|%<PRI\w+>|%L\d+",
    r"%l{1,2}[diux]\b|%(?:id|[A-Za-z_][\w.]{2,})%\B|%[A-Z][A-Z0-9_]{2,}%?",
    r"%(?:[a-z_]{2}|[A-Z][a-z]{2})\w+",  # A name, or else a conversion with its unit.
    f"%{_ARGUMENT}?{_SIZE}[A-Za-z@]",
    r"%<\w+>",
)
_FIELD = any_of(_FORMAT, r"\{\{[^{}\n]*\}\}|[$%#]?\{[\w.]*\}")
# A run of them is one token with its signs, as are `--%s=%d` and `%s[%u]`. `%Zd` is a program's own conversion.
_IN_A_RUN = any_of(r"%[A-Z][A-Za-z]\b|%\d+[A-Z]{2,}", _FORMAT)
_BEFORE_A_RUN = r"(?:\B(?:--?|[$#@~\\]|![a-z_]+!)?|\b(?:0[xX]?|U\+))(?:%%)*"
_FORMATS = (
    rf"{_BEFORE_A_RUN}{_IN_A_RUN}(?:(?:[-.:/_$#@=,+]{{0,2}}|,?0?x|T){_IN_A_RUN}|\(%\w+\)|\[%\w+\])*"
    r"(?:%%|(?:::[\w-]+)+|:\d\b)?"
)
HOLDS_A_POSITIONAL = rf"(?:[^%]|%%)*(?:%{_SIZE}[A-Za-z@]|\{{\}}).*"

_SIGILS = any_of(
    r"\$t\((?:[^()\n]|\([^()\n]*\))*\)",  # i18next's reference to another message, and vue-i18n's.
    r"\B@(?:\.[a-z]+)?:(?:\([^()\n]*\)|\{[^{}\n]*\}|[\w.-]*\w)",
    rf"\${_NAME}(?:\[\w+\]|(?:/|->|::)[\w.]*\w|\.[a-z_]\w*)*\$?",
    rf"\B@{_NAME}(?:[-./]\w+)*@?|\B#{_NAME}(?:-\w+)*|\B![a-z_]\w{{2,}}",
    r"\b__\w+__\b|\[\[[^\[\]\n]+\]\]|\*\.\w+|\B\^[A-Z]\b|\B\\[A-Za-mo-qsu-z]\w*",
    r"\B%%(?:\([\w:]+\)|\{\w+\}|[A-Za-z_][\w-]*)|\b802[-.]\d+(?:[A-Za-z]+|-[a-z]+)",
    r"\b[a-z]+:/(?:/|[\w./+-]*\w)|^[A-Z]$",
)

_IN_A_NAME = r"(?:\w|%(?:\d+\$|\(\w+\))?[-\d.*]*\w|[$%#]?\{\w*\}|\{\{ ?[\w.]+ ?\}\})"  # With the usual placeholders.
_VALUE = rf"""(?:"[^"\s]*"|'[^'\s]*'|<[\w-]+>|(?:[-+.,:/|=*@]*{_IN_A_NAME})+)"""
_OPTION = any_of(rf"\B--(?:\[no-?\])?[A-Za-z0-9](?:[-.]?\w|/--?\w)*(?:=(?:{_VALUE})?|\[={_VALUE}\])?", r"\[-\]\w+")
# In a dialogue, a dash comes before a word with a capital.
_SHORT_OPTION = rf"-(?:[a-z](?:-?\w|/-{{0,2}}\w)*|[A-Z][A-Z0-9]\w*|[B-HJ-Z]\b)(?:={_VALUE})?"
_SHORT_PATH = r"/[a-z](?:[-+.]?\w)*|\.[a-z][\w-]*(?:[./]\w+)*"
# These are code only at the start or after a GAP, since `{0}-based`, `Menü/Leiste` and `wait...done` are prose.
AFTER_A_GAP = any_of(_SHORT_OPTION, _SHORT_PATH)
GAP = rf"""(?:^|[\p{{Z}}\s])["'`]|<\w[^<>]*>|[\p{{Z}}\s|:=/,，、\p{{Ps}}\p{{Pi}}{SPACELESS}]"""
# These write `Import und -export`, so only a single letter is an option in them.
_SUSPEND_COMPOUNDS = frozenset({"af", "da", "de", "et", "fi", "hu", "is", "nb", "nl", "nn", "no", "sv"})
# A quoted command. The model judges a single quoted word, which is a button's name as often as a keyword.
_QUOTED = r"""\B["“‘'`](?:[-a-z]+ )+--?[a-z][-a-z ]*['"’”]\B"""

# The last part is a name, since a sentence's stop may come right before a placeholder or a tag.
_PARTS = rf"(?:\.(?:{_IN_A_NAME}+|<\w+>|\*))*\.[a-z_]\w*(?:-\w+)*(?:\.\d\w*)*"
_JOINED = any_of(
    r"\b[a-z]\w+\.[a-z]\w+(?:\.[A-Za-z_]\w+)+(?:-\w+)*(?:\.\w+)*",
    rf"(?:(?:{_LETTER}+[-+/])*{_LETTER}*[A-Za-z_]{_LETTER}+|{_FIELD})(?:{_PARTS})+",
    r"\b[A-Za-z]\.[a-z]{3,}(?:\.?\w)*|\b[A-Za-z]\w*\.[A-Z]{2}[A-Z0-9_]*\b|\b[A-Z]\.\d+\w*",
    r"\b[A-Z]\w{2,}(?:\.[A-Z]\w+)+",
    rf"\b{_NAME}(?:::{_NAME}(?:-[A-Z]\w*)*|->[a-z_]\w*)+",
)
# With a capital and only two humps it is mostly a product's name, which the model copies and needs for its grammar.
_CAMEL_CASE = r"\b(?:(?:[a-z]+-)*[a-z]{2}[a-z0-9]*[A-Z][a-z]|(?:[A-Z][a-z]+){3})\w*"
_CALL = r"\((?:\d[a-z]?|[A-Z_]{3,}|%\w+|\w+(?:,\w+)+)?\)|\[(?:0|%[du])?\]"  # Not `file(s)` or `seen[1]`.
_NAMES = any_of(
    rf"\b[A-Za-z_][\w.-]*={_VALUE}",
    rf"(?:{_JOINED}|{_CAMEL_CASE})(?:{_CALL})?",
    rf"""\b{_NAME}(?:-\w+)*(?:{_CALL})|\b[a-z]\w*\((?:[a-z_]\w{{3,}}|"[^"\n]*"|'[^'\n]*')(?:, ?\w+)*\)""",
    rf"\b(?:[a-z][\w-]*/){{2,}}(?:{_FIELD}|\B)",
    r"\b(?:(?:[a-z]+-)+(?:\d[a-z]+-|[a-z]+-)*[a-z]+\d\w*(?:-\w+)*|[a-z]+\d+(?:-[a-z]+){2,})",
    r"\b(?:[A-Z]+-)+[A-Z]+\d\w*(?:-[A-Z0-9]+\b)*|\b[a-z][\w-]*/\*",
    r"\b[a-z]{2,}(?::[a-z][\w-]*)+",
    r"(?:[\[{(<]|&lt;)[\w-]+(?:\|[\w-]+)+(?:[\]})>]|&gt;)",
    r"\b[a-z][\w-]*(?:\|[a-z][\w-]*){2}(?:(?:\|[\w-]+){2,}|(?:\|[\w-]+)?$)",  # Keywords, and not `a|b|two words`.
    r"\b[A-Z]{2,}(?:-[A-Z]{2,}){3,}\b|\b[a-z]+(?:_[a-z]+)*_\*\w*",
)

# A date pattern has a core that no prose has, and other fields around it.
_TELLING = "(?:y{2,4}|Y{2,4}|M{3,5}|L{3,5}|E{3,5}|c{3,4}|d{3,4}|Q{3,4})"
_DOUBLED = "(?:MM|dd|DD|HH|hh|kk|mm|ss|SSS?|Do|z{3,4}|Z{2,5}|XXX|tt)"
_DATE_FIELD = any_of(_TELLING, _DOUBLED, "[yYMLdDEHhkKzZ]")
_CORE = any_of(
    f"{_TELLING}+{_DOUBLED}*", f"{_DOUBLED}{{2,}}", f"{_DATE_FIELD}[-./:]{_DOUBLED}", f"{_DOUBLED}[-./:]{_DATE_FIELD}"
)
_NEAR, _APART = r"(?:[-./:,] ?| |'T'|T)", r"(?:[-./:,() T年月日]|'[^'\n]*'|\[[\w ]+\])+"
_ANY_FIELD = any_of(_DATE_FIELD, "[A-Za-z]|aa|Q+|G+|ww|LTS?|LL")
_DATE_PATTERN = any_of(
    rf"^(?:{_APART})?(?:{_ANY_FIELD}{_APART})*(?:{_CORE}|(?:MM|dd|DD|HH|hh){_APART}{_ANY_FIELD}|h{{1,2}} ?a|LTS?)"
    rf"(?:{_APART}{_ANY_FIELD}+|a)*(?:{_APART})?$",
    r"^[A-Za-z](?:(?:(?:[-./:,] ?| )[A-Za-z]){2,}|(?:[:,] ?| )[A-Za-z])$",  # In single letters, as PHP has them.
    rf"\b(?:{_DATE_FIELD}{_NEAR})*{_CORE}(?:{_NEAR}{_DATE_FIELD}+)*\b",
)

# BBCode and shortcodes. Without attributes, `[center]` is a tag only in a text that closes one.
_ATTRIBUTES = r"""(?:=[^\[\]\n]*|(?: +[\w-]+=(?:"[^"\n]*"|'[^'\n]*'|[^\s\[\]]+))+ */?)"""
_BRACKET_TAG = rf"\[[A-Za-z][\w-]*{_ATTRIBUTES}\]"
BARE_BRACKET_TAG, CLOSING_BRACKET_TAG = r"\[(?:[A-Za-z][\w-]*|\*)\]", r"\[/[A-Za-z][\w-]*\]"
OPENING_BRACKET_TAG = any_of(_BRACKET_TAG, BARE_BRACKET_TAG)

# What sets columns or alternatives apart: the options that begin a line of help, a wide gap, or a bar beside a word.
# Sphinx takes a final `::` for the start of a code block.
LAYOUT = any_of(
    r"(?m:^[ \t]*--?[\w?\[]\S*(?: (?:[-<\[|]\S*|[A-Z][A-Z_]*,?|or))*  +)",
    r" {3,}|\|{2,}|\|[A-Z]$|\b\||\|\b|^\|$|(?m:::$)",
)


def pattern_for(language: str) -> str:
    """Returns the pattern of the code tokens in a text of this language."""
    option = r"-[a-zB-HJ-Z]\b" if language in _SUSPEND_COMPOUNDS else _SHORT_OPTION
    tags, short = (_BRACKET_TAG, CLOSING_BRACKET_TAG), rf"\B(?:{option}|{_SHORT_PATH})"
    return any_of(_DATE_PATTERN, _NAMES, _FORMATS, _SIGILS, *tags, _QUOTED, _OPTION, short)
