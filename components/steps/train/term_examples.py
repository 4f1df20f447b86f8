"""Pairs that teach a model to follow a term, and to inflect it (Dinu et al. 2019; Bergmanis and Pinnis 2021).

The terms are words of the pairs themselves, so a new glossary needs no training.
"""

import os
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from components.corpus.word_alignment import Link, aligned_words
from model.tokenizer import Tokenizer
from model.tokens import BACK_TRANSLATED
from serving.settings import Languages
from serving.text.lemmas import base_form, lowered
from serving.text.term_rules import AFTER_A_HINT, BEFORE_A_HINT

SHARE = float(os.environ.get("SHARE", 0.3))  # Of the pairs that training sees.
MOST_EXAMPLES, MOST_OF_A_PAIR = 50_000, 4
_TERMS_IN_A_PAIR = (1, 1, 2, 2, 3)
_LEAST_PROBABILITY = 0.6
_SHORTEST_TERM = 4  # In bytes, so that two Chinese characters will do.
_COMMONEST = 0.1  # A word that is in a larger share of the pairs is grammar, and no term.
_SPACED_WORD = re.compile(r"[^\W\d_]+")


class _Word(NamedTuple):
    lemma: str
    start: int
    end: int


class _Term(NamedTuple):
    start: int  # In the source.
    end: int
    translation: str  # In its base form.


def term_examples(pairs: pa.Table, tokenizer: Tokenizer, languages: Languages, seed: int) -> pa.Table:
    """Returns pairs whose sources have hints at some words' translations. pairs: as Tokenize writes them."""
    ids = [pairs[side].to_pylist() for side in ("source", "target")]
    sources, targets = (list(map(side.decode, rows)) for side, rows in zip(tokenizer.sides, ids, strict=True))
    ours, theirs = (
        [list(_words_in(text, language)) for text in texts]
        for texts, language in ((sources, languages.source), (targets, languages.target))
    )
    lemmas = [[[lowered(word.lemma) for word in words] for words in side] for side in (ours, theirs)]
    counts = Counter(lemma for words in lemmas[1] for lemma in {*words})
    common = {lemma for lemma, count in counts.items() if count > max(_COMMONEST * len(pairs), 20)}
    rng, rows, hinted = random.Random(seed), list[int](), list[str]()
    for row, links in enumerate(aligned_words(*lemmas)):
        terms = list(_terms(links, ours[row], theirs[row], common))
        if terms and BACK_TRANSLATED not in ids[0][row]:  # Nor would an unknown piece survive being written out.
            for _ in range(min(MOST_OF_A_PAIR, max(MOST_EXAMPLES // len(pairs), 1))):
                rows.append(row)
                hinted.append(
                    _with_hints(sources[row], rng.sample(terms, min(rng.choice(_TERMS_IN_A_PAIR), len(terms))))
                )
    examples = pairs.take(pa.array(rows, pa.int64()))
    encoded = pa.array(tokenizer.source.encode(hinted), pairs["source"].type)
    examples = examples.set_column(pairs.column_names.index("source"), "source", encoded)
    weights = examples["weight"].to_numpy()
    if len(weights):  # If few pairs have terms, their examples must not be repeated over and over.
        total = SHARE / (1 - SHARE) * pairs["weight"].to_numpy().sum()
        weights = weights * min(total / weights.sum(), float(os.environ.get("CAP", 1)))
    return examples.set_column(pairs.column_names.index("weight"), "weight", pa.array(weights, pairs["weight"].type))


def _words_in(text: str, language: str) -> Iterator[_Word]:
    for word in _SPACED_WORD.finditer(text):
        yield _Word(base_form(word[0], language), *word.span())


def _terms(links: list[Link], ours: list[_Word], theirs: list[_Word], common: set[str]) -> Iterator[_Term]:
    """Yields each word of the translation that surely translates one word, or a run of words, and no others."""
    by_target, of_source = defaultdict[int, list[Link]](list), Counter(link.source for link in links)
    for link in links:
        by_target[link.target].append(link)
    for place, linked in by_target.items():
        first, last, lemma = linked[0].source, linked[-1].source, theirs[place].lemma
        is_sure = max(link.probability for link in linked) >= _LEAST_PROBABILITY
        is_sure &= last - first + 1 == sum(of_source[link.source] for link in linked) == len(linked)
        is_long = min(len(lemma.encode()), len(ours[last].lemma.encode()) + 1) >= _SHORTEST_TERM
        if is_sure and is_long and lowered(lemma) not in common:
            yield _Term(ours[first].start, ours[last].end, lemma)


def _with_hints(source: str, terms: list[_Term]) -> str:
    for start, end, translation in sorted(terms, reverse=True):
        if source[start].isupper():
            translation = translation[0].upper() + translation[1:]
        if os.environ.get("REP"):
            source = source[:start] + translation + source[end:]
        else:
            source = source[:end] + BEFORE_A_HINT + translation + AFTER_A_HINT + source[end:]
    return source
