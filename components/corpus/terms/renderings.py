"""Each short phrase of a corpus's sources, with the phrases that translate it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from components.corpus.terms.words import Side, Word, links_between
from components.corpus.word_alignment import Link

FEWEST_PAIRS = 3
_MOST_SOURCE_WORDS, _MOST_TARGET_WORDS = 3, 5
_MOST_LETTERS = 8  # Of a phrase in a script without spaces.
_NEARLY_ALWAYS = 0.85

type Key = tuple[str, ...]  # A phrase's lemmas.


class Sighting(NamedTuple):
    """Where a pair has a phrase and its translation, as places among its words."""

    pair: int
    source: range
    target: range


@dataclass
class Phrase:
    pairs: list[int] = field(default_factory=list)  # All that have it, whether or not its translation was found.
    renderings: dict[Key, list[Sighting]] = field(default_factory=dict)  # The most frequent comes first.


def phrases_of(source: Side, target: Side) -> dict[Key, Phrase]:
    """Returns the phrases that enough pairs have. Each pair counts once."""
    links = links_between(source, target)
    counts = Counter(key for row in source.rows for key in dict(_spans(source, row)))
    phrases, seen = defaultdict[Key, Phrase](Phrase), defaultdict[Key, dict[Key, list[Sighting]]](dict)
    for pair, (ours, theirs) in enumerate(zip(source.rows, target.rows, strict=True)):
        sure = [link for link in links[pair] if ours[link.source].lemma not in source.function_words]
        # What a function word is linked to may lie inside a term, as the `de` of `mot de passe` does, but at no end.
        inner = {link.target for link in links[pair]} - {link.target for link in sure}
        for key, span in dict(_spans(source, ours)).items():
            if counts[key] >= FEWEST_PAIRS:
                phrases[key].pairs.append(pair)
                for rendering, other in dict(_translations(target, theirs, span, sure)).items():
                    if inner.isdisjoint((other[0], other[-1])):
                        seen[key].setdefault(rendering, []).append(Sighting(pair, span, other))
    for key, renderings in seen.items():
        phrases[key].renderings = _settled(renderings)
    return {key: phrase for key, phrase in phrases.items() if phrase.renderings}


def is_within(short: Key, long: Key) -> bool:
    return any(long[start : start + len(short)] == short for start in range(len(long) - len(short) + 1))


def _spans(side: Side, row: list[Word]) -> Iterator[tuple[Key, range]]:
    for start, first in enumerate(row):
        for stop in range(start + 1, min(start + _MOST_SOURCE_WORDS + first.is_a_letter, len(row)) + 1):
            if _is_a_phrase(side, row, start, stop):
                yield tuple(word.lemma for word in row[start:stop]), range(start, stop)


def _is_a_phrase(side: Side, row: list[Word], start: int, stop: int) -> bool:
    """Whether these are only words, with no function word at an end, and no part of a word with a hyphen."""
    is_cut = row[start].is_joined or (stop < len(row) and row[stop].is_joined)
    opens = side.is_content(row[start]) or (stop > start + 1 and row[start + 1].is_joined)
    is_long_enough = row[stop - 1].end - row[start].start > 1
    has_only_words = all(word.is_a_word for word in row[start:stop])
    return opens and not is_cut and is_long_enough and side.is_content(row[stop - 1]) and has_only_words


def _translations(side: Side, row: list[Word], span: range, links: Sequence[Link]) -> Iterator[tuple[Key, range]]:
    """Yields the words that are linked to the span, alone and with those neighbours that translate nothing else."""
    if not (own := [link.target for link in links if link.source in span]):
        return
    taken, (first, last) = {link.target for link in links if link.source not in span}, (min(own), max(own))
    most = _MOST_LETTERS if row[first].is_a_letter else _MOST_TARGET_WORDS
    for start in range(first, max(last - most, -1), -1):
        for stop in range(last + 1, min(start + most, len(row)) + 1):
            if not taken.isdisjoint(range(start, stop)):
                break
            if _is_a_phrase(side, row, start, stop):
                yield tuple(word.lemma for word in row[start:stop]), range(start, stop)


def _settled(renderings: dict[Key, list[Sighting]]) -> dict[Key, list[Sighting]]:
    """Gives each pair to one rendering: the most frequent, with the neighbours that it nearly always has."""
    left, settled = {key: seen for key, seen in renderings.items() if len(seen) > 1}, dict[Key, list[Sighting]]()
    while left:
        best = max(left, key=lambda key: (len(left[key]), -len(key)))
        enough = max(_NEARLY_ALWAYS * len(left[best]), FEWEST_PAIRS)
        longer = [key for key, seen in left.items() if len(seen) >= enough and is_within(best, key)]
        done = {sighting.pair for sighting in left[best]}
        chosen = max(longer, key=len, default=best)
        settled[chosen] = left[chosen]
        rest = ((key, [one for one in seen if one.pair not in done]) for key, seen in left.items())
        left = {key: seen for key, seen in rest if len(seen) > 1}
    return dict(sorted(settled.items(), key=lambda item: -len(item[1])))
