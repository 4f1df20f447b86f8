"""One side of a corpus as words, with what the corpus and the lemmatiser know about each."""

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from components.corpus.word_alignment import MAX_WORDS, Link, aligned_words
from serving.documents.messages.tokens import prose_of
from serving.settings import CAPITALISES_NOUNS, Languages, primary_language
from serving.text import patterns
from serving.text.lemmas import lemmas_of, lowered
from serving.text.term_rules import grammar_of

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"  # Each of their letters counts as a word.
_WORD = rf"[\p{{Katakana}}ー]+|(?:[^\PL{_UNSPACED}\p{{Katakana}}][\pM\x{{200c}}]*)+"
_TOKEN = rf"([{_UNSPACED}]\pM*)|({_WORD})(\pN*)|\pN+|."
_HYPHENS = "-\u2010\u2011"
_SENTENCE_STARTS = frozenset(".!?:¤\"'“„‘«(-–—¿¡")
_CLAUSE_ENDS = frozenset(".,:;!?)。")
_NOT_OF_GERMAN_NOUNS = ("en", "ern", "eln", "ig", "lich", "isch", "bar", "iv")
_SHORTEST_STEM, _LONGEST_ENDING = 4, 2
_LONGEST_FUNCTION_WORD = 4
_ENGLISH_FUNCTION_WORDS = """
    a an the this that these those my your our their its his her no any all each every some another other such both
    i you we they he she it me us them one two three who whom whose which what when where why how whether there here
    be am is are was were been being have has had do does did can cannot could may might must shall should will would
    s t re ve ll don doesn didn isn aren wasn hasn haven won couldn not and or but nor if then else than as so because
    while although though unless until of in on at to for from by with without about into onto over under above below
    between through during before after up down out off via per within since against only also just too very more most
    less least many much few already again always never now yet still please yes sure instead however etc own same
    following due like anyone someone everyone anything something nothing sorry multiple several either want
"""


class Word(NamedTuple):
    """A word, a number or a sign, with its place in the text."""

    written: str
    lemma: str  # In lower case.
    start: int
    end: int
    is_a_word: bool
    is_joined: bool  # A hyphen ties it to the word before.
    is_a_letter: bool  # Of a script without spaces.


class Side:
    """texts: as they are without placeholders, markup and accelerators. rows: their words."""

    def __init__(self, texts: Iterable[str], language: str) -> None:
        self.language, self._dictionary = primary_language(language), lemmas_of(language)
        self.capitalises_nouns = self.language in CAPITALISES_NOUNS
        self.texts = [prose_of(text, self.language) for text in texts]
        rows = [_cut(text) for text in self.texts]
        written = {word.written for row in rows for word in row}
        # What is cut off, as in `Quell- und Zielsystem`, is no base form.
        self._vocabulary = {
            lowered(word.written)
            for text, row in zip(self.texts, rows, strict=True)
            for word in row
            if not text.startswith("-", word.end)
        }
        lemmas = {word: self._lemma(word) for word in written}
        self._separable_verb = patterns.compiled(grammar_of(Languages(language, language)).separable_verb)
        self.rows = [
            self._with_whole_verbs([word._replace(lemma=lemmas[word.written]) for word in row]) for row in rows
        ]
        self._inside = Counter(
            (word.lemma, word.written.istitle())
            for row in self.rows
            for before, word in itertools.pairwise(row)
            if before.written not in _SENTENCE_STARTS
        )
        self._inside.update((lemmas[word], False) for word in written if word.islower())
        listed = set(_ENGLISH_FUNCTION_WORDS.split())
        self.function_words = (
            {lemmas[word] for word in written if lowered(word) in listed}
            if self.language == "en"
            else self._seeming_function_words()
        )

    def is_content(self, word: Word) -> bool:
        return word.is_a_word and word.lemma not in self.function_words

    def in_its_own_case(self, word: Word) -> str:
        """Returns the word without a capital that it owes to a title, or to the start of a sentence."""
        if not word.written.istitle() or len(word.written) == 1:
            return word.written
        small, capital = self._inside[word.lemma, False], self._inside[word.lemma, True]
        if not self.capitalises_nouns:
            return word.written if capital > 1 and not small else lowered(word.written)
        is_no_noun = word.lemma in self._dictionary and word.lemma.endswith(_NOT_OF_GERMAN_NOUNS)
        return lowered(word.written) if small > capital or (is_no_noun and not capital) else word.written

    def _with_whole_verbs(self, row: list[Word]) -> list[Word]:
        """Gives `geben` in `Geben Sie es ein` the lemma `eingeben`, and takes its particle out."""
        row, start = list(row), 0
        for place, particle in enumerate(row):
            start = place if particle.written in _CLAUSE_ENDS else start
            if particle.written.islower() and (place + 1 == len(row) or row[place + 1].written in _CLAUSE_ENDS):
                for other, verb in enumerate(row[start:place], start):
                    lemma = particle.written + self._dictionary.get(lowered(verb.written), "")
                    if self._dictionary.get(lemma) == lemma and self._separable_verb.fullmatch(lemma):
                        row[other] = verb._replace(lemma=lemma)
                        row[place] = particle._replace(lemma="", is_a_word=False)
                        break
        return row

    def _lemma(self, word: str) -> str:
        """A word that the dictionary lacks is taken for a form of a slightly shorter one, if the corpus has that."""
        lemma = self._dictionary.get(form := lowered(word))
        # The dictionary is in lower case, so it takes the noun `Werte` for a form of `werten`.
        if lemma and not (self.capitalises_nouns and word.istitle() and len(lemma) > len(word)):
            return lemma
        stems = (form[:-cut] for cut in range(_LONGEST_ENDING, 0, -1) if len(form) - cut >= _SHORTEST_STEM)
        return next((stem for stem in stems if stem in self._vocabulary), form)

    def _seeming_function_words(self) -> set[str]:
        """Returns the words that are short and common, come before all kinds of words, and hardly ever end a phrase."""
        followers = defaultdict[str, Counter[str]](Counter)
        for row in self.rows:
            for word, following in zip(row, [*(word.lemma for word in row[1:]), "."], strict=False):
                if word.is_a_word and len(word.lemma) <= _LONGEST_FUNCTION_WORD and not word.is_a_letter:
                    followers[word.lemma]["." if following in _CLAUSE_ENDS else following] += 1
        often = max(len(self.rows) // 300, 5)
        return {
            lemma
            for lemma, after in followers.items()
            if after.total() >= max(often, 10 * after["."] + 1, 1.25 * sum(sorted(after.values())[-2:]))
        }


def links_between(source: Side, target: Side) -> list[list[Link]]:
    """Aligns each pair's words by their lemmas."""
    return aligned_words(*([[word.lemma for word in row] for row in side.rows] for side in (source, target)))


def _cut(text: str) -> list[Word]:
    """A text that is too long to be aligned has no words."""
    words = list[Word]()
    for chunk in re.finditer(r"\S+", text):
        offset = chunk.start()
        words += (one._replace(start=offset + one.start, end=offset + one.end) for one in _cut_chunk(chunk[0]))
        if len(words) > MAX_WORDS:
            return []
    return words


@functools.lru_cache(2**16)  # A call of RE2 costs more than all the rest.
def _cut_chunk(text: str) -> list[Word]:
    words, is_joined = list[Word](), False
    for token in itertools.islice(patterns.compiled(_TOKEN, with_groups=True).finditer(text), 2 * MAX_WORDS + 1):
        (start, end), (letter, word, digits) = token.span(), token.groups()
        is_a_hyphen = token[0] in _HYPHENS and text[start - 1 : start].isalnum() and text[end : end + 1].isalnum()
        if not is_a_hyphen:
            words.append(Word(token[0], "", start, end, bool(letter or word) and not digits, is_joined, bool(letter)))
        is_joined = is_a_hyphen
    return words
