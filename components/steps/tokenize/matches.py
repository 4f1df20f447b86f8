"""Finds the fuzzy match of each training pair, as the served graph would for its source."""

import functools
import logging
from dataclasses import replace

import numpy as np
import pyarrow as pa
import tensorflow as tf

from components.corpus.hashing import is_among
from components.corpus.parts import read_rows
from components.dataset.selection import Selection
from components.release.memory import VersionMemory
from components.release.plan import Plan, folders_of
from components.steps.tokenize.pairs import PairEncoder
from components.steps.tokenize.words import IDS
from components.tables import strings
from model.data.stream import SIDES
from model.tokenizer import Tokenizer
from serving.memory.keys import best_entries
from serving.memory.look_ups import look_ups
from serving.memory.tables import NO_ENTRY
from serving.text import patterns
from serving.text.stand_ins import stand_ins_of

log = logging.getLogger("transloom")

MOST_PAIRS_MATCHED = 100_000  # Enough to learn how a match is used, and found in a minute or two.
POSTINGS_PER_PAIR = 4_096  # Fewer than serving reads, since a lesson does not need the very closest entry.
_PAIRS_AT_ONCE = 8_192


class MatchFinder:
    """Finds matches among the memory's entries that are trained on, so that no held-out pair reaches the weights."""

    def __init__(self, plan: Plan, selection: Selection, tokenizer: Tokenizer, memory: VersionMemory) -> None:
        self._plan, self._training, self._tokenizer = plan, selection.train, tokenizer
        self._entry_of = best_entries(memory.text)
        self._encoder = PairEncoder.of(plan, tokenizer)
        self._rules = self._encoder.rules
        exact, fuzzy = look_ups(replace(memory.text, is_fuzzy=True), self._rules)
        assert exact
        assert fuzzy
        exact.tables.hidden.assign(~is_among(memory.hashes.pairs, selection.lineage.train))
        self._find = tf.function(
            lambda sources, own_entries: fuzzy.find(sources, own_entries, POSTINGS_PER_PAIR).translations,
            input_signature=[tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32)],
            autograph=False,
        )

    def of_training_pairs(self) -> pa.Array:
        """Returns the ids of each one's match, in the selection's order. The new pairs are the first to get one."""
        plan, rows = self._plan, self._training["row"].to_numpy()
        chosen = np.argsort(~self._training["new"].to_numpy(), kind="stable")[:MOST_PAIRS_MATCHED]
        matches = self.of_pairs(read_rows(folders_of(plan, plan.inputs.trainable), SIDES, rows[chosen]))
        found = np.count_nonzero(matches.value_lengths())
        of_all = f", which are a sample of all {len(rows):,}" if len(chosen) < len(rows) else ""
        log.info(f"Fuzzy matches: for {found:,} of {len(chosen):,} pairs{of_all}")
        places = np.full(len(rows), len(chosen))
        places[chosen] = np.arange(len(chosen))
        return pa.concat_arrays([matches, pa.array([[]], IDS)]).take(places)

    def of_pairs(self, pairs: pa.Table) -> pa.Array:
        """Returns the ids of the closest other entry's translation for each `source` and `target`, or else none."""
        encoded, translations = self._encoder.encode(pairs), list[str]()
        own_entries = [self._entry_of.get(text, NO_ENTRY) for text in strings(pairs["source"])]
        for first in range(0, len(pairs), _PAIRS_AT_ONCE):
            part = slice(first, first + _PAIRS_AT_ONCE)
            found = self._find(tf.constant(encoded.sources[part]), tf.constant(own_entries[part]))
            translations += [text.decode() for text in found.numpy()]
        matches = self._tokenizer.target.encode(translations)
        is_ordinary = functools.cache(patterns.compiled(self._rules.for_a_model).fullmatch)
        for row, spans in encoded.spans.items():
            if spans is None or not all(map(is_ordinary, spans)):
                matches[row] = []  # The match's reserved pieces would stand for other spans than the pair's.
            elif row in encoded.stand_ins:
                matches[row] = stand_ins_of(self._tokenizer).applied(matches[row], encoded.stand_ins[row])
        return pa.array(matches, IDS)
