"""Which phrases of a corpus are terms, and which of those it translates in several ways."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from components.corpus.readers import Pair
from components.corpus.terms.base_forms import base_forms, is_whole
from components.corpus.terms.renderings import FEWEST_PAIRS, Key, Phrase, Sighting, is_within, phrases_of
from components.corpus.terms.words import Side
from serving.glossary import fault_in
from serving.settings import Languages
from serving.text.python_terms import Terminology

_LEAST_SHARE = 0.5  # Of a term's pairs must have the translation that is proposed.
_NESTED_SHARE = 0.7  # A phrase that lies in a longer one this often, with the same translation, is only a part of it.
_MOST_CHECKED = 200  # Pairs of one term.
_LEAST_RIVAL_SHARE = 0.05
_SAME_ROOT = 5  # Letters.
_BEFORE_A_NOUN = {"a", "an", "the", "this", "these", "your", "no", "any", "each", "of", "for", "in", "with"}


class Usage(NamedTuple):
    """One translation of a term."""

    text: str
    pairs: int
    example: int  # The shortest of those pairs.


class Term(NamedTuple):
    text: str
    pairs: int  # That have it.
    usages: list[Usage]  # The most frequent comes first.


class Findings(NamedTuple):
    """Each list has its most important term first."""

    proposed: list[Term]
    inconsistent: list[Term]


def find_terms(pairs: Sequence[Pair], languages: Languages, terminology: Terminology) -> Findings:
    """Returns the terms of these distinct pairs, apart from those that the glossary has."""
    return _Finder(pairs, languages, terminology).findings()


class _Finder:
    def __init__(self, pairs: Sequence[Pair], languages: Languages, terminology: Terminology) -> None:
        self._source = Side((pair.source for pair in pairs), languages.source)
        self._target = Side((pair.target for pair in pairs), languages.target)
        self._target_counts = Counter(lemma for row in self._target.rows for lemma in {word.lemma for word in row})
        self._terminology = terminology

    def findings(self) -> Findings:
        phrases = phrases_of(self._source, self._target)
        proposed, inconsistent = dict[str, tuple[float, Term]](), list[Term]()
        for phrase in _without_parts({key: phrase for key, phrase in phrases.items() if self._is_a_unit(phrase)}):
            best, *others = phrase.renderings.values()
            text, translation = base_forms(self._source, self._target, best)
            if fault_in(text) or fault_in(translation) or self._is_in_the_glossary(text):
                continue
            # Compounds count too, as they do for the glossary.
            sample = phrase.pairs[:: -(-len(phrase.pairs) // _MOST_CHECKED)]
            aligned = {sighting.pair for sighting in best}
            share = sum(pair in aligned or self._has(pair, translation) for pair in sample) / len(sample)
            usual = self._usage(translation, best)._replace(pairs=max(round(share * len(phrase.pairs)), len(best)))
            term = Term(text, len(phrase.pairs), [usual, *self._rivals(usual, others)])
            inconsistent += [term] * (len(term.usages) > 1)
            if share >= _LEAST_SHARE and len(best) >= FEWEST_PAIRS:
                proposed.setdefault(text, (share**2 * self._termhood(best), term))
        return Findings(
            [term for _, term in sorted(proposed.values(), key=lambda scored: (-scored[0], scored[1].text))],
            sorted(inconsistent, key=lambda term: (-sum(usage.pairs for usage in term.usages[1:]), term.text)),
        )

    def _is_a_unit(self, phrase: Phrase) -> bool:
        """Whether it is one word or a noun phrase, as `child page` is and `delete page` is not."""
        best = next(iter(phrase.renderings.values()))
        words = self._source.rows[best[0].pair][best[0].source.start : best[0].source.stop]
        if self._source.language != "en":
            return True
        if len(words) == 1:
            return not words[0].written.endswith("ly") or any(map(self._is_a_noun, best))
        if words[-1].written.endswith("ed") and words[-1].written != words[-1].lemma:
            return False
        if not all(self._source.is_content(word) or word.lemma == "of" or len(word.lemma) == 1 for word in words):
            return False
        is_a_compound = len(best[0].target) == 1 and any(self._stands_alone(one) for one in best)
        return is_a_compound or any(map(self._is_a_noun, best))

    def _termhood(self, sightings: list[Sighting]) -> float:
        """A term is frequent, is a label or a heading of its own, and is most often a noun."""
        stands_alone, is_a_noun = any(map(self._stands_alone, sightings)), any(map(self._is_a_noun, sightings))
        has_several_words = len(sightings[0].source) > 1
        translation = self._target.rows[sightings[0].pair][sightings[0].target.start : sightings[0].target.stop]
        # A translation that mostly stands for something else may be only a part of this term's.
        own = len(sightings) / min(self._target_counts[word.lemma] for word in translation)
        return (
            math.log(len(sightings)) * own**0.25 * (1 + 0.5 * stands_alone + 0.7 * is_a_noun + 0.3 * has_several_words)
        )

    def _stands_alone(self, sighting: Sighting) -> bool:
        return is_whole(self._source.rows[sighting.pair], sighting.source)

    def _is_a_noun(self, sighting: Sighting) -> bool:
        """Whether it is all that stands between an article or a preposition and the end of the phrase."""
        side, (pair, span, _) = self._source, sighting
        row = side.rows[pair]
        if not span.start or (span.stop < len(row) and side.is_content(row[span.stop])):
            return False
        before = row[span.start - 1]
        return (
            before.written.lower() in _BEFORE_A_NOUN if side.language == "en" else before.lemma in side.function_words
        )

    def _is_in_the_glossary(self, text: str) -> bool:
        found = self._terminology.occurrences(text)
        return any((one.start, one.end) == (0, len(text)) and one.entry.target for one in found)

    def _has(self, pair: int, translation: str) -> bool:
        text = self._target.texts[pair]
        return translation.lower() in text.lower() or self._terminology.has(text, translation)

    def _usage(self, text: str, sightings: list[Sighting]) -> Usage:
        pairs = [sighting.pair for sighting in sightings]
        return Usage(text, len(pairs), min(pairs, key=lambda pair: len(self._source.texts[pair])))

    def _rivals(self, usual: Usage, others: list[list[Sighting]]) -> list[Usage]:
        """Returns the other translations that are other words, and not the same one as a verb or in a compound."""
        rivals = list[Usage]()
        for sightings in others:
            seen = [one for one in sightings if not self._has(one.pair, usual.text)]
            if len(seen) >= max(2, _LEAST_RIVAL_SHARE * usual.pairs):
                text = base_forms(self._source, self._target, seen)[1]
                if not any(self._are_alike(text, known.text) for known in (usual, *rivals)):
                    rivals.append(self._usage(text, seen))
        return rivals

    def _are_alike(self, one: str, other: str) -> bool:
        is_another_part = self._target.capitalises_nouns and one.islower() != other.islower()
        shares_a_root = " " not in one + other and one[:_SAME_ROOT].lower() == other[:_SAME_ROOT].lower()
        return (
            is_another_part or shares_a_root or self._terminology.has(one, other) or self._terminology.has(other, one)
        )


def _without_parts(phrases: dict[Key, Phrase]) -> list[Phrase]:
    """Of `child`, `child page` and `new child page`, all of which gave `Unterseite`, it keeps the one that does."""
    by_translation = defaultdict[Key, dict[Key, int]](dict)
    for key, phrase in phrases.items():
        translation, sightings = next(iter(phrase.renderings.items()))
        by_translation[translation][key] = len(sightings)

    def loses(key: Key, counts: dict[Key, int]) -> bool:
        return any(
            (is_within(key, other) and count >= _NESTED_SHARE * counts[key])
            or (is_within(other, key) and counts[key] < _NESTED_SHARE * count)
            for other, count in counts.items()
            if other != key
        )

    return [phrases[key] for counts in by_translation.values() for key in counts if not loses(key, counts)]
