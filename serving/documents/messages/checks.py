"""Whether a translation of a message can be written into a file."""

import itertools
import re
from collections import Counter

from serving.documents.codes import Code, Items
from serving.documents.messages.syntax import Choice, MessageSyntaxError, Syntax, skeleton
from serving.documents.messages.tokens import is_a, is_positional_token, tokens_in
from serving.text import patterns

_CONVERSION = re.compile(r"%(?:(\d+)\$|\((.*)\)|<(\w+)>|\[(\d+)\])?(?![\d{<]+$|\{|L\d|#@).*?([A-Za-z@>])")
_SAME_TYPE = str.maketrans("iuoxXeEgGFrR", "dddddfffffss")
_MOST_SOUGHT = 50


def parsed(syntax: Syntax, text: str) -> Items | None:
    try:
        return syntax.parse(text)
    except MessageSyntaxError:
        return None


def keeps_structure(syntax: Syntax, source: str, translation: str) -> bool:
    """Whether the translation parses, with just the source's arguments and branches, and nothing that could be one."""
    ours, theirs = (parsed(syntax, text) for text in (source, translation))
    if ours is None or theirs is None:
        return False
    if Counter(skeleton(theirs)) != Counter(skeleton(ours)) or _positional(theirs) != _positional(ours):
        return False
    reserved = [Counter(syntax.reserved.findall(_text(side)) if syntax.reserved else ()) for side in (ours, theirs)]
    return reserved[1] <= reserved[0]


def keeps_tokens(syntax: Syntax, language: str, source: str, translation: str) -> bool:
    """Whether the translation has its source's tokens, those like `%s` in order, and no placeholder of its own."""
    ours, theirs = (tokens_in(text, language) for text in (source, translation))
    if ours == theirs:
        return True
    missing, added = Counter(ours) - Counter(theirs), Counter(theirs) - Counter(ours)
    # `app.py` is still there in `app.py-Datei`, although the rules take that for another token.
    is_there = len(missing) <= _MOST_SOUGHT and all(_count(one, translation) >= _count(one, source) for one in missing)
    is_invented = any(is_a(patterns.NEVER_INVENTED, token) and token not in source for token in added)
    changed = {*missing, *added}
    ordered = ([one for one in side if is_positional_token(one) and one not in changed] for side in (ours, theirs))
    return is_there and not (is_invented and syntax.reserved) and next(ordered) == next(ordered)


def can_stand_for(syntax: Syntax, translation: str, needed: Items, allowed: list[Items]) -> bool:
    """Whether an approved translation has the needed arguments and only allowed ones. People may reorder them."""
    if not syntax.is_declared:
        return True
    items = parsed(syntax, translation)
    return items is not None and arguments(needed) <= arguments(items) <= set[str]().union(*map(arguments, allowed))


def arguments(items: Items) -> set[str]:
    """Returns what a program fills in, by its name or position and by its type."""
    found, positions = set[str](), itertools.count()
    for value in (item.value for item in items if isinstance(item, Code)):
        if isinstance(value, Choice):
            found |= {name for branch in value.branches for name in arguments(branch.items)}
            found |= {*re.findall(r"[\w.]+", value.head)[:1]}
        elif conversion := _CONVERSION.fullmatch(value):
            name = next(filter(None, conversion.groups()[:-1]), None) or next(positions) + 1
            found.add(f"{name} {conversion[5].translate(_SAME_TYPE)}")
        elif value != "#" and value[0] != "'":
            found.add(name[0] if (name := re.match(r"[\w.]+", value.lstrip("%${@:-L "))) else str(next(positions)))
    return found


def _positional(items: Items) -> list[str]:
    return [item.value for item in items if isinstance(item, Code) and item.role == "positional"]


def _text(items: Items) -> str:
    branches = (one.items for item in items if isinstance(item, Code) for one in getattr(item.value, "branches", ()))
    return " ".join([*(item for item in items if isinstance(item, str)), *map(_text, branches)])


def _count(token: str, text: str) -> int:
    """A name ends where its letters do. A conversion such as `%s` may have a suffix."""
    is_name = token[-1].isalnum() and not (token[0] == "%" and is_a(patterns.PLACEHOLDER, token))
    return len(re.findall(re.escape(token) + "(?![A-Za-z0-9_])" * is_name, text))
