"""The spans that translation must keep, in RE2, which is what both the graph and `google-re2` read."""

from collections.abc import Sequence

import re2

from model.tokens import RESERVED_PIECES


def any_of(*patterns: str) -> str:
    """Where several match at one place, the first wins."""
    return f"(?:{'|'.join(patterns)})"


# No CJK, which follows a URL without a space. A URL's last character is no punctuation, and its brackets are paired.
_URL_LAST = r"\p{Latin}\p{Greek}\p{Cyrillic}0-9/_=#&%+~\-"
_URL_INNER = rf"[{_URL_LAST}.:?@!$*,;'\[\]|]"
_URL_GROUP = rf"\({_URL_INNER}*\)|\{{\w*\}}|\{{\{{ *[\w.]* *\}}\}}"
URL_REST = rf"(?:{_URL_INNER}|{_URL_GROUP})*(?:[{_URL_LAST}]|{_URL_GROUP})"
URL = any_of(
    rf"(?:[A-Za-z][A-Za-z0-9+]{{1,15}}://|\b(?:www\.|mailto:)){URL_REST}",
    r"\w[\w.%+'-]{0,63}@[\w-]+(?:\.[\w-]+)+",
    rf"\b(?:[A-Za-z0-9-]{{1,63}}\.){{1,4}}(?:com|org|net|edu|gov|io|dev|eu|de|uk|cn|jp)\b(?:/(?:{URL_REST})?)?",
)

_CONVERSION = r"[-+0#]*(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh|ll|[hlLzjt])?[diouxXeEfFgGcsrp@]"
# These take their arguments in order, so they must not change places.
POSITIONAL = any_of(f"%{_CONVERSION}", r"\{(?:[:!][^{}\n]*)?\}", r"\{%[^{}\n]*%\}", "[{}]")
PLACEHOLDER = any_of(
    r"%[A-Z][A-Z0-9_]{2,}%?",
    rf"%(?:\d+\$|\([\w.]+\))?{_CONVERSION}",
    r"%%|%\d\b",
    r"\{\{\{[^{}\n]*\}\}\}|\$?\{\{[^{}\n]*\}\}",
    r"[$%#]?\{[^{}\n]*\}|[{}]",
    r"\$[A-Z][A-Z0-9_]{2,}",
    r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#\d{1,7}|#x[[:xdigit:]]{1,6});",
)

TAG = any_of(r'</?(?:[A-Za-z][\w:.-]*|\d+)(?:\s(?:"[^"<]*"|[^<>])*)?/?>', r"<[!?][^<>]*>")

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
NUMBER = r"\p{Nd}+(?:[.,:]\p{Nd}+)*"
RESERVED = f"[{RESERVED_PIECES[0]}-{RESERVED_PIECES[-1]}]"

# A model cannot have a reason to write these itself, whereas 10000 is a fine translation of 一万.
NEVER_INVENTED = any_of(URL, TAG, PLACEHOLDER, EMOJI)


def protected(numbers: bool = False, own: Sequence[str] = ()) -> str:
    return any_of(*(f"(?:{each})" for each in own), NEVER_INVENTED, CODE, RESERVED, *[NUMBER] * numbers)


def compiled(pattern: str) -> "re2._Regexp":
    """Raises ValueError with RE2's own explanation."""
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(error.args[0].decode()) from None
