"""Carries a change of a source over to its old translation, as fuzzy-match repair does (Ortega et al. 2016)."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

_TOKEN = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff]|%\(\w+\)\w|%(?:\d\$)?\w|\{+[^{}]*\}+|[^\W\u3040-\u30ff\u3400-\u9fff]+|\s+|."
)
_MOST_TOKENS = 2_000  # Comparing takes their square.

type Hunk = tuple[int, int, Sequence[str]]


def with_same_change(old: str, new: str, translation: str) -> str | None:
    """For a change that needs no translating: of a number, a placeholder or the final stop."""
    base, ours, edits = _TOKEN.findall(old), _TOKEN.findall(translation), list[Hunk]()
    if max(len(base), len(ours)) > _MOST_TOKENS:
        return None
    for start, end, tokens in _hunks(base, _TOKEN.findall(new)):
        gone = base[start:end]
        if any(token[0].isalpha() for token in (*gone, *tokens)):
            return None
        if (
            end == len(base)
            and re.fullmatch("[.:!…]*", "".join([*gone, *tokens]))
            and translation.endswith("".join(gone))
        ):
            edits.append((len(ours) - len(gone), len(ours), tokens))
        elif len(gone) == len(tokens) == 1 and ours.count(gone[0]) == 1 and not gone[0].isspace():
            edits.append((ours.index(gone[0]), ours.index(gone[0]) + 1, tokens))
        else:
            return None
    return _applied(ours, edits)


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
        edits.append((start + block.b - block.a, end + block.b - block.a, tokens))
    return _applied(own, edits)


def _hunks(old: list[str], new: list[str]) -> Iterator[Hunk]:
    for tag, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":
            yield start, end, new[first:last]


def _applied(tokens: list[str], edits: list[Hunk]) -> str:
    for start, end, new in sorted(edits, key=lambda edit: edit[:2], reverse=True):
        tokens[start:end] = new
    return "".join(tokens)
