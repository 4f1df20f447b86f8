"""Numbers the spans that both sides of a pair have, for training and for the keys of twins."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from components.corpus.hashing import source_key, text_hash
from components.tables import strings
from model.tokens import RESERVED_PIECES
from serving.text import patterns
from serving.text.python_masking import Cut, cut, has

DEFAULT_PATTERN = patterns.protected()


def number_shared(source: Cut, target: Cut, ours: Sequence[str], theirs: Sequence[str]) -> list[int]:
    """Replaces each span that both sides have with a reserved piece, and returns which of the source's those were.

    ours, theirs: what each side's spans are compared by.
    """
    unclaimed, shared = dict[str, list[int]](), list[int]()
    for index, span in enumerate(theirs):
        unclaimed.setdefault(span, []).append(index)
    for index, span in enumerate(ours):
        if unclaimed.get(span) and len(shared) < len(RESERVED_PIECES):
            source[2 * index + 1] = target[2 * unclaimed[span].pop(0) + 1] = RESERVED_PIECES[len(shared)]
            shared.append(index)
    return shared


def masked_keys(pairs: pa.Table, pattern: str) -> np.ndarray:
    """Returns the `source_key` of each source without the spans that its target has too, uint64 [pairs].

    Twins such as "Order XJ-20 has shipped" and "Order XJ-30 has shipped" get the same one.
    pairs: `source`, `target` and `key`.
    """
    keys, rows = pairs["key"].to_numpy().copy(), np.flatnonzero(has(pairs["source"].combine_chunks(), pattern))
    sources, targets = (strings(pairs[side].take(rows)) for side in ("source", "target"))
    for row, text, source, target in zip(rows, sources, cut(sources, pattern), cut(targets, pattern), strict=True):
        number_shared(source, target, source[1::2], target[1::2])
        if (masked := "".join(source)) != text:
            keys[row] = source_key(masked)
    return keys


def pattern_suffix(pattern: str) -> str:
    """Returns what sets a cache for this pattern apart from one for the default pattern."""
    return "" if pattern == DEFAULT_PATTERN else f"-{text_hash(pattern):016x}"
