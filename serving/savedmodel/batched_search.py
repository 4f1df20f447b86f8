"""Searches any number of sentences in bounded memory, several batches at a time."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import tensorflow as tf

from model.search.beam import Hypotheses, Network
from model.search.bounds import ABSENT
from model.tokens import FIRST_RESERVED, PAD, is_span
from serving.savedmodel.graph_search import GraphSearch
from serving.savedmodel.guided_network import Guide, GuidedNetwork, ReadingNetwork
from serving.savedmodel.network import ServedNetwork
from serving.savedmodel.shortlist import Shortlist
from serving.savedmodel.shortlisted_network import ShortlistedNetwork
from serving.savedmodel.stand_in_search import GraphStandIns, StandInSearch
from serving.savedmodel.threads import side_by_side
from serving.savedmodel.token_rows import numbered, pack
from serving.settings import DecodingSettings
from serving.text.tokenizer import GraphTokenizer

# These bound the memory, however many rows a request has.
SEGMENTS_PER_SEARCH = 32
TOKENS_PER_SEARCH = 8_192  # Source tokens times the beam size.
# A search uses one core or two, and searches side by side keep the others busy.
SEARCHES_AT_ONCE = 4
FEWEST_WORTH_SHARING = 4  # The fewest sentences, per head partition, that are worth a search of their own.
ENOUGH_FOR_A_THREAD = 16  # With fewer sentences a product spends much of its time on reading the weights.

type Found = tuple[tf.Tensor, tf.Tensor]  # Packed tokens and scores, each [sentences, width].


class SentenceMatches(NamedTuple):
    """The fuzzy match of each sentence. A sentence without one has no tokens, and a similarity of 0."""

    tokens: tf.RaggedTensor  # int32 [sentences, None], with the reserved pieces of the sentence's own spans
    similarities: tf.Tensor  # float32 [sentences]
    sources: tf.RaggedTensor  # int32 [sentences, None]: what it translates, likewise

    def of(self, sentences: tf.Tensor) -> "SentenceMatches":
        return SentenceMatches(*(tf.gather(field, sentences) for field in self))

    def only(self, is_used: tf.Tensor) -> "SentenceMatches":
        """Takes the match from the other sentences. is_used: bool [sentences]."""

        def used(rows: tf.RaggedTensor) -> tf.RaggedTensor:
            kept = tf.ragged.range(rows.row_starts(), tf.where(is_used, rows.row_limits(), rows.row_starts()))
            return kept.with_values(tf.gather(rows.values, kept.values))

        return SentenceMatches(used(self.tokens), tf.where(is_used, self.similarities, 0.0), used(self.sources))


class BatchedSearch:
    """The beam search of the exported model.

    longest: the most tokens in a translation. reads_matches: the network is given each sentence's fuzzy match.
    """

    def __init__(
        self,
        network: ServedNetwork,
        tokenizer: GraphTokenizer,
        decoding: DecodingSettings,
        longest: int,
        shortlist: Shortlist | None,
        stand_ins: GraphStandIns | None = None,
        reads_matches: bool = False,
    ) -> None:
        self._network, self._tokenizer, self._decoding, self._longest = network, tokenizer, decoding, longest
        self._stand_ins, self._reads_matches = stand_ins, reads_matches
        tables = (shortlist.always, shortlist.by_source_piece) if shortlist else ()
        self.shortlist_variables = [tf.Variable(table) for table in tables]
        self._digits, self._source_only = tokenizer.plain.digit_ids, tokenizer.plain.source_only_ids

    def run(
        self,
        marked: tf.RaggedTensor,
        beam_size: tf.Tensor,
        n_best: tf.Tensor,
        width: tf.Tensor,
        matches: SentenceMatches | None = None,
    ) -> Found:
        """Returns the best `width` translations of each sentence. Sentences of similar length are searched together.

        marked: int32 [sentences, None], with a mark for each span.
        """
        lengths = tf.cast(marked.row_lengths(), tf.int32)
        if matches and self._reads_matches:
            lengths += tf.cast(matches.tokens.row_lengths(), tf.int32)
        total, network = tf.size(lengths), self._network.read_once()
        order, lists = tf.math.top_k(lengths, total).indices, [*map(tf.convert_to_tensor, self.shortlist_variables)]

        def search_in_turn(share: tf.Tensor) -> Found:
            def search_next(rest: tf.Tensor) -> Found:
                most = TOKENS_PER_SEARCH // (tf.gather(lengths, rest[0]) * tf.reduce_max(beam_size))
                rows = rest[: tf.maximum(most, 1)]
                options = tf.gather(beam_size, rows), tf.gather(n_best, rows)
                guide = None
                if matches:
                    guide = Guide(tf.gather(matches.tokens, rows).to_tensor(PAD), tf.gather(matches.similarities, rows))
                tokens, scores = self._search(network, lists, tf.gather(marked, rows), *options, width, guide)
                return pack(tokens), scores

            return _map_over_chunks(search_next, share, width)

        def search_at_once(rest: tf.Tensor) -> Found:
            """Runs one round of parallel searches. Other requests can run between rounds."""
            rows = rest[: SEARCHES_AT_ONCE * SEGMENTS_PER_SEARCH]
            count, fewest = tf.size(rows), FEWEST_WORTH_SHARING * network.head_partitions
            searches = tf.minimum(count // fewest, tf.maximum(count // ENOUGH_FOR_A_THREAD, 2))
            # The sentences are dealt out round-robin, so that each search has as much to do.
            dealt = tf.range(count) % tf.clip_by_value(searches, 1, SEARCHES_AT_ONCE)
            shares, indices = (
                tf.dynamic_partition(values, dealt, SEARCHES_AT_ONCE) for values in (rows, tf.range(count))
            )
            packed, scores = zip(*side_by_side(search_in_turn, shares, network.head_partitions == 1), strict=True)
            return tf.dynamic_stitch(indices, packed), tf.dynamic_stitch(indices, scores)

        packed, scores = _map_over_chunks(search_at_once, order, width)
        return tf.gather(packed, ranks := tf.math.invert_permutation(order)), tf.gather(scores, ranks)

    def _search(
        self,
        network: ServedNetwork,
        lists: list[tf.Tensor],
        marked: tf.RaggedTensor,
        beam_size: tf.Tensor,
        n_best: tf.Tensor,
        width: tf.Tensor,
        guide: Guide | None,
    ) -> Hypotheses:
        """Returns the best `width` hypotheses of each sentence. A hypothesis with an ABSENT score has no tokens."""
        decoding = self._decoding
        lengths, padded = tf.cast(marked.row_lengths(), tf.int32), marked.to_tensor(PAD)
        ordered = tf.pad(is_span(padded) & (padded > FIRST_RESERVED), [(0, 0), (len(self._tokenizer.prefix_ids), 1)])
        limit = tf.minimum(3 * lengths + 10, decoding.max_output_length or self._longest)
        barred = [*self._source_only, *(self._digits if decoding.protect_numbers else [])]
        source = self._tokenizer.with_prefix(numbered(padded))
        listed_for = tf.concat([source, guide.tokens], 1) if guide else source
        shortlisted = ShortlistedNetwork(network, listed_for, *lists) if lists else None

        def guided(network: Network, guide: Guide | None) -> Network:
            if guide and self._reads_matches:
                return ReadingNetwork(network, guide.tokens)
            return GuidedNetwork(network, guide, shortlisted and shortlisted.columns) if guide else network

        search: Callable[..., GraphSearch]
        if stand_ins := self._stand_ins:
            chosen = stand_ins.chosen(padded)
            guide = guide and guide._replace(tokens=stand_ins.applied(guide.tokens, chosen)[0])
            search = partial(StandInSearch, guided(network, guide), stand_ins, chosen)
        else:
            search = partial(GraphSearch, guided(shortlisted or network, guide))
        tokens, scores = search(
            source,
            beam_size=beam_size,
            n_best=n_best,
            limit=limit,
            alpha=decoding.length_penalty,
            ordered=ordered,
            digits=self._digits,
            barred=barred,
            wordless=self._tokenizer.plain.wordless_ids,
            pieces=shortlisted and shortlisted.pieces,
        ).results(tf.reduce_max(tf.maximum(limit, lengths + 1)))
        tokens = tf.where(scores[:, :, None] > ABSENT / 2, tokens, PAD)
        # If `width` exceeds the beam, the last hypothesis is repeated. The repeats lie past n_best and are dropped.
        slots = tf.minimum(tf.range(width), tf.shape(scores)[1] - 1)
        return Hypotheses(tf.gather(tokens, slots, axis=1), tf.gather(scores, slots, axis=1))


def _map_over_chunks(search_first: Callable[[tf.Tensor], Found], rows: tf.Tensor, width: tf.Tensor) -> Found:
    """Calls `search_first` on the rows that are left until none is. Each call searches as many as it chooses.

    rows: int32 [sentences].
    """

    def advance(start: tf.Tensor, found: Found) -> tuple[tf.Tensor, tuple[tf.Tensor, ...]]:
        latest = search_first(rows[start:])
        end = start + tf.shape(latest[1])[0]
        indices = tf.range(start, end)[:, None]
        return end, tuple(
            tf.tensor_scatter_nd_update(old, indices, new) for old, new in zip(found, latest, strict=True)
        )

    nothing = tf.fill((tf.size(rows), width), ""), tf.zeros((tf.size(rows), width))
    return tf.while_loop(lambda start, _: start < tf.size(rows), advance, (0, nothing), parallel_iterations=1)[1]
