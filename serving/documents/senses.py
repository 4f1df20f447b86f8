"""The sense that a key or an id stands for. Documents ask the memory by it, and the corpus readers fill it by it."""

import re
from collections.abc import Sequence

from serving.language_tags import language_of
from serving.segments import PLURAL_FORMS, Sense

_WITH_A_FORM = re.compile(rf"(.+)[._]({'|'.join(PLURAL_FORMS)})", re.DOTALL)  # As Rails and i18next write it.
_RUNNING_NUMBER = re.compile(r"(?i)(?:t?u|unit|s|seg|segment|id)?[-_]?([0-9]+)")
_RANDOM = re.compile(r"(?i)(?:[a-z]+[-_])?\{?[0-9a-f]{8}[-0-9a-f]{8,}\}?")


def sense_of_key(path: Sequence[str]) -> Sense:
    """path: the keys from the top of a file down to a text. An item of a list has its index."""
    key = ".".join(filter(None, path))
    return Sense(*found.groups()) if (found := _WITH_A_FORM.fullmatch(key)) else Sense(key)


def is_language_root(key: object) -> bool:
    """Whether this key, as the only one of a file, names its language. Rails puts everything under that."""
    return isinstance(key, str) and bool(re.match(r"[a-z]{2}\b", key) and language_of(key))


def android_sense(name: str, quantity: str | None, index: int | None) -> Sense:
    """index: of an item in its array or its plurals."""
    if quantity in PLURAL_FORMS:
        return Sense(name, quantity)
    return Sense(name if index is None else f"{name}.{index}")


def qt_context(name: str, comment: str) -> str:
    """name: of the message's context. comment: what tells it from others of that context with the same source."""
    return f"{name} {comment}".strip()


def context_of_id(name: str | None) -> str:
    """A running number becomes its digits. A GUID or a hash says nothing about a text's use, and is left out."""
    if running := _RUNNING_NUMBER.fullmatch(name or ""):
        return running[1]
    return "" if not name or _RANDOM.fullmatch(name) else name
