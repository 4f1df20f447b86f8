"""Pairs that teach a model to follow a term, and to inflect it (Dinu et al. 2019; Bergmanis and Pinnis 2021).

Some words of a source are replaced by the base forms of their translations, as serving does for a missed term. They
come from the pairs themselves, so a new glossary needs no training.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from components.corpus.terms.words import Side, links_between
from components.corpus.word_alignment import Link
from components.tables import with_column
from model.data.stream import SIDES
from model.tokenizer import Tokenizer
from model.tokens import UNKNOWN
from serving.settings import Languages
from serving.text.lemmas import lowered
from serving.text.term_rules import PLURALS

# How often training sees a pair with terms, for each time that it sees it without. More costs quality on other text.
WEIGHT = 0.25
SAMPLED_PAIRS = 20_000
_MOST_OF_A_PAIR = 4  # A small corpus gets several examples of each pair, so that none is learnt by heart.
_TERMS_IN_A_PAIR = (1, 1, 2, 2, 3)
_LEAST_PROBABILITY = 0.6
_SHORTEST_TRANSLATION = 4  # In bytes, so that two Chinese characters will do.


class _Term(NamedTuple):
    start: int  # In the source.
    end: int
    translation: str


def term_examples(pairs: pa.Table, tokenizer: Tokenizer, languages: Languages, seed: int) -> pa.Table:
    """Returns the first pairs again, with terms where their words can be aligned. pairs: as Tokenize writes them."""
    pairs, rng = pairs.slice(0, SAMPLED_PAIRS), random.Random(seed)
    ids = [pairs[side].to_pylist() for side in SIDES]
    sources, targets = (list(map(side.decode, rows)) for side, rows in zip(tokenizer.sides, ids, strict=True))
    ours, theirs = Side(sources, languages.source), Side(targets, languages.target)
    links = links_between(ours, theirs)
    copies, examples = min(SAMPLED_PAIRS // max(len(pairs), 1), _MOST_OF_A_PAIR), list[list[int]]()
    for row, source in enumerate(sources):
        is_as_written = UNKNOWN not in ids[0][row] + ids[1][row] and ours.texts[row] == source
        if is_as_written and (terms := list(_terms(ours, theirs, row, links[row]))):
            counts = (min(rng.choice(_TERMS_IN_A_PAIR), len(terms)) for _ in range(copies))
            examples += tokenizer.source.encode([_with_terms(source, rng.sample(terms, count)) for count in counts])
        else:  # Or it would be seen less often than the others.
            examples += [ids[0][row]] * copies
    pairs = with_column(pairs.take(np.repeat(np.arange(len(pairs)), copies)), "source", examples)
    return with_column(pairs, "weight", pairs["weight"].to_numpy() * WEIGHT / copies)


def _terms(ours: Side, theirs: Side, row: int, links: list[Link]) -> Iterator[_Term]:
    """Yields each run of words that surely translates another, with neither linked to anything else."""
    for group in _groups(links):
        places = {link.source for link in group}, {link.target for link in group}
        source, target = (
            side.rows[row][min(own) : max(own) + 1] for side, own in zip((ours, theirs), places, strict=True)
        )
        are_runs = (len(source), len(target)) == tuple(map(len, places))
        are_content = all(map(ours.is_content, source)) and all(map(theirs.is_content, target))
        if not (are_runs and are_content and max(link.probability for link in group) >= _LEAST_PROBABILITY):
            continue
        last, translation = source[-1], theirs.texts[row][target[0].start : target[-1].end]
        written = lowered(last.written)
        is_plural = written != last.lemma and re.fullmatch(PLURALS.get(ours.language, ""), written)
        if len(target) == 1:  # Serving has a plural in the plural too.
            translation = theirs.in_its_own_case(target[0])
            if not is_plural and lowered(translation) != target[0].lemma:
                translation = target[0].lemma.capitalize() if translation[0].isupper() else target[0].lemma
        if len(translation.encode()) >= _SHORTEST_TRANSLATION:
            yield _Term(source[0].start, last.end, translation)


def _groups(links: list[Link]) -> Iterator[list[Link]]:
    """Yields the links of each word that has some, unless one of its partners has others too."""
    by_source, by_target = defaultdict[int, list[Link]](list), defaultdict[int, list[Link]](list)
    for link in links:
        by_source[link.source].append(link)
        by_target[link.target].append(link)
    yield from (group for group in by_target.values() if all(len(by_source[link.source]) == 1 for link in group))
    yield from (
        group for group in by_source.values() if group[1:] and all(len(by_target[link.target]) == 1 for link in group)
    )


def _with_terms(source: str, terms: list[_Term]) -> str:
    for start, end, translation in sorted(terms, reverse=True):
        initial = translation[0].upper() if source[start].isupper() else translation[0]
        source = source[:start] + initial + translation[1:] + source[end:]
    return source
