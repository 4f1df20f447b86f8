"""The placeholders, tags and code tokens that the general rules of `serving.text` see in a message of any syntax."""

import bisect
import functools
import itertools
import re
from collections.abc import Iterator

from serving.documents.codes import Code, Items, Role, joined
from serving.documents.messages.syntax import Choice, Syntax, flat
from serving.text import code_tokens, markup, patterns

_MAY_HAVE_ONE = re.compile(r"[^\w\s,!?]\S|_|[a-z][A-Z]|[{}|]|(\w)\1|\b\w\b")
_TAG_WITH_AN_ARGUMENT = r"<[A-Za-z]\w*\s*[%{$][^<>]*>"  # Such as `<a %(attributes)s>`.
_LONGEST_GAP = 200  # A start tag is one.
_MARKER = re.compile(r"(?:[&~]|(?<!\w{3})_)(?=[^\W\d_])")
_TAG_NAME = re.compile(r"[<\[](/?)([\w:.-]+)")


@functools.cache
def _pattern(language: str) -> str:
    code = code_tokens.pattern_for(language)
    return patterns.any_of(patterns.URL, patterns.TAG, _TAG_WITH_AN_ARGUMENT, code, patterns.PLACEHOLDER, r"\|+")


def is_a(pattern: str, token: str) -> bool:
    return bool(patterns.compiled(pattern).fullmatch(token))


def spans_in(text: str, language: str) -> Iterator[tuple[int, int]]:
    """Yields where each token starts and ends."""
    for found in patterns.compiled(_pattern(language)).finditer(text) if _MAY_HAVE_ONE.search(text) else ():
        (start, end), token = found.span(), found[0]
        is_suffix = start and token[0] in "-./" and is_a(code_tokens.AFTER_A_GAP, token)
        is_suffix = is_suffix and not is_a(f"(?s).*(?:{code_tokens.GAP})", text[max(start - _LONGEST_GAP, 0) : start])
        if not is_suffix and token not in markup.IN_WORDS:
            yield start, end


def tokens_in(text: str, language: str) -> list[str]:
    return [text[start:end] for start, end in spans_in(text, language)]


def prose_of(text: str, language: str) -> str:
    """Returns the text with `¤` for each token, and without the markers of accelerators."""
    parts, position = [], 0
    for start, end in spans_in(text, language):
        parts.append(text[position:start])
        position = end
    return _MARKER.sub("", "¤".join([*parts, text[position:]]))


def with_tokens(items: Items, syntax: Syntax, language: str) -> Items:
    """Returns the items with a code for each token too. A token takes in the arguments that it touches."""
    texts = [flat([item]) for item in items]
    starts = [0, *itertools.accumulate(map(len, texts))]

    def between(start: int, end: int) -> Items:
        """A code is where it starts."""
        indices = range(max(bisect.bisect(starts, start) - 1, 0), bisect.bisect_left(starts, end))
        cut = ((items[index], max(start - starts[index], 0), end - starts[index]) for index in indices if start < end)
        return [
            item[first:last] if isinstance(item, str) else item
            for item, first, last in cut
            if isinstance(item, str) or not first
        ]

    found, position = list[str | Code](), 0
    for start, end in spans_in(text := "".join(texts), language):
        inside = between(start, end)
        codes = [item for item in inside if isinstance(item, Code)]
        if inside != codes[:1] and not any(isinstance(code.value, Choice) for code in codes):
            is_positional = any(code.role == "positional" for code in codes) or is_positional_token(text[start:end])
            raw = syntax.written(inside)
            found += [*between(position, start), Code("positional" if is_positional else "word", raw)]
            position = end
    return _with_paired_tags(joined([*found, *between(position, len(text))]))


def is_positional_token(token: str) -> bool:
    """Whether it must keep its order among its kind, as `%s` and a tag must."""
    return token[0] in "%{<" and is_a(patterns.KEEPS_ORDER, token)


def _with_paired_tags(items: Items) -> Items:
    roles, opened = dict[int, Role](), list[tuple[int, str]]()
    for index, item in enumerate(items):
        if isinstance(item, Code) and isinstance(item.value, str) and (tag := _TAG_NAME.match(item.value)):
            roles[index] = "break" if tag[2].lower() == "br" else "positional"
            if not tag[1] and roles[index] != "break" and not item.value.endswith("/>"):
                opened.append((index, tag[2]))
            elif tag[1] and opened and opened[-1][1] == tag[2]:
                roles |= {opened.pop()[0]: "opens", index: "closes"}
    return [
        Code(roles[n], item.value) if n in roles and isinstance(item, Code) else item for n, item in enumerate(items)
    ]
