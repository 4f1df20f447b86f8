"""Finds which paragraph of a translated document belongs to which of its source."""

import itertools
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Indel, Levenshtein

_LEAST_RATIO, _MOST_COMPARED = 60, 4_000_000
_FARTHEST = 50  # Pieces that a person may have added or removed in a row.
_LANDMARK = re.compile(r"\d+|`[^`]+`|\]\([^()]*\)|https?://\S+")


class Piece(NamedTuple):
    """A stretch of text, and the markup before it."""

    frame: str
    text: str
    lines: tuple[int, int, int] = (0, 0, 0)  # Where its frame begins, where its text begins, and where that ends.


class Alignment(NamedTuple):
    places: dict[str, int]  # The target's piece for each key, which may be one that the source no longer has.
    doubtful: set[str]
    misplaced: set[str]  # The keys that the source has in another order.


def aligned(source: Mapping[str, Piece], target: Sequence[Piece], known: Mapping[str, str]) -> Alignment:
    """known: the text that each key had at the last sync. A piece that is left over is the translator's own."""
    if not known and len(source) == len(target):
        shapes = list(zip(map(_shape, source.values()), map(_shape, target), strict=True))
        is_sure = sum(ours != theirs for ours, theirs in shapes) <= len(shapes) // 4
        return Alignment(dict(zip(source, itertools.count())), set() if is_sure else set(source), set())
    by_text, places = defaultdict[str, deque[int]](deque), dict[str, int]()
    for index, piece in enumerate(target):
        by_text[piece.text].append(index)
    for key in dict.fromkeys([*(key for key in source if key in known), *known]):
        if by_text[known[key]]:
            places[key] = by_text[known[key]].popleft()
    places |= _alike({key: text for key, text in known.items() if key not in places}, target, {*places.values()})
    # Once the source has changed too, a place no longer tells what a rewritten piece translates.
    source_stands = source.keys() == known.keys() and not _misplaced(source, places)

    taken, living, doubtful, start = set(places.values()), {places.get(key) for key in source}, set[str](), 0
    for is_placed, run in [(is_placed, list(run)) for is_placed, run in itertools.groupby(source, places.__contains__)]:
        if is_placed:
            start = places[run[-1]] + 1
            continue
        between = itertools.takewhile(lambda index: index not in living, range(start, len(target)))
        free = [index for index in between if index not in taken]
        edited = _edited(rewritten := [key for key in run if key in known], free, target, known)
        doubtful |= set() if source_stands and len(rewritten) == len(free) else edited.keys()
        new, free = [key for key in run if key not in known], sorted({*free} - {*edited.values()})
        sides = [_shape(source[key]) for key in new], [_shape(target[index]) for index in free]
        blocks = (block for block in Levenshtein.opcodes(*sides) if block.tag in ("equal", "replace"))
        pairs = (zip(new[one.src_start : one.src_end], free[one.dest_start :], strict=False) for one in blocks)
        guessed = dict(itertools.chain.from_iterable(pairs))
        places |= edited | guessed
        taken |= {*edited.values(), *guessed.values()}
        doubtful |= guessed.keys()
    return Alignment(places, doubtful, _misplaced(source, places))


def _alike(texts: Mapping[str, str], target: Sequence[Piece], taken: set[int]) -> dict[str, int]:
    """Finds the pieces that are plainly edits of these texts, wherever they stand."""
    free, found = {index: piece.text for index, piece in enumerate(target) if index not in taken}, dict[str, int]()
    if len(free) * len(texts) > _MOST_COMPARED:
        return found
    for key, text in texts.items():
        close = process.extract(text, free, scorer=fuzz.ratio, score_cutoff=_LEAST_RATIO, limit=2)
        if len(close) == 1:
            rivals = process.extract(close[0][0], texts, scorer=fuzz.ratio, score_cutoff=_LEAST_RATIO, limit=2)
            found |= {key: close[0][2]} if len(rivals) == 1 else {}
    return found


def _misplaced(source: Mapping[str, Piece], places: Mapping[str, int]) -> set[str]:
    keys = [key for key in source if key in places]
    return {key for before, key in itertools.pairwise(keys) if places[key] < places[before]}


def _edited(keys: list[str], free: list[int], target: Sequence[Piece], known: Mapping[str, str]) -> dict[str, int]:
    """Where a person has also added or removed a piece, the closest text decides."""
    if len(keys) == len(free):
        return dict(zip(keys, free, strict=True))
    old, new = [known[key] for key in keys], [target[index].text for index in free]
    if len(keys) < len(free):
        return {key: free[place] for key, place in zip(keys, _closest(old, new), strict=True)}
    return {keys[place]: index for index, place in zip(free, _closest(new, old), strict=True)}


def _closest(few: list[str], many: list[str]) -> Iterator[int]:
    """Yields a place among the many for each of the few, in their order."""
    start = 0
    for number, text in enumerate(few):
        places = range(start, min(number + len(many) - len(few) + 1, start + _FARTHEST))
        yield (start := min(places, key=lambda place: Indel.normalized_distance(text, many[place])))
        start += 1


def _shape(piece: Piece) -> str:
    """Returns what a translation keeps: the markup just before it, its numbers, its code and its links."""
    lead = re.sub(r"""\s|=["'][^"']*["']""", "", piece.frame.rstrip(" ").rpartition("\n")[2])[-20:]
    return " ".join([lead, *sorted(_LANDMARK.findall(piece.text))])
