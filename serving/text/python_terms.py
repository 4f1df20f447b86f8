"""Finds and checks terms outside the graph, by the rules of `serving.text.terms`. Imports no TensorFlow."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from serving.glossary import Entry, Glossary, entries_of
from serving.settings import DecodingSettings, Languages
from serving.text import accelerators, patterns, term_rules
from serving.text.lemmas import endings_of, lemmas_of, lowered
from serving.text.term_rules import MARKER


class Word(NamedTuple):
    """A word, or a character that is no part of one, with its place in the text."""

    text: str  # In lower case, and without an accelerator's marker.
    start: int
    end: int


class Occurrence(NamedTuple):
    term: str
    entry: Entry
    start: int
    end: int


class Breach(NamedTuple):
    """A term that a translation does not give as the glossary wants it."""

    term: str
    wanted: str  # Empty if the glossary only forbids translations.
    forbidden: str = ""  # The forbidden translation that it has, if any.

    def __str__(self) -> str:
        wanted = f"should be {self.wanted!r}" + (f", not {self.forbidden!r}" if self.forbidden else "")
        return f"{self.term!r} " + (wanted if self.wanted else f"must not be {self.forbidden!r}")


class _Translation(NamedTuple):
    """A translation in the forms that each of its terms is checked against."""

    verbatim: str
    running: str  # Its words in lower case and without accents, each after a space.
    lemmas: set[str]


class Terminology:
    """A glossary, ready to be sought in sources and checked in their translations."""

    def __init__(self, glossary: Glossary, languages: Languages) -> None:
        self._languages, self._grammar = languages, term_rules.grammar_of(languages)
        self._spans = patterns.compiled(DecodingSettings().hidden_pattern(languages))
        self._by_key = defaultdict[tuple[str, ...], list[tuple[str, Entry]]](list)
        for term, entry in entries_of(glossary):
            words = tuple(word.text for word in words_in(term.strip()))
            for key in {words, tuple(map(self._stem, words)), tuple(map(self._lemma, words)) if words[1:] else words}:
                self._by_key[key].append((term, entry))
        self._lengths = sorted({len(key) for key in self._by_key})

    def candidates(self, text: str) -> set[str]:
        """Returns every term that may be in the text. To translate it, a model needs no others."""
        return {found.term for found, *_ in self._candidates(words_in(text))} if self._by_key else set()

    def occurrences(self, text: str) -> list[Occurrence]:
        """Returns the terms that the text has, in order. Of those that overlap, the longest counts."""
        if not self._by_key or not (candidates := list(self._candidates(words := words_in(text)))):
            return []
        plain, taken, kept = _plain(text), set[int](), dict[tuple[str, int], Occurrence]()
        inside = {
            offset
            for span in self._spans.finditer(text)
            if not _matches(accelerators.WITH_ONE_MARKER, span[0])
            for offset in range(span.start() + 1, span.end())
        }
        has_small_letters = _matches(r"(?s).*\p{Ll}.*", text)

        def written(found: Occurrence) -> str:
            return plain[found.start : found.end].replace(MARKER, "")

        def merit(candidate: tuple[Occurrence, range, bool]) -> tuple[int, int, bool, bool]:
            found, places, is_inflected = candidate
            return -len(places), places.start, is_inflected, not written(found).startswith(found.term)

        for found, places, _ in sorted(candidates, key=merit):
            around = (words[place].text if 0 <= place < len(words) else "" for place in (places[0] - 1, places.stop))
            fits = inside.isdisjoint((found.start, found.end)) and _has_its_case(
                found, written(found), has_small_letters
            )
            if not fits or not self._has_its_use(found, written(found), *around):
                continue
            if taken.isdisjoint(places):
                taken.update(places)
                kept[found.term, found.start] = found
            elif first := kept.get((found.term, found.start)):  # It may be a noun or a verb, so either will do.
                kept[found.term, found.start] = first._replace(entry=_either(first.entry, found.entry))
        return sorted(kept.values(), key=lambda found: found.start)

    def breaches(self, source: str, translation: str) -> list[Breach]:
        """Returns each term of the source that the translation lacks, or gives in a forbidden way."""
        if not (occurrences := self.occurrences(source)):
            return []
        breaches, said = dict[Breach, None](), self._read(translation)
        for term, entry, *_ in occurrences:
            has = _has_verbatim if entry.exact_case or _is_name(term, entry) else self._has
            has_it = not entry.target or any(has(said, wanted) for wanted in (entry.target, *entry.admitted))
            forbidden = next((one for one in entry.forbidden if self._has(said, one, in_compounds=False)), "")
            if forbidden or not has_it:
                breaches[Breach(term, entry.target, forbidden)] = None
        return list(breaches)

    def has(self, translation: str, wanted: str) -> bool:
        """Whether each word of a term's translation is in the text, in any case and form, or in a compound."""
        return self._has(self._read(translation), wanted)

    def _read(self, translation: str) -> _Translation:
        text, lemmas = _unmarked(translation), lemmas_of(self._languages.target)
        words = [word.text for word in words_in(text)]
        running = _folded("".join(f" {word}" for word in words))
        return _Translation(text.replace("-", " "), running, {lemmas.get(word, word) for word in words})

    def _has(self, said: _Translation, wanted: str, in_compounds: bool = True) -> bool:
        language, grammar, text = self._languages.target, self._grammar, said.running

        def has_word(word: str) -> bool:
            stem = _folded(_stem_of(word, endings_of(language).of_a_lemma))
            is_free = in_compounds and grammar.joins_words and len(stem) >= term_rules.SHORTEST_IN_A_COMPOUND
            is_short = len(stem) == term_rules.SHORTEST_IN_A_COMPOUND
            is_inside = is_free and stem in (re.sub(term_rules.START_OF_A_WORD, " ", text) if is_short else text)
            return f" {stem}" in text or is_inside or lemmas_of(language).get(word, word) in said.lemmas

        ways = {wanted, _rewritten(wanted, [(grammar.separable_verb, r"\1 \2")])}
        return any(all(has_word(word.text) for word in words_in(way.strip())) for way in ways)

    def _candidates(self, words: list[Word]) -> Iterator[tuple[Occurrence, range, bool]]:
        """Yields each term that the words may be, with their places, and whether they are inflected."""
        exact = tuple(word.text for word in words)
        of_several = [length for length in self._lengths if length > 1]
        lemmas, stems = tuple(map(self._lemma, exact)), tuple(map(self._stem, exact))
        forms = (exact, self._lengths), (lemmas, self._lengths), (stems, of_several)
        for is_inflected, (keys, lengths) in enumerate(forms):
            for length in lengths:
                for first in range(len(words) - length + 1):
                    for term, entry in self._by_key.get(keys[first : first + length], ()):
                        extent = words[first].start, words[first + length - 1].end
                        yield Occurrence(term, entry, *extent), range(first, first + length), bool(is_inflected)

    def _lemma(self, word: str) -> str:
        return lemmas_of(self._languages.source).get(word) or self._stem(word)

    def _stem(self, word: str) -> str:
        """The line break keeps a stem from being taken for a lemma, so only an unknown word is compared by its stem."""
        return "\n" + _stem_of(word, endings_of(self._languages.source).of_any_form)

    def _has_its_use(self, found: Occurrence, written: str, before: str, after: str) -> bool:
        grammar, (term, entry, *_) = self._grammar, found
        context = "\t".join((before, lowered(written), lowered(term), after))
        if entry.part_of_speech == "verb":
            return not _matches(grammar.used_as_a_noun, context)
        is_noun = _matches(grammar.noun_entry, f"{term}\t{entry.target}") and not _is_name(term, entry)
        is_noun = entry.part_of_speech == "noun" if entry.part_of_speech else is_noun
        return not (is_noun and _matches(grammar.used_as_a_verb, context))


def words_in(text: str) -> list[Word]:
    """Cuts a text as terms are sought in it. A space or a hyphen between two words is left out."""
    found = patterns.compiled(term_rules.TOKEN).finditer(_plain(text))
    tokens = [Word(lowered(token[0].replace(MARKER, "")), *token.span()) for token in found]

    def is_word(place: int) -> bool:
        return 0 <= place < len(tokens) and _matches(term_rules.WORD, tokens[place].text)

    return [
        token
        for place, token in enumerate(tokens)
        if token.text not in (" ", "  ") and not (token.text == "-" and is_word(place - 1) and is_word(place + 1))
    ]


def _is_name(term: str, entry: Entry) -> bool:
    """Whether the term has a capital and stays as it is, so that `Pages` is not `pages`."""
    return term == entry.target and term != term.lower()


def _has_verbatim(said: _Translation, wanted: str) -> bool:
    wanted = _unmarked(wanted).replace("-", " ")
    return wanted in said.verbatim or wanted.upper() in said.verbatim


def _either(first: Entry, second: Entry) -> Entry:
    admitted = {*first.admitted, second.target, *second.admitted} - {first.target, ""}
    return replace(
        first, admitted=tuple(sorted(admitted)), forbidden=tuple(sorted({*first.forbidden, *second.forbidden}))
    )


def _has_its_case(found: Occurrence, written: str, has_small_letters: bool) -> bool:
    term, entry, *_ = found
    written, own = (side.replace("-", " ") for side in (written, _unmarked(term).strip()))
    if entry.exact_case or _matches(term_rules.ABBREVIATION, term):
        return written.startswith(own)
    if _is_name(term, entry):
        return written.startswith((own, own.upper()))
    return not (has_small_letters and written.isupper() and _matches(term_rules.SHORT_WORD, term))


@functools.lru_cache(65_536)
def _stem_of(word: str, endings: str) -> str:
    return _rewritten(word, [(endings, r"\1")])


def _plain(text: str) -> str:
    in_a_label = [] if patterns.compiled(accelerators.SENTENCE).search(text) else [term_rules.MARKER_MOVED_IN_A_LABEL]
    return _rewritten(text, [*term_rules.TYPED_AS, *term_rules.MARKERS_MOVED, *in_a_label])


def _unmarked(text: str) -> str:
    return _plain(text).replace(MARKER, "")


def _folded(text: str) -> str:
    return text if text.isascii() else _rewritten(text, term_rules.without_accents())


def _rewritten(text: str, rewrites: Iterable[tuple[str, str]]) -> str:
    for pattern, rewrite in rewrites:
        text = patterns.compiled(pattern, with_groups=True).sub(rewrite, text)
    return text


def _matches(pattern: str, text: str) -> bool:
    return bool(patterns.compiled(pattern).fullmatch(text))
