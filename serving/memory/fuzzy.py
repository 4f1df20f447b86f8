"""The search for the memory's closest entry. Training runs the very same ops as the served graph."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from serving.memory import match_index, slots
from serving.memory.entries import TranslationMemory
from serving.memory.exact import GraphMemory
from serving.memory.keys import best_entries
from serving.memory.tables import NO_ENTRY, rows_of, table
from serving.memory.words import words_of
from serving.settings import Languages, primary_language
from serving.text import sentences
from serving.text.marks import FREE
from serving.text.python_masking import has

LEAST_SIMILARITY = 0.3  # An entry that is further away is no match.
LEAST_SIMILARITY_TO_READ = 0.5  # A weaker match is only reported.
# Training also has those with just half of the words, from which a model learns to doubt a match. Served, they mislead.
LEAST_SIMILARITY_TO_SERVE = 0.55
POSTINGS_AT_ONCE = 2**19  # This bounds the memory, however many sentences a request has.
# Among entries that are equally close in words, this many are compared by their first characters.
_TIES, _CHARACTERS = 8, 100
_TEXTS_AT_ONCE = 50_000


class Matches(NamedTuple):
    """Each text's closest entry. A text without one has NO_ENTRY and 0, and without a close one no translation."""

    entries: tf.Tensor  # int32 [count]
    similarities: tf.Tensor  # float32 [count]
    translations: tf.Tensor  # string [count], for the model: with the text's own numbers and its spans' pieces
    sources: tf.Tensor  # string [count]: what each of those translates, likewise


class FuzzyMatches:
    """Builds the ops that find matches in one memory.

    It indexes units: each entry, and also each sentence of an entry whose two sides have equally many.

    exact: the same memory's tables.
    unusable: for the targets and for the sources, the pattern of the spans with any text that the model cannot spell.
    """

    def __init__(self, memory: TranslationMemory, exact: GraphMemory, unusable: Sequence[str]) -> None:
        self._exact, self._pattern = exact.tables, exact.rules.for_a_model
        with tf.device("CPU"), ThreadPoolExecutor() as beside:  # Arrow's searches leave Python free meanwhile.
            entries, sources, targets = _units(memory, exact.rules.languages)
            of_side = partial(_templates, sources, len(memory), self._pattern)
            templates = beside.map(of_side, unusable, (targets, sources))
            chunks = np.array_split(sources, len(sources) // _TEXTS_AT_ONCE + 1)
            words = [words_of(self.masked(tf.constant(chunk, tf.string))) for chunk in chunks]
            self._index = match_index.build_index(tf.concat(words, 0))
            self._entries = table(entries, tf.int32)
            self._templates = [table(side, tf.string) for side in templates]
        self.variables = [*self._index, self._entries, *self._templates]

    def masked(self, text: tf.Tensor) -> tf.Tensor:
        """Returns the text, string [count], with one mark for each span."""
        return tf.strings.regex_replace(text, self._pattern, FREE)

    def find(
        self, masked: tf.Tensor, own_entries: tf.Tensor | None = None, budget: int = match_index.POSTINGS_PER_QUERY
    ) -> Matches:
        """Returns each text's closest entry that is not hidden.

        masked: string [count], with a mark for each span. own_entries: int32 [count], an entry that each must not find.
        budget: how much of the index is read for each.
        """
        barred = tf.fill(tf.shape(masked), NO_ENTRY) if own_entries is None else own_entries

        def advance(*found: tf.Tensor) -> list[tf.Tensor]:
            chunk = slice(tf.size(found[0]), tf.size(found[0]) + POSTINGS_AT_ONCE // budget)
            closest = self._closest(masked[chunk], barred[chunk], budget)
            return [tf.concat(pair, 0) for pair in zip(found, closest, strict=True)]

        with tf.device("CPU"):
            units, similarities = tf.while_loop(
                lambda units, _: tf.size(units) < tf.size(masked),
                advance,
                [tf.zeros((0,), tf.int32), tf.zeros((0,))],
                shape_invariants=[tf.TensorShape([None])] * 2,
                parallel_iterations=1,
            )
            units = tf.where(is_close := similarities >= LEAST_SIMILARITY, units, NO_ENTRY)
            entries = tf.where(is_close, rows_of(self._entries, units), NO_ENTRY)
            texts = []
            for of_units, of_entries in zip(self._templates, (self._exact.targets, self._exact.sources), strict=True):
                templates = tf.where((own := rows_of(of_units, units)) == "", rows_of(of_entries, entries), own)
                texts.append(slots.filled(tf.where(similarities >= LEAST_SIMILARITY_TO_READ, templates, ""), masked))
            return Matches(entries, tf.where(is_close, similarities, 0.0), *texts)

    def _closest(self, masked: tf.Tensor, barred: tf.Tensor, budget: int) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the closest unit to each text, and its similarity."""
        words = words_of(masked)
        owners, units, guesses = match_index.sharing_words(self._index, words, budget)
        entries = tf.gather(self._entries, units)
        is_barred = tf.gather(self._exact.hidden, entries) | (entries == tf.gather(barred, owners))
        candidates = match_index.compared(self._index, words, owners, units, tf.where(is_barred, 0.0, guesses))

        similarities, columns = tf.math.top_k(candidates.similarities, _TIES)
        units, best = tf.gather(candidates.texts, columns, batch_dims=1), similarities[:, 0]
        is_tied = (similarities == best[:, None]) & (similarities[:, 1:2] == best[:, None])
        places = tf.cast(tf.where(is_tied & (similarities >= LEAST_SIMILARITY)), tf.int32)
        theirs = tf.gather(self._exact.sources, tf.gather(self._entries, tf.gather_nd(units, places)))
        by_characters = match_index.similarities(_characters(tf.gather(masked, places[:, 0])), _characters(theirs))
        winners = tf.math.top_k(tf.scatter_nd(places, by_characters, tf.shape(units))).indices
        return tf.gather(units, winners[:, 0], batch_dims=1), best


def _characters(text: tf.Tensor) -> tf.RaggedTensor:
    return tf.strings.unicode_decode(tf.strings.substr(text, 0, _CHARACTERS, unit="UTF8_CHAR"), "UTF-8")


def _units(memory: TranslationMemory, languages: Languages) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the entry, source and translation of each unit. The first ones are the entries themselves."""
    sides, best = [np.full(len(memory), "", object), np.array(memory.targets, object)], best_entries(memory)
    sides[0][list(best.values())] = np.array(
        list(best), object
    )  # A source's other entries have no words to be found by.
    several = np.flatnonzero(has(sides[0].tolist(), sentences.MAY_BE_SEVERAL))
    cut = [
        _sentences(side[several], language)
        for side, language in zip(sides, (languages.source, languages.target), strict=True)
    ]
    counts = [np.bincount(owners, minlength=len(several)) for _, owners in cut]
    is_parallel = (counts[0] == counts[1]) & (counts[0] > 1)
    entries = np.append(np.arange(len(memory)), np.repeat(several[is_parallel], counts[0][is_parallel]))
    sources, targets = (
        np.append(side, texts[is_parallel[owners]]) for side, (texts, owners) in zip(sides, cut, strict=True)
    )
    return entries.astype("int32"), sources, targets


def _templates(sources: np.ndarray, whole: int, pattern: str, unusable: str, side: np.ndarray) -> np.ndarray:
    """Returns one side of each unit with its slots. whole: how many of the units are entries.

    An empty template stands for the entry's own text, which is then stored only once.
    """
    templates = np.full(len(side), "", object)
    units = np.flatnonzero(has(side.tolist(), slots.taken_out(unusable)) | (np.arange(len(side)) >= whole))
    altered = slots.with_slots(sources[units].tolist(), side[units].tolist(), pattern, unusable)
    templates[units] = [template or " " for template in altered]
    return templates


def _sentences(texts: Sequence[str] | np.ndarray, language: str) -> tuple[np.ndarray, np.ndarray]:
    """Returns the sentences of all the texts, and the index of each one's text."""
    found = sentences.of_plain_text(tf.constant(texts, tf.string), primary_language(language))
    return np.array([text.decode() for text in found.text.numpy()], object), found.owner.numpy()
