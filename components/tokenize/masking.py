"""Masks a training pair as the served graph masks its input."""

import pyarrow as pa
import pyarrow.compute as pc

from model.tokens import RESERVED_PIECES
from serving.text import patterns

_SPAN = patterns.compiled(patterns.protected())


def mask_sides(source: pa.Array, target: pa.Array) -> list[pa.Array]:
    """`mask_pair` for many. Arrow, which has RE2 too, finds the few that have a span."""
    has_span = pc.match_substring_regex(source, patterns.protected())
    masked = list(map(mask_pair, *(side.filter(has_span).to_pylist() for side in (source, target))))
    return [
        pc.replace_with_mask(side, has_span, pa.array([pair[place] for pair in masked], side.type))
        for place, side in enumerate((source, target))
    ]


def mask_pair(source: str, target: str) -> tuple[str, str]:
    """Replaces each span that both sides have with a reserved piece, numbered in the source's order."""
    in_source = list(_SPAN.finditer(source))
    unclaimed = list(_SPAN.finditer(target)) if in_source else []
    shared: list[tuple[tuple[int, int], tuple[int, int]]] = []
    for span in in_source:
        twin = next((each for each in unclaimed if each[0] == span[0]), None)
        if twin and len(shared) < len(RESERVED_PIECES):
            unclaimed.remove(twin)
            shared.append((span.span(), twin.span()))
    return numbered(source, target, shared)


def numbered(source: str, target: str, shared: list[tuple[tuple[int, int], tuple[int, int]]]) -> tuple[str, str]:
    """shared: the start and end of each span in the source and in the target, in the source's order."""

    def masked(text: str, side: int) -> str:
        places = [(each[side], piece) for each, piece in zip(shared, RESERVED_PIECES, strict=False)]
        for (start, end), piece in sorted(places, reverse=True):
            text = text[:start] + piece + text[end:]
        return text

    return masked(source, 0), masked(target, 1)
