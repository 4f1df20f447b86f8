"""Finds the fuzzy match of each training pair, as the served graph would for its source."""

import logging

import numpy as np
import pyarrow as pa
import tensorflow as tf

from components.corpus.hashing import is_among
from components.corpus.masking import numbered, shared_spans
from components.corpus.parts import read_rows
from components.dataset.selection import Selection
from components.release.memory import VersionMemory
from components.release.plan import Plan, folders_of
from components.steps.tokenize.words import IDS
from components.tables import strings
from model.data.stream import SIDES
from model.tokenizer import Tokenizer
from serving.memory.exact import GraphMemory
from serving.memory.fuzzy import FuzzyMatches
from serving.memory.tables import NO_ENTRY
from serving.text import patterns
from serving.text.stand_ins import marks_of, stand_ins_of
from serving.text.unknown import with_unknown_text

log = logging.getLogger("transloom")

MOST_PAIRS_MATCHED = 100_000  # Enough to learn how a match is used, and found in a minute or two.
_PAIRS_AT_ONCE = 8_192


class MatchFinder:
    """Finds matches among the memory's entries that are trained on, so that no held-out pair reaches the weights."""

    def __init__(self, plan: Plan, selection: Selection, tokenizer: Tokenizer, memory: VersionMemory) -> None:
        self._plan, self._training, self._tokenizer = plan, selection.train, tokenizer
        self._masked_in_model = with_unknown_text(plan.span_pattern, tokenizer)
        self._entry_of = {source: entry for entry, source in enumerate(memory.text.sources)}
        exact = GraphMemory(memory.text, plan.span_pattern)
        exact.tables.hidden.assign(~is_among(memory.hashes.pairs, selection.lineage.train))
        fuzzy = FuzzyMatches(memory.text, exact, plan.job.languages, self._masked_in_model)
        self._find = tf.function(
            lambda sources, own_entries: fuzzy.find(exact.masked(sources), own_entries).translations,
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
        sources, targets, translations = strings(pairs["source"]), strings(pairs["target"]), list[str]()
        for first in range(0, len(sources), _PAIRS_AT_ONCE):
            part = sources[first : first + _PAIRS_AT_ONCE]
            found = self._find(tf.constant(part), tf.constant([self._entry_of.get(text, NO_ENTRY) for text in part]))
            translations += [text.decode() for text in found.numpy()]
        encoded = self._tokenizer.target.encode(translations)
        in_model, protected = map(patterns.compiled, (self._masked_in_model, self._plan.span_pattern))
        for row, (source, target) in enumerate(zip(sources, targets, strict=True)):
            if not encoded[row] or not (spans := in_model.findall(source)):
                continue
            shared = shared_spans(source, target, self._masked_in_model)
            if len(shared) < len(spans) or not all(map(protected.fullmatch, spans)):
                encoded[row] = []  # The match's reserved pieces would stand for other spans than the pair's.
            elif self._tokenizer.stand_ins:
                stand_ins = stand_ins_of(self._tokenizer)
                (masked,) = self._tokenizer.source.encode([numbered(source, target, shared)[0]])
                encoded[row] = stand_ins.applied(encoded[row], stand_ins.chosen(masked, marks_of(spans)))
        return pa.array(encoded, IDS)
