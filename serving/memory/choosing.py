"""Chooses the memory's entries: all the approved pairs that no correction overrules."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from serving.memory.entries import MaskedSource, TranslationMemory
from serving.segments import Sense
from serving.text.python_masking import cut, has

_VOTES_OF_A_CORRECTION = 2**40


class Chosen(NamedTuple):
    memory: TranslationMemory
    pairs: np.ndarray  # int [entries]: the index of each entry among the pairs that were given


def memory_of(
    sources: Sequence[str],
    targets: Sequence[str],
    counts: np.ndarray,
    is_correction: np.ndarray,
    pattern: str,
    senses: Sequence[Sense] | None = None,
) -> Chosen:
    """Returns the memory of these pairs, which are in their order of arrival and distinct within each sense.

    A correction overrules the other translations of its source in its own sense, also of those with other spans.
    counts, is_correction: [pairs].
    """
    senses, bare = senses or [Sense()] * len(sources), list(map(str.strip, sources))
    masked = masked_sources(bare, pattern)
    translations = zip(masked, cut([targets[pair].strip() for pair in masked], pattern), strict=True)
    templates = {pair: template for pair, parts in translations if (template := masked[pair].template(parts))}

    corrections = np.flatnonzero(is_correction).tolist()
    by_source = {pair: bare[pair] for pair in corrections}
    overruled = _overruled(by_source, enumerate(bare), senses)
    by_key = {pair: templates[pair].key for pair in corrections if pair in templates and pair not in overruled}
    shapes = ((pair, key) for pair, source in masked.items() for key in source.keys)
    for pair in _overruled(by_key, shapes, senses):
        if is_correction[pair]:  # It still holds for its very own source.
            templates.pop(pair, None)
        else:
            overruled.add(pair)

    kept = [pair for pair in range(len(sources)) if pair not in overruled]
    memory = TranslationMemory(
        [sources[pair] for pair in kept],
        [targets[pair] for pair in kept],
        {entry: templates[pair] for entry, pair in enumerate(kept) if pair in templates},
        senses={entry: senses[pair] for entry, pair in enumerate(kept) if any(senses[pair])},
        votes=np.where(is_correction, _VOTES_OF_A_CORRECTION, counts)[kept].tolist(),
    )
    return Chosen(memory, np.array(kept, int))


def _overruled(corrections: Mapping[int, str], keys: Iterable[tuple[int, str]], senses: Sequence[Sense]) -> set[int]:
    """Returns the pairs that lose to a correction with the same key. Among corrections, the later one wins."""
    rivals = {key: list[int]() for key in corrections.values()}
    for pair, key in keys if rivals else ():
        if key in rivals:
            rivals[key].append(pair)
    latest, overruled = {(key, senses[pair]): pair for pair, key in corrections.items()}, set[int]()
    for key, pairs in rivals.items():
        forms = defaultdict[str, set[str]](set)
        for context, form in (senses[pair] for pair in pairs):
            forms[context] |= {form} - {""}
        for pair in pairs:
            context, form = sense = senses[pair]
            # A correction need not name a running number, or the only plural form that its source has.
            contexts, own_forms = {context, context * sense.binds}, {form, form * (len(forms[context]) > 1)}
            wider = map(Sense._make, itertools.product(contexts, own_forms))
            if max(latest.get((key, other), -1) for other in wider) > (pair if pair in corrections else -1):
                overruled.add(pair)
    return overruled


def masked_sources(sources: Sequence[str], pattern: str) -> dict[int, MaskedSource]:
    """Returns the sources that have a span, by their index."""
    rows = np.flatnonzero(has(sources, pattern)).tolist()
    return dict(zip(rows, map(MaskedSource, cut([sources[row] for row in rows], pattern)), strict=True))
