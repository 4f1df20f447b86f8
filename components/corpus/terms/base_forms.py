"""How a term and its translation are written in a glossary."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

from components.corpus.terms.renderings import Sighting
from components.corpus.terms.words import Side, Word
from serving.text.lemmas import lowered

_INFLECTED_GERMAN_ADJECTIVE = re.compile(r"\b([a-zäöüß]{4,}e)[nm](?= [A-ZÄÖÜ]\w+$)")


class _Form(NamedTuple):
    text: str
    words: list[Word]
    stands_alone: bool

    @property
    def is_a_lemma(self) -> bool:
        return lowered(self.words[-1].written) == self.words[-1].lemma

    @property
    def lemma(self) -> str:
        """That of a single word, in its own case."""
        return self.words[0].lemma.capitalize() if self.text.istitle() else self.words[0].lemma


def base_forms(source: Side, target: Side, sightings: Sequence[Sighting]) -> tuple[str, str]:
    """Returns the least inflected forms that the corpus has together, or else the lemmas of two single words."""
    forms = [(_form(source, one.pair, one.source), _form(target, one.pair, one.target)) for one in sightings]
    term = _plainest([ours for ours, _ in forms])
    translation = _plainest([theirs for ours, theirs in forms if ours.text == term.text])
    if len(term.words) == len(translation.words) == 1 and not translation.is_a_lemma and translation.text[1:].islower():
        # Some nouns have another meaning in the singular, as `Daten` has.
        is_another_noun = translation.text.istitle() and not _bare(translation.text).startswith(
            _bare(translation.lemma)
        )
        if term.is_a_lemma and not (translation.stands_alone or is_another_noun):
            return term.text, translation.lemma
        is_regular = term.text.startswith(term.lemma.removesuffix("y"))
        if is_regular and not term.is_a_lemma and term.text[1:].islower():
            return term.lemma, translation.lemma
    return _uninflected(source, term), _uninflected(target, translation)


def is_whole(row: Sequence[Word], span: range) -> bool:
    """Whether a text has no other words than these."""
    return sum(word.is_a_word for word in row) == len(span)


def _bare(word: str) -> str:
    return "".join(filter(str.isalpha, normalize("NFD", word)))


def _plainest(forms: list[_Form]) -> _Form:
    """A lemma wins, and then what stands alone, since no sentence has inflected that."""
    counts = Counter(form.text for form in forms)
    return max(forms, key=lambda form: (form.is_a_lemma, form.stands_alone, -len(form.text), counts[form.text]))


def _uninflected(side: Side, form: _Form) -> str:
    is_in_a_case = side.language == "de" and not form.stands_alone
    return _INFLECTED_GERMAN_ADJECTIVE.sub(r"\1", form.text) if is_in_a_case else form.text


def _form(side: Side, pair: int, span: range) -> _Form:
    words, parts = side.rows[pair][span.start : span.stop], []
    keeps_its_case = side.capitalises_nouns and any(word.is_joined for word in words)
    for before, word in zip([None, *words], words, strict=False):
        gap = "" if not before or before.end == word.start else "-" if word.is_joined else " "
        parts += [gap, word.written if keeps_its_case else side.in_its_own_case(word)]
    return _Form("".join(parts), words, is_whole(side.rows[pair], span))
