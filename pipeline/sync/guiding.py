"""Carries a change of a source over to its old translation, as fuzzy-match repair does (Ortega et al. 2016)."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from pipeline.sync.words import CJK

_TOKEN = re.compile(rf"[{CJK}]|%\(\w+\)\w|%(?:\d\$)?\w|\{{+[^{{}}]*\}}+|[^\W{CJK}]+|\s+|.")
_NEEDS_NO_TRANSLATING = re.compile(r"\d+$|[%{].")
_MOST_TOKENS = 2_000  # Comparing takes their square.

type Hunk = tuple[int, int, Sequence[str]]


def with_same_change(old: str, new: str, translation: str) -> str | None:
    """For a change that needs no translating: of a number, a placeholder or the final full stop."""
    (old, had_stop), (new, has_stop) = ((text.removesuffix("."), text.endswith(".")) for text in (old, new))
    base, ours, edits = _TOKEN.findall(old), _TOKEN.findall(translation), list[Hunk]()
    if max(len(base), len(ours)) > _MOST_TOKENS or not ours:
        return None
    for start, end, tokens in _hunks(base, _TOKEN.findall(new)):
        if end - start != 1 or len(tokens) != 1 or ours.count(base[start]) != 1:
            return None
        if not all(_NEEDS_NO_TRANSLATING.match(token) for token in (base[start], *tokens)):
            return None
        edits.append((ours.index(base[start]), ours.index(base[start]) + 1, tokens))
    text = _applied(ours, edits)
    if had_stop and not has_stop:
        return re.sub(r"(?<!\.)[.。]$", "", text)
    if has_stop and not had_stop and text[-1] not in ".。!?…":  # The translator may have added it long ago.
        is_caseless = text[-1].isalpha() and text[-1].lower() == text[-1].upper()  # Its script may have another stop.
        return None if is_caseless else f"{text}."
    return text


def merged(base: str, ours: str, theirs: str, by_line: bool = False) -> str | None:
    """Returns `ours` with what `theirs` has changed in `base`, or None if `ours` has changed the same words."""
    old, own, new = (text.splitlines(True) if by_line else _TOKEN.findall(text) for text in (base, ours, theirs))
    if max(map(len, (old, own, new))) > _MOST_TOKENS:
        return None
    blocks = SequenceMatcher(None, old, own, autojunk=False).get_matching_blocks()
    edits = list[Hunk]()
    for start, end, tokens in _hunks(old, new):
        around = (block for block in blocks if block.a <= start and end <= block.a + block.size and block.size)
        # Spaces alone match anywhere, so they place nothing.
        if not (
            block := next((one for one in around if by_line or "".join(old[one.a : one.a + one.size]).strip()), None)
        ):
            return None
        start, end = start + block.b - block.a, end + block.b - block.a
        if start < end or own[start : start + len(tokens)] != tokens:  # Both may have added the same.
            edits.append((start, end, tokens))
    return _applied(own, edits)


def _hunks(old: list[str], new: list[str]) -> Iterator[Hunk]:
    for tag, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":
            yield start, end, new[first:last]


def _applied(tokens: list[str], edits: list[Hunk]) -> str:
    for start, end, new in sorted(edits, key=lambda edit: edit[:2], reverse=True):
        tokens[start:end] = new
    return "".join(tokens)
