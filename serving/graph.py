"""Text in, text out, in ops that a stock TF Serving has."""

from collections.abc import Callable
from typing import NamedTuple

import keras_nlp
import sentencepiece
import tensorflow as tf

from model.constraints import ABSENT
from model.search import Hypotheses
from model.tokens import END, FIRST_RESERVED, PAD
from model.weights import Weights
from serving.graph_search import GraphSearch
from serving.network import ServedNetwork
from serving.settings import MAX_BEAM_SIZE, MAX_TEXT_BYTES
from serving.shortlist import Shortlist
from serving.shortlisted_network import ShortlistedNetwork
from serving.text import masking, patterns, restoring, sentences, strings
from serving.text.marks import FREE, SPAN, WHITE
from serving.text.sentences import is_span as is_span
from serving.threads import side_by_side, strands_for
from serving.version import Manifest

# Bound memory, however many rows a request has.
SEGMENTS_PER_SEARCH = 32
TOKENS_PER_SEARCH = 8_192  # Of the source, times the beam.
# A search uses one core or two, and searches side by side keep the others busy.
SEARCHES_AT_ONCE = 4
FEWEST_WORTH_SHARING = 4
ENOUGH_FOR_A_THREAD = 16  # With fewer sentences a product spends much of its time on reading the weights.
_PACKING_OFFSET = 0x10000  # Past the surrogates.

type Found = tuple[tf.Tensor, tf.Tensor]  # Packed tokens and scores, each [sentences, width].


class Translated(NamedTuple):
    translations: tf.Tensor  # string [batch, largest n_best], padded with ""
    scores: tf.Tensor  # float32 [batch, largest n_best], padded with ABSENT
    spans: tf.Tensor  # string [spans]
    span_rows: tf.Tensor  # int32 [spans]
    # For each sentence that the model translated:
    rows: tf.Tensor  # int32 [sentences]
    first_span: tf.Tensor  # int32 [sentences]: the span that its first reserved piece stands for
    source: tf.Tensor  # int32 [sentences, length], ending in END
    best: tf.Tensor  # int32 [sentences, length], without END


def ended(tokens: tf.Tensor) -> tf.Tensor:
    """tokens: int32 [batch, length], padded. Returns [batch, length + 1], with END after each row's last."""
    is_first_padding = tf.pad(tokens, [(0, 0), (1, 0)], constant_values=END) != PAD
    tokens = tf.pad(tokens, [(0, 0), (0, 1)])
    return tf.where(is_first_padding & (tokens == PAD), END, tokens)


class TranslationGraph:
    def __init__(
        self, weights: Weights, vocabulary: bytes, manifest: Manifest, shortlist: Shortlist | None = None
    ) -> None:
        self.manifest, decoding = manifest, manifest.decoding
        self.longest = max(2 * manifest.max_length, decoding.max_output_length or 0)
        self.tokenizer = keras_nlp.tokenizers.SentencePieceTokenizer(vocabulary)
        common = shortlist.always if shortlist else None
        self.network = ServedNetwork(weights, manifest.shape, self.longest + 2, common, strands_for(manifest.shape))
        self._lists = [tf.Variable(shortlist.always), tf.Variable(shortlist.by_source_piece)] if shortlist else []
        self.variables = [*self.network.variables, *self._lists]
        self.protected = patterns.protected(decoding.protect_numbers, decoding.protect_patterns)
        processor = sentencepiece.SentencePieceProcessor(model_proto=vocabulary)
        self.pieces = processor.id_to_piece(list(range(processor.vocab_size())))
        texts = processor.decode([[each] for each in range(len(self.pieces))])
        self._digits = [each for each, text in enumerate(texts) if any(map(str.isdecimal, text))]

    def translate(self, text: tf.Tensor, beam_size: tf.Tensor, n_best: tf.Tensor) -> Translated:
        """text: string [batch]; beam_size (0 for the default), n_best: int32 [batch]."""
        n_best = tf.clip_by_value(n_best, 1, MAX_BEAM_SIZE)
        beam_size = tf.where(beam_size > 0, beam_size, self.manifest.decoding.beam_size)
        beam_size = tf.minimum(tf.maximum(beam_size, n_best), MAX_BEAM_SIZE)
        batch, width = tf.size(text), tf.maximum(tf.reduce_max(n_best), 1)

        masked = masking.mask(strings.valid_utf8(text), self.protected, self.manifest.glossary)
        parts, tokens = sentences.split(
            masked.text, self.manifest.languages, self.tokenizer.tokenize, self.manifest.max_length
        )
        chosen = strings.places((tokens.row_splits[1:] > tokens.row_splits[:-1]) & _within_limit(text, parts))
        rows, marked = tf.gather(parts.owner, chosen), tf.gather(tokens, chosen)
        mark_bytes = tf.strings.length(parts.text) - tf.strings.length(tf.strings.regex_replace(parts.text, SPAN, ""))
        first_span = tf.gather(tf.cumsum(mark_bytes // len(FREE.encode()), exclusive=True), chosen)
        options = tf.gather(beam_size, rows), tf.gather(n_best, rows)
        with tf.device("CPU"):  # A loop that stays one op cannot span devices, and a GPU has no string ops.
            packed, scores = self._search_all(marked, *options, width)
        texts = self._texts(packed, first_span, masked.spans)

        copies = restoring.filled(parts.text, masked.spans)
        texts = tf.where(strings.has(texts, f"[^{WHITE}]"), texts, tf.gather(copies, chosen)[:, None])
        texts = tf.tensor_scatter_nd_update(tf.tile(copies[:, None], (1, width)), chosen[:, None], texts)
        translations = strings.join(texts, parts.owner, batch)

        scores = tf.math.unsorted_segment_sum(scores, rows, batch)
        has_sentences = tf.math.unsorted_segment_sum(tf.ones_like(rows), rows, batch) > 0
        present = (tf.range(width) < tf.where(has_sentences, n_best, 1)[:, None]) & (scores > ABSENT / 2)
        translations, scores = tf.where(present, translations, ""), tf.where(present, scores, ABSENT)
        # Only `attention` asks for these two, so no other signature pays for their padding.
        source, best = _numbered(marked.to_tensor(PAD)), _unpacked(packed[:, 0])
        return Translated(translations, scores, *masked[1:], rows, first_span, source, best.to_tensor(PAD))

    def _texts(self, packed: tf.Tensor, first_span: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
        """packed: string [sentences, width]; first_span: int32 [sentences]. Returns [sentences, width]."""
        tokens = _unpacked(tf.reshape(packed, (-1,)))
        ids, places = tokens.flat_values, strings.places(is_span(tokens.flat_values))
        rows = tf.searchsorted(tf.cast(tokens.row_splits[1:], tf.int32), places, side="right") // tf.shape(packed)[1]
        placed = tf.gather(ids, places) - FIRST_RESERVED + tf.gather(first_span, rows)
        texts = self.tokenizer.detokenize(tokens.with_values(tf.where(is_span(ids), FIRST_RESERVED, ids)))
        return tf.reshape(restoring.finished(texts, tf.gather(spans, placed)), tf.shape(packed))

    def _search_all(self, marked: tf.RaggedTensor, beam_size: tf.Tensor, n_best: tf.Tensor, width: tf.Tensor) -> Found:
        """Searches sentences of like length together. marked: int32 [sentences, None]."""
        lengths = tf.cast(marked.row_lengths(), tf.int32)
        total, network = tf.size(lengths), self.network.read_once()
        order, lists = tf.math.top_k(lengths, total).indices, [*map(tf.convert_to_tensor, self._lists)]

        def search_in_turn(share: tf.Tensor) -> Found:
            def search_next(rest: tf.Tensor) -> Found:
                most = TOKENS_PER_SEARCH // (tf.gather(lengths, rest[0]) * tf.reduce_max(beam_size))
                rows = rest[: tf.maximum(most, 1)]
                options = tf.gather(beam_size, rows), tf.gather(n_best, rows)
                tokens, scores = self._search(network, lists, tf.gather(marked, rows), *options, width)
                return _packed(tokens), scores

            return _bit_by_bit(search_next, share, width)

        def search_at_once(rest: tf.Tensor) -> Found:
            """Other requests get their turn between these rounds."""
            rows = rest[: SEARCHES_AT_ONCE * SEGMENTS_PER_SEARCH]
            count, fewest = tf.size(rows), FEWEST_WORTH_SHARING * network.strands
            searches = tf.minimum(count // fewest, tf.maximum(count // ENOUGH_FOR_A_THREAD, 2))
            # Dealt like cards, so that each has as much to do.
            dealt = tf.range(count) % tf.clip_by_value(searches, 1, SEARCHES_AT_ONCE)
            shares, places = (tf.dynamic_partition(each, dealt, SEARCHES_AT_ONCE) for each in (rows, tf.range(count)))
            packed, scores = zip(*side_by_side(search_in_turn, shares, network.strands == 1), strict=True)
            return tf.dynamic_stitch(places, packed), tf.dynamic_stitch(places, scores)

        packed, scores = _bit_by_bit(search_at_once, order, width)
        return tf.gather(packed, places := tf.math.invert_permutation(order)), tf.gather(scores, places)

    def _search(
        self,
        network: ServedNetwork,
        lists: list[tf.Tensor],
        marked: tf.RaggedTensor,
        beam_size: tf.Tensor,
        n_best: tf.Tensor,
        width: tf.Tensor,
    ) -> Hypotheses:
        """Returns the best `width` of each sentence. An absent one has no tokens."""
        decoding, lengths, padded = (
            self.manifest.decoding,
            tf.cast(marked.row_lengths(), tf.int32),
            marked.to_tensor(PAD),
        )
        ordered = tf.pad(is_span(padded) & (padded > FIRST_RESERVED), [(0, 0), (0, 1)])
        limit = tf.minimum(3 * lengths + 10, decoding.max_output_length or self.longest)
        barred = self._digits if decoding.protect_numbers else []
        source = _numbered(padded)
        shortlisted = ShortlistedNetwork(network, source, *lists) if lists else None
        tokens, scores = GraphSearch(
            shortlisted or network,
            source,
            beam_size,
            n_best,
            limit,
            decoding.length_penalty,
            ordered,
            self._digits,
            barred,
            shortlisted and shortlisted.pieces,
        ).results(tf.reduce_max(tf.maximum(limit, lengths + 1)))
        tokens = tf.where(scores[:, :, None] > ABSENT / 2, tokens, PAD)
        slots = tf.minimum(tf.range(width), tf.shape(scores)[1] - 1)  # Repeats lie past n_best.
        return Hypotheses(tf.gather(tokens, slots, axis=1), tf.gather(scores, slots, axis=1))


def _bit_by_bit(search_first: Callable[[tf.Tensor], Found], rows: tf.Tensor, width: tf.Tensor) -> Found:
    """rows: int32 [sentences]. search_first: is given those that are left, and searches one or more of the first."""

    def advance(start: tf.Tensor, found: Found) -> tuple[tf.Tensor, tuple[tf.Tensor, ...]]:
        latest = search_first(rows[start:])
        end = start + tf.shape(latest[1])[0]
        places = tf.range(start, end)[:, None]
        return end, tuple(tf.tensor_scatter_nd_update(old, places, new) for old, new in zip(found, latest, strict=True))

    nothing = tf.fill((tf.size(rows), width), ""), tf.zeros((tf.size(rows), width))
    return tf.while_loop(lambda start, _: start < tf.size(rows), advance, (0, nothing), parallel_iterations=1)[1]


def _numbered(marked: tf.Tensor) -> tf.Tensor:
    """marked: int32 [sentences, length], padded. Gives each span its own reserved piece, and each sentence its END."""
    numbers = tf.cumsum(tf.cast(is_span(marked), tf.int32), axis=1, exclusive=True)
    return ended(tf.where(is_span(marked), FIRST_RESERVED + numbers, marked))


def _packed(tokens: tf.Tensor) -> tf.Tensor:
    """tokens: int32 [sentences, width, length], padded. Returns string [sentences, width].

    With a character for each token, one long sentence pads no other.
    """
    is_real = tokens != PAD
    ends = tf.cumsum(tf.reshape(tf.reduce_sum(tf.cast(is_real, tf.int64), 2), (-1,)))
    characters = tf.gather_nd(tokens, tf.where(is_real)) + _PACKING_OFFSET
    packed = tf.raw_ops.UnicodeEncode(
        input_values=characters, input_splits=tf.pad(ends, [(1, 0)]), output_encoding="UTF-8"
    )
    return tf.reshape(packed, tf.shape(tokens)[:2])


def _unpacked(packed: tf.Tensor) -> tf.RaggedTensor:
    """packed: string [count]. Returns int32 [count, None]."""
    return tf.strings.unicode_decode(packed, "UTF-8") - _PACKING_OFFSET


def _within_limit(text: tf.Tensor, parts: strings.Parts) -> tf.Tensor:
    """Bounds the work for a row under a server that has no limit of its own. The parts past it are copied."""
    before = tf.cumsum(tf.strings.length(parts.text), exclusive=True)
    offsets = before - tf.gather(before, tf.range(tf.size(before)) - parts.rank)
    return tf.gather(tf.strings.length(text) <= MAX_TEXT_BYTES, parts.owner) | (offsets < MAX_TEXT_BYTES)
