"""A batch of rows at each stage of its translation."""

from typing import NamedTuple

import tensorflow as tf

from model.search.bounds import ABSENT
from serving.memory.exact import Senses
from serving.savedmodel.batched_search import SentenceMatches
from serving.savedmodel.checked_search import Searched
from serving.savedmodel.first_leg import English
from serving.savedmodel.term_rounds import Rounds
from serving.savedmodel.token_rows import numbered
from serving.text import strings
from serving.text.rules import Masked


class Pivoted(NamedTuple):
    """What a first leg has made of each sentence. All of it numbers the spans in the source's order."""

    latest: English  # What the second leg reads now.
    kept: English  # What it read for the best translation before this round.
    matches: SentenceMatches | None  # With their sources in English.


class Prepared(NamedTuple):
    """A batch of rows, cut into parts. The parts that need translating are its sentences, and the rest are copied."""

    text: tf.Tensor  # string [batch], as it came
    senses: Senses
    masked: Masked
    translated: tf.Tensor  # string [spans]: what each mark becomes in the translation
    parts: strings.Parts
    copies: tf.Tensor  # string [parts]: what each becomes unless the search translates it
    is_recalled: tf.Tensor  # bool [parts]: whether that comes from the memory
    is_draft: tf.Tensor  # bool [parts]: whether the memory has it only for another use
    rounds: Rounds  # `masked`, `translated`, `parts` and the tokens have the terms as they are shown in this round.
    # For each sentence:
    part: tf.Tensor  # int32 [sentences]: its index among the parts
    rows: tf.Tensor  # int32 [sentences]
    tokens: tf.RaggedTensor  # int32 [sentences, None], with a mark for each span
    first_span: tf.Tensor  # int32 [sentences]: the span that its first mark stands for
    matches: SentenceMatches | None = None
    pivoted: Pivoted | tuple[()] = ()  # Unlike None, the empty tuple takes no number among the stages' tensors.

    @property
    def pending(self) -> tf.Tensor:
        """The indices of the sentences that the next round searches."""
        return strings.indices_where(tf.gather(self.rounds.is_pending, self.part))


class SearchOptions(NamedTuple):
    beam_size: tf.Tensor  # int32 [sentences]
    n_best: tf.Tensor  # int32 [sentences]
    width: tf.Tensor  # int32 []: the batch's largest n_best
    row_n_best: tf.Tensor  # int32 [batch]


class Search(NamedTuple):
    """The sentences that one round searches, with the arguments of `BatchedSearch.run`."""

    marked: tf.RaggedTensor  # int32 [count, None]
    beam_size: tf.Tensor  # int32 [count]
    n_best: tf.Tensor  # int32 [count]: a sentence with terms needs the whole beam to choose from
    width: tf.Tensor  # int32 []
    matches: SentenceMatches | None


class Resolved(NamedTuple):
    """Each sentence's translations, best first. Their width is the batch's largest n_best."""

    tokens: tf.Tensor  # string [sentences, width], each packed by `token_rows.pack`
    scores: tf.Tensor  # float32 [sentences, width]
    read: tf.Tensor  # string [sentences]: the match that those followed, packed
    n_best: tf.Tensor  # int32 [batch]: how many of them each row asked for


class Translated(NamedTuple):
    """A batch's translations, with the spans and tokens that the `attention` signature needs."""

    translations: tf.Tensor  # string [batch, largest n_best], padded with ""
    scores: tf.Tensor  # float32 [batch, largest n_best], padded with ABSENT
    spans: tf.Tensor  # string [spans]
    span_rows: tf.Tensor  # int32 [spans]
    # For each sentence that the model translated:
    rows: tf.Tensor  # int32 [sentences]
    first_span: tf.Tensor  # int32 [sentences]: the span that its first reserved piece stands for
    marked: tf.Tensor  # int32 [sentences, length], with a mark for each span
    best: tf.Tensor  # int32 [sentences, length], without END
    originals: tf.Tensor | None = None  # string [spans], as in the source. `spans` has a glossary's translations.
    failed: tf.Tensor | None = None  # bool [batch]: whether the search found no text for one of the row's sentences

    @property
    def source(self) -> tf.Tensor:
        """int32 [sentences, length], with a reserved piece for each span, and ending in END."""
        return numbered(self.marked)


class Provenance(NamedTuple):
    """How a batch's best translations came about."""

    origin: tf.Tensor  # string [batch]: `copy`, `memory`, `draft`, `model` or `failed`
    has_draft: tf.Tensor  # bool [batch]
    evidence: tf.Tensor  # float32 [sentences, 4]: what each sentence's confidence is computed from
    matches: tf.Tensor  # int32 [sentences, length], padded: what the network read beside each sentence


def nothing_found(prepared: Prepared, options: SearchOptions) -> Searched:
    """Returns the best translations before the first round."""
    shape = tf.size(prepared.rows), options.width
    return Searched(tf.fill(shape, ""), tf.fill(shape, ABSENT), tf.fill(shape[:1], ""))
