"""The spans that translation must keep, in RE2, which is what both the graph and `google-re2` read."""

import functools
from collections.abc import Sequence

import re2

from model.tokens import RESERVED_PIECES


def any_of(*patterns: str) -> str:
    """Returns a pattern that matches any of these. Where several match at one position, the first wins."""
    return f"(?:{'|'.join(patterns)})"


# CJK follows a URL without a space, so it counts only where a name begins. A URL's last character is no punctuation,
# and its brackets are paired.
_URL_LAST = r"\p{Latin}\p{Greek}\p{Cyrillic}0-9/_=#&%+~\-"
_URL_INNER = rf"[{_URL_LAST}.:?@!$*,;'\[\]|]"
_OTHER_SCRIPTS = r"\x{590}-\x{1DFF}\x{3041}-\x{30FF}\x{3400}-\x{9FFF}\x{AC00}-\x{D7AF}"
_URL_GROUP = rf"[/=#_][{_OTHER_SCRIPTS}]+|\((?:{_URL_INNER}|[{_OTHER_SCRIPTS}])*\)|\{{\w*\}}|\{{\{{ *[\w.]* *\}}\}}"
URL_REST = rf"(?:{_URL_GROUP}|{_URL_INNER})*(?:{_URL_GROUP}|[{_URL_LAST}])"
SPACED = r"\w\x{C0}-\x{DFF}\x{1E00}-\x{1FFF}\x{AC00}-\x{D7AF}"  # The letters of scripts with spaces.
_HAN = r"\x{3041}-\x{30FF}\x{4E00}-\x{9FFF}"
_DOMAIN = rf"[{SPACED}{_HAN}-]+(?:\.(?:[A-Za-z0-9-]+|[\x{{370}}-\x{{DFF}}]+|中国|公司|网络|香港|台灣))+"
URL = any_of(
    rf"(?:[A-Za-z][A-Za-z0-9+]{{1,15}}://|\b(?:www\.|mailto:)){URL_REST}",
    rf"(?:[{SPACED}][{SPACED}.%+'-]*|[{_HAN}]+)@{_DOMAIN}",
    rf"\b(?:[A-Za-z0-9-]{{1,63}}\.){{1,4}}(?:com|org|net|edu|gov|io|dev|eu|de|uk|cn|jp)\b(?:/(?:{URL_REST})?)?",
)

_CONVERSION = r"[-+0#]*(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh|ll|[hlLzjt])?[diouxXeEfFgGcsrp@]"
# These take their arguments in order, so they must not change places.
POSITIONAL = any_of(f"%{_CONVERSION}", r"\{(?:[:!][^{}\n]*)?\}", r"\{%[^{}\n]*%\}", "[{}]")
PLACEHOLDER = any_of(
    r"%[A-Z][A-Z0-9_]{2,}%?",
    r"%ll[diux]\b|%(?:id|[A-Za-z_][\w.]{2,})%\B",
    # Inside a word, as in `20%off` and `50%ige`, only the commonest conversions are taken for one.
    rf"%(?:\d+\$|\([\w.]+\)){_CONVERSION}|\B%{_CONVERSION}|%{_CONVERSION}\b|%[.\dl]*[sd@]",
    r"%%|%\d\b",
    r"\{\{\{[^{}\n]*\}\}\}|\$?\{\{[^{}\n]*\}\}",
    r"[$%#]\{[^{}\n]*\}|\{[%#][^{}\n]*[%#]\}",
    r"\{ *[^{}\s]* *\}|\{[\w.\[\]]*(?:[:!]| *, *(?:number|date|time|choice|-?\d+)\b)[^{}\n]*\}|[{}]",  # No prose.
    r"\$\([\w.]+\)|\$[A-Za-z_]\w+\$|\$[A-Z][A-Z0-9_]{2,}",
    r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#\d{1,7}|#x[[:xdigit:]]{1,6});",
)

# Bare words are no attributes, or `a<b and c>d` would hold a tag.
_FLAG = r"\s+(?:disabled|checked|selected|hidden|required|open|download|controls|async|defer|[a-z]+-[\w-]+)"
_ATTRIBUTES = rf"""(?:\s+[^\s<>=]+)*\s+[^\s<>=]+\s*=(?:"[^"<]*"|[^<>])*|(?:{_FLAG})*\s*"""
_AFTER_THE_BRACKET = rf"(?:[A-Za-z][\w:.-]*|\d+)(?:{_ATTRIBUTES})/?>"
TAG, CLOSING_TAG = any_of(f"</?{_AFTER_THE_BRACKET}", r"<[!?][^<>]*>"), f"</{_AFTER_THE_BRACKET}"

_NAME = rf"[{SPACED}.~+-]*[{SPACED}]"
_MODIFIER_KEY = "(?:Ctrl|Strg|Control|Cmd|Command|Alt|Option|Shift|Umschalt|Meta|Super|Win|CTRL|ALT|SHIFT)"
# These are kept too. But ordinary text can look like them, so a model may write one, and a pair may differ in them.
LITERAL = any_of(
    r"``[^`\n](?:[^`\n]|`[^`\n])*``|(?:(?::[a-z]+)+:)?`[^`\n]*[^`\s]`",  # With the role that Sphinx gives it.
    rf"(?:\b[A-Za-z]:|\\\\{_NAME})(?:\\+(?:[A-Z]\w+ [A-Z]\w+\\|{_NAME})?(?:{_NAME})?)+",
    rf"\B(?:(?:~|\.\.?)(?:/{_NAME})+|(?:/\.?[A-Za-z_][\w.+-]*){{1,}}/{_NAME})/?",
    r"\b[\w.-]+(?:/[\w.-]+)+\.[a-z]\w{0,4}\b",
    r"\\[nrt]",
    rf"\b(?:{_MODIFIER_KEY} ?\+ ?)+(?:\w+|[^\w\s])",
    r"\$\d+(?:[.,]\d+)*|\B:[a-z][a-z_]+\b",
    r"\b\d+%[sd][a-z]{2,}",  # Whole, since `20%discount` may hold a `%d` or not.
)

# RE2 in TF Serving has no \p{Emoji}. A run is one span, so that no joined sequence or flag comes apart.
_PICTURE = r"\x{1F000}-\x{1FAFF}\x{2300}-\x{23FF}\x{2600}-\x{27BF}\x{2B00}-\x{2BFF}©®™‼⁉ℹ↔-↙↩↪Ⓜ▪▫▶◀◻-◾⤴⤵〰〽㊗㊙"
_MODIFIER = r"\x{FE0E}\x{FE0F}\x{200D}\x{20E3}\x{E0020}-\x{E007F}"
EMOJI = any_of(r"[0-9#*]\x{FE0F}?\x{20E3}", f"[{_PICTURE}][{_PICTURE}{_MODIFIER}]*")

_CODE_REST = r"(?:[-_.](?:\w*\d\w*|(?:[A-Z]+|alpha|beta|rc|dev)\b))*"
CODE = any_of(
    rf"\b(?:[A-Z][A-Za-z]*(?:-[A-Z]+)*-|\d*[A-Za-z][A-Za-z_]*)\d\w*{_CODE_REST}",  # XJ-2000, v1.2.3, 4f2a
    rf"\b\d+(?:\.\d+){{2,}}{_CODE_REST}",
    r"(?:\p{Nd}{1,4}[.,-]){0,4}\p{Nd}{5,}(?:[.,-]\p{Nd}+)*",
)
_SIGN = r"(?:\B[-+−±])?"
_PHONE = r"(?:\B\+\d{1,3}|\(\d{2,5}\)|\b0\d{1,4})(?:[ /-]?\(\d+\)[ -]?\d+|[ /-]\d+){2,}|\(\d{2,5}\) ?\d{3}[ -]?\d+"
NUMBER = any_of(_PHONE, rf"{_SIGN}\p{{Nd}}+(?:[-.,:/]\p{{Nd}}+)*")
LONG_NUMBER = any_of(_PHONE, rf"{_SIGN}\p{{Nd}}(?:[-.,:/]?\p{{Nd}}){{2,}}")
RESERVED = f"[{RESERVED_PIECES[0]}-{RESERVED_PIECES[-1]}]"

# A model cannot have a reason to write these itself, whereas 10000 is a fine translation of 一万.
KEEPS_ORDER = any_of(TAG, POSITIONAL)
NEVER_INVENTED = any_of(URL, TAG, PLACEHOLDER, EMOJI)


def protected(numbers: bool = False, own: Sequence[str] = (), long_numbers: bool = False, code: str = "") -> str:
    """Returns the pattern of all protected spans, with the user's `own` patterns first.

    numbers: with every number. long_numbers: with those of three digits or more. code: with these tokens.
    """
    of_numbers = [NUMBER] if numbers else [LONG_NUMBER] * long_numbers
    # The first that matches wins, and a code token may be the start of an address, or begin with a placeholder.
    spans = (URL, TAG, LITERAL, code, PLACEHOLDER, EMOJI) if code else (NEVER_INVENTED, LITERAL)
    return any_of(*(f"(?:{pattern})" for pattern in own), *spans, CODE, RESERVED, *of_numbers)


@functools.lru_cache
def compiled(pattern: str, with_groups: bool = False) -> "re2._Regexp":
    """Compiles an RE2 pattern, or raises ValueError with RE2's own explanation."""
    options = re2.Options()
    options.log_errors = False
    options.never_capture = not with_groups
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(error.args[0].decode()) from None
