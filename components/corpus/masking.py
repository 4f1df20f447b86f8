"""Masks a training pair as the served graph masks its input."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from components.corpus.hashing import source_key, text_hash
from components.tables import strings
from model.tokens import RESERVED_PIECES
from serving.text import patterns

DEFAULT_PATTERN = patterns.protected()
_CUT = "\uffff"  # Unicode keeps it for a program's own use.


def mask_sides(source: pa.Array, target: pa.Array, pattern: str = DEFAULT_PATTERN) -> list[pa.Array]:
    """Does `mask_pair` for many pairs. Arrow, which has RE2 too, finds the spans several times as fast."""
    has_span = pc.match_substring_regex(source, pattern)
    sides = [side.filter(has_span) for side in (source, target)]
    cut = [pc.replace_substring_regex(side, pattern, rf"{_CUT}\0{_CUT}") for side in sides]
    masked = [
        mask_pair(source_text, target_text, pattern)
        if _CUT in source_text or _CUT in target_text
        else _masked_parts(cut_source.split(_CUT), cut_target.split(_CUT))
        for source_text, target_text, cut_source, cut_target in zip(*map(strings, sides + cut), strict=True)
    ]
    return [
        pc.replace_with_mask(side, has_span, pa.array([pair[index] for pair in masked], side.type))
        for index, side in enumerate((source, target))
    ]


def _masked_parts(source: list[str], target: list[str]) -> tuple[str, str]:
    """Does `mask_pair` for texts that are cut into parts, of which every second is a span."""
    unclaimed, pieces = dict[str, list[int]](), iter(RESERVED_PIECES)
    for index in range(len(target) - 2, 0, -2):
        unclaimed.setdefault(target[index], []).append(index)
    for index in range(1, len(source), 2):
        if (counterparts := unclaimed.get(source[index])) and (piece := next(pieces, None)):
            source[index] = target[counterparts.pop()] = piece
    return "".join(source), "".join(target)


def masked_keys(pairs: pa.Table, pattern: str) -> np.ndarray:
    """Returns the `source_key` of each source as the model sees it, uint64 [pairs].

    Twins such as "Order XJ-20 has shipped" and "Order XJ-30 has shipped" get the same one.
    pairs: `source`, `target` and `key`.
    """
    source, target = (pairs[side].combine_chunks() for side in ("source", "target"))
    masked, keys = mask_sides(source, target, pattern)[0], pairs["key"].to_numpy().copy()
    rows = np.flatnonzero(pc.not_equal(masked, source).to_numpy(zero_copy_only=False))
    keys[rows] = np.fromiter(map(source_key, masked.take(rows).to_pylist()), "uint64", len(rows))
    return keys


def pattern_suffix(pattern: str) -> str:
    """Returns what sets a cache for this pattern apart from one for the default pattern."""
    return "" if pattern == DEFAULT_PATTERN else f"-{text_hash(pattern):016x}"


def mask_pair(source: str, target: str, pattern: str = DEFAULT_PATTERN) -> tuple[str, str]:
    """Replaces each span that both sides have with a reserved piece, numbered in the source's order."""
    return numbered(source, target, shared_spans(source, target, pattern))


def shared_spans(source: str, target: str, pattern: str) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """Returns the start and end, in the source and in the target, of each span that both have."""
    in_source = list(patterns.compiled(pattern).finditer(source))
    unclaimed = list(patterns.compiled(pattern).finditer(target)) if in_source else []
    shared: list[tuple[tuple[int, int], tuple[int, int]]] = []
    for span in in_source:
        counterpart = next((match for match in unclaimed if match[0] == span[0]), None)
        if counterpart and len(shared) < len(RESERVED_PIECES):
            unclaimed.remove(counterpart)
            shared.append((span.span(), counterpart.span()))
    return shared


def numbered(source: str, target: str, shared: list[tuple[tuple[int, int], tuple[int, int]]]) -> tuple[str, str]:
    """Returns both texts with each shared span replaced by a numbered reserved piece.

    shared: the start and end of each span in the source and in the target, in the source's order.
    """

    def masked(text: str, side: int) -> str:
        replacements = [(extents[side], piece) for extents, piece in zip(shared, RESERVED_PIECES, strict=False)]
        for (start, end), piece in sorted(replacements, reverse=True):
            text = text[:start] + piece + text[end:]
        return text

    return masked(source, 0), masked(target, 1)
