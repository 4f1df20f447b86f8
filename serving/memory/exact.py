"""The translation memory inside the graph. `serving.memory.keys` explains how it is searched."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from model.tokens import RESERVED_PIECES
from serving.memory import plurals
from serving.memory.entries import ANY_SPAN, BY_KIND, LITERAL, TranslationMemory
from serving.memory.keys import IN_CONTEXT, IN_FORM, Doubt, Key, keys_of
from serving.memory.tables import NO_ENTRY, rows_of, table
from serving.stage_names import HIDDEN_ENTRIES
from serving.text import masking, patterns, strings
from serving.text.marks import FREE, SPAN, WHITE
from serving.text.rules import Rules


class Tables(NamedTuple):
    """An exact memory's variables, in the order in which every version stores them. Format 4 added the last three."""

    hashes: tf.Variable  # int64 [keys], ascending
    entries: tf.Variable  # int32 [keys]: the entry of each key
    templates: tf.Variable  # string [keys]: that entry's, if it has one
    sources: tf.Variable  # string [entries]
    targets: tf.Variable  # string [entries]
    hidden: tf.Variable  # bool [entries]. Only Evaluate sets any.
    doubts: tf.Variable  # int32 [keys]
    contexts: tf.Variable  # string [entries]
    plural_forms: tf.Variable  # string [entries]


class Senses(NamedTuple):
    """The use that each text is wanted for."""

    contexts: tf.Tensor  # string [count]
    plural_forms: tf.Tensor  # string [count]

    @classmethod
    def none_for(cls, text: tf.Tensor) -> "Senses":
        return cls(tf.zeros_like(text), tf.zeros_like(text))


class Answers(NamedTuple):
    entries: tf.Tensor  # int32 [count], or else NO_ENTRY
    translations: tf.Tensor  # string [count], with each text's own spans and outer white space, or else ""
    is_draft: tf.Tensor  # bool [count]: nobody has approved it for this use


class GraphMemory:
    """Builds the ops that look texts up in one memory. The rules have the pattern that it was built with."""

    def __init__(self, memory: TranslationMemory, rules: Rules) -> None:
        self.rules = rules
        # The first key is no text's, so that the tables of keys are never empty.
        shapes, of_senses, entries, doubts = zip(Key("", "", NO_ENTRY, 0), *keys_of(memory), strict=True)
        templates = [memory.templates[entry].target if entry in memory.templates else "" for entry in entries]
        senses = np.full((2, len(memory)), "", object)
        senses[:, list(memory.senses)] = np.array(list(memory.senses.values()), object).reshape(-1, 2).T
        with tf.device("CPU"):
            hashes = strings.hashed(tf.constant(shapes)).numpy() ^ strings.hashed(tf.constant(of_senses)).numpy()
            order = hashes.argsort()
            self.tables = Tables(
                table(hashes[order], tf.int64),
                table(np.array(entries, "int32")[order], tf.int32),
                table(np.array(templates, object)[order], tf.string),
                table(np.array(memory.sources, object), tf.string),
                table(np.array(memory.targets, object), tf.string),
                table(np.zeros(len(memory), bool), tf.bool, HIDDEN_ENTRIES),
                table(np.array(doubts, "int32")[order], tf.int32),
                *(table(part, tf.string) for part in senses),
            )

    def answers(self, text: tf.Tensor, senses: Senses | None = None, rows: tf.Tensor | None = None) -> Answers:
        """Returns the approved translation of each text.

        text: string [count], valid UTF-8. rows: int32 [count], which of the senses each has, if they are shared.
        """
        rows = tf.range(tf.size(text)) if rows is None else rows
        found = self._look_up(stripped := _stripped(text), senses or Senses.none_for(text), rows)
        before = tf.strings.regex_replace(text, f"(?s)^([{WHITE}]*).*", r"\1")
        after = tf.strings.substr(text, tf.strings.length(before + stripped), tf.strings.length(text))
        with tf.device("CPU"):  # An entry keeps its outer white space only if its two sides differ in that.
            is_as_written = rows_of(self.tables.sources, found.entries) == text
        translations = tf.where(is_as_written, found.translations, before + _stripped(found.translations) + after)
        return found._replace(translations=tf.where(found.translations != "", translations, ""))

    def _look_up(self, text: tf.Tensor, senses: Senses, rows: tf.Tensor) -> Answers:
        """Answers each text from the first of its keys that has an entry."""
        masked, spans = masking.mask(text, self.rules)
        shapes = LITERAL + text, BY_KIND + masked.text, ANY_SPAN + tf.strings.regex_replace(masked.text, SPAN, FREE)
        context, form = senses.contexts + IN_CONTEXT, senses.plural_forms + IN_FORM
        uses = context + form, context, form, tf.zeros_like(form)
        of_shapes, of_uses = strings.hashed(tf.stack(shapes, 1)), tf.gather(strings.hashed(tf.stack(uses, 1)), rows)
        wanted = tf.reshape(tf.bitwise.bitwise_xor(of_shapes[:, :, None], of_uses[:, None]), (-1,))
        with tf.device("CPU"):
            # Gathering from the variable itself would make every later read of it a copy.
            tables, hashes = self.tables, tf.convert_to_tensor(self.tables.hashes)
            places = tf.minimum(tf.searchsorted(hashes, wanted), tf.size(hashes) - 1)
            is_hit = (tf.gather(hashes, places) == wanted) & ~rows_of(tables.hidden, tf.gather(tables.entries, places))
            is_hit, places = (tf.reshape(values, (-1, len(shapes) * len(uses))) for values in (is_hit, places))
            first = tf.math.top_k(tf.cast(is_hit, tf.int32)).indices[:, 0]
            places, is_found = tf.gather(places, first, batch_dims=1), tf.reduce_any(is_hit, 1)
            entries = tf.where(is_found, tf.gather(tables.entries, places), NO_ENTRY)
            is_template = first >= len(uses)
            filled = _filled(tf.where(is_template, tf.gather(tables.templates, places), ""), spans, masked.rows)
            theirs = rows_of(tables.sources, tf.where(is_template, entries, NO_ENTRY))
            counting = tf.gather(self._doubts_that_count(senses), rows)
            is_doubted = tf.bitwise.bitwise_and(tf.gather(tables.doubts, places), counting) > 0
            is_doubted |= is_template & (self._forms_of_numbers(text) != self._forms_of_numbers(theirs))
            return Answers(
                entries, tf.where(is_template, filled, rows_of(tables.targets, entries)), is_found & is_doubted
            )

    def _doubts_that_count(self, senses: Senses) -> tf.Tensor:
        is_plural = (senses.plural_forms != "") & (senses.plural_forms != "one")
        conditions = {Doubt.WITH_A_CONTEXT: senses.contexts != "", Doubt.WITH_A_FORM: senses.plural_forms != ""}
        if plurals.has_several_plurals(self.rules.languages.target):
            conditions[Doubt.WITH_ONE_OF_SEVERAL_PLURALS] = is_plural
        return sum((tf.where(holds, int(doubt), 0) for doubt, holds in conditions.items()), int(Doubt.ALWAYS))

    def _forms_of_numbers(self, text: tf.Tensor) -> tf.Tensor:
        parts = strings.around(text, self.rules.pattern)
        spans, rows = (tf.boolean_mask(values, parts.rank % 2 == 1) for values in (parts.text, parts.owner))
        return plurals.forms_of_numbers(spans, rows, tf.size(text), self.rules.languages)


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
