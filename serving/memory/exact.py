"""The translation memory inside the graph. `serving.memory.entries` explains its keys."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from model.tokens import RESERVED_PIECES
from serving.memory.entries import ANY_SPAN, BY_KIND, LITERAL, TranslationMemory
from serving.memory.tables import NO_ENTRY, rows_of, table
from serving.stage_names import HIDDEN_ENTRIES
from serving.text import masking, patterns, strings
from serving.text.marks import FREE, SPAN, WHITE
from serving.text.rules import Rules


class Tables(NamedTuple):
    """An exact memory's variables, in the order in which every version stores them."""

    hashes: tf.Variable  # int64 [keys], ascending
    entries: tf.Variable  # int32 [keys]: the entry of each key
    templates: tf.Variable  # string [keys], empty for a literal key
    sources: tf.Variable  # string [entries]
    targets: tf.Variable  # string [entries]
    hidden: tf.Variable  # bool [entries]. Only Evaluate sets any.


class GraphMemory:
    """Builds the ops that look texts up in one memory. The rules have the pattern that it was built with."""

    def __init__(self, memory: TranslationMemory, rules: Rules) -> None:
        self.rules = rules
        answering = range(len(memory)) if memory.answering is None else memory.answering
        with_template = {entry: memory.templates[entry] for entry in answering if entry in memory.templates}
        # The first key is no text's, so that the tables of keys are never empty.
        keys = ["", *(LITERAL + memory.sources[entry] for entry in answering)]
        templates = np.array([""] * len(keys) + [template.target for template in with_template.values()], object)
        keys += [template.key for template in with_template.values()]
        entries = np.array([NO_ENTRY, *answering, *with_template], "int32")
        with tf.device("CPU"):
            hashes = strings.hashed(tf.constant(keys)).numpy()
            order = hashes.argsort()
            self.tables = Tables(
                table(hashes[order], tf.int64),
                table(entries[order], tf.int32),
                table(templates[order], tf.string),
                table(np.array(memory.sources, object), tf.string),
                table(np.array(memory.targets, object), tf.string),
                table(np.zeros(len(memory), bool), tf.bool, HIDDEN_ENTRIES),
            )

    def masked(self, text: tf.Tensor) -> tf.Tensor:
        """Returns the text, string [count], with one mark for each span."""
        return tf.strings.regex_replace(text, self.rules.pattern, FREE)

    def entries(self, text: tf.Tensor) -> tf.Tensor:
        """Returns the entry that `translations` answers each text with, int32 [count], or else NO_ENTRY."""
        return self._look_up(_stripped(text))[0]

    def translations(self, text: tf.Tensor) -> tf.Tensor:
        """Returns the approved translation of each text, with its own spans and outer white space, or else "".

        text: string [count], valid UTF-8.
        """
        _, found = self._look_up(stripped := _stripped(text))
        before = tf.strings.regex_replace(text, f"(?s)^([{WHITE}]*).*", r"\1")
        after = tf.strings.substr(text, tf.strings.length(before + stripped), tf.strings.length(text))
        return tf.where(found != "", before + found + after, "")

    def _look_up(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the entry and the translation of each text, under the first of its three keys that has one."""
        masked, spans = masking.mask(text, self.rules)
        one_mark = tf.strings.regex_replace(masked.text, SPAN, FREE)
        wanted = strings.hashed(tf.concat([LITERAL + text, BY_KIND + masked.text, ANY_SPAN + one_mark], 0))
        with tf.device("CPU"):
            # Gathering from the variable itself would make every later read of it a copy.
            tables, hashes = self.tables, tf.convert_to_tensor(self.tables.hashes)
            places = tf.minimum(tf.searchsorted(hashes, wanted), tf.size(hashes) - 1)
            is_hidden = rows_of(tables.hidden, tf.gather(tables.entries, places))
            is_literal, is_by_kind, is_any = tf.split((tf.gather(hashes, places) == wanted) & ~is_hidden, 3)
            literal, by_kind, any_span = tf.split(places, 3)
            places = tf.where(is_literal, literal, tf.where(is_by_kind, by_kind, any_span))
            entries, is_found = tf.gather(tables.entries, places), is_literal | is_by_kind | is_any
            templates = tf.where(is_found, tf.gather(tables.templates, places), "")
            found = tf.where(is_literal, rows_of(tables.targets, entries), _filled(templates, spans, masked.rows))
            return tf.where(is_found, entries, NO_ENTRY), found


def _stripped(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_replace(text, f"^[{WHITE}]+|[{WHITE}]+$", "")


def _filled(templates: tf.Tensor, spans: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Puts each text's own spans into its template. templates: string [count]; spans, rows: [spans]."""
    parts = strings.around(templates, patterns.RESERVED)
    indices = strings.indices_where(parts.rank % 2 == 1)
    numbers = tf.strings.unicode_decode(tf.gather(parts.text, indices), "UTF-8").flat_values - ord(RESERVED_PIECES[0])
    first_span = tf.searchsorted(rows, tf.gather(parts.owner, indices))
    filled = tf.tensor_scatter_nd_update(parts.text, indices[:, None], tf.gather(spans, first_span + numbers))
    return strings.join(filled, parts.owner, tf.size(templates))
