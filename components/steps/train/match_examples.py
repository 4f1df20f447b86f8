"""The training pairs that teach a model to use a fuzzy match, and to do without one."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from components.steps.train.dictionary import piece_dictionary
from components.tables import with_column
from model.data.batching import TokenPairs
from model.tokenizer import Tokenizer
from model.tokens import FIRST_TEXT, MATCH_FOLLOWS
from model.training.recipes import Recipe

SHARE_WITHOUT_MATCH = 0.3  # Of the times that training sees a pair which has a match.
COPY_SHARE = 0.1  # Of the pairs that training sees.
COPY_EXAMPLES = 100_000  # About as many as a training reads, so that none can be learnt by heart.
MOST_COPIES_OF_A_PAIR = 10
SHARE_EXCHANGED = 0.5  # Of the pieces that a translation has in common with its match.
# Among other pairs a small model is slow to find out how to copy. With nothing else to learn, it needs this long.
OPENING_STEPS = 600
LARGEST_OPENING_SHARE = 0.15  # Of a training's steps.
MOST_OPENING_TOKENS = 5_000_000
_OPENING_LENGTHS = (2, 16)


def has_matches(pairs: pa.Table) -> bool:
    return "match" in pairs.column_names


def beside_their_matches(pairs: pa.Table) -> pa.Table:
    """Returns the pairs with each match moved to the end of its source."""
    sources = [
        [*source, MATCH_FOLLOWS, *match] if match else source
        for source, match in zip(pairs["source"].to_pylist(), pairs["match"].to_pylist(), strict=True)
    ]
    return with_column(pairs, "source", sources).drop_columns("match")


def with_and_without_matches(pairs: pa.Table) -> pa.Table:
    """Returns each pair as it is, and also beside its match if it has one. The two share the pair's weight."""
    is_matched, weights = pc.list_value_length(pairs["match"]).to_numpy() > 0, pairs["weight"].to_numpy()
    alone = with_column(pairs, "weight", np.where(is_matched, SHARE_WITHOUT_MATCH * weights, weights))
    matched = with_column(pairs, "weight", (1 - SHARE_WITHOUT_MATCH) * weights).filter(is_matched)
    return pa.concat_tables([alone.drop_columns("match"), beside_their_matches(matched)])


def copy_examples(pairs: pa.Table, tokenizer: Tokenizer, seed: int) -> pa.Table:
    """Returns pairs whose translation only a model that copies from the match can get right.

    Pieces that a translation shares with its match are exchanged for random ones, in both alike, and so are the source
    pieces that they translate. These keep up what `opening_examples` have taught.
    """
    rng, matched = np.random.default_rng(seed), np.flatnonzero(pc.list_value_length(pairs["match"]))
    rows = rng.permutation(np.repeat(matched, MOST_COPIES_OF_A_PAIR))[:COPY_EXAMPLES]
    dictionary = piece_dictionary(TokenPairs.from_arrow(pairs), tokenizer.size)
    in_source, in_target = (_LikePieces(pairs[side], tokenizer, rng) for side in ("source", "target"))
    examples, columns = pairs.take(rows), {"source": list[list[int]](), "target": [], "match": []}
    for source, target, match in zip(*(examples[name].to_pylist() for name in columns), strict=True):
        shared = sorted(piece for piece in {*target} & {*match} if piece >= FIRST_TEXT)
        exchanged = {piece: in_target.other(piece) for piece in shared if rng.random() < SHARE_EXCHANGED}
        columns["source"].append([in_source.other(p) if dictionary.get(p) in exchanged else p for p in source])
        columns["target"].append([exchanged.get(piece, piece) for piece in target])
        columns["match"].append([exchanged.get(piece, piece) for piece in match])
    for name, values in columns.items():
        examples = with_column(examples, name, values)
    if len(weights := examples["weight"].to_numpy()):
        total = COPY_SHARE / (1 - COPY_SHARE) * pairs["weight"].to_numpy().sum()
        # If few pairs have a match, their examples must not be repeated over and over.
        examples = with_column(examples, "weight", weights * min(total / weights.sum(), 1 / MOST_COPIES_OF_A_PAIR))
    return beside_their_matches(examples)


def opening_examples(sources: pa.ChunkedArray, tokenizer: Tokenizer, recipe: Recipe, likely_steps: float) -> pa.Table:
    """Returns the first pairs of a new model's training: a real source, and a match of random pieces to copy."""
    tokens = min(min(OPENING_STEPS, LARGEST_OPENING_SHARE * likely_steps) * recipe.batch_tokens, MOST_OPENING_TOKENS)
    rng, count = np.random.default_rng(recipe.seed), math.ceil(tokens / (np.mean(_OPENING_LENGTHS) + 1))
    offsets = np.append(0, rng.integers(*_OPENING_LENGTHS, count, endpoint=True).cumsum())
    pieces = pa.LargeListArray.from_arrays(offsets, rng.integers(FIRST_TEXT, tokenizer.size, offsets[-1], "int32"))
    drawn = sources.take(rng.integers(len(sources), size=count))
    return beside_their_matches(pa.table({"source": drawn, "target": pieces, "match": pieces}))


class _LikePieces:
    """Draws among the pieces that one side of the corpus has. A piece that begins a word gives another that does."""

    def __init__(self, side: pa.ChunkedArray, tokenizer: Tokenizer, rng: np.random.Generator) -> None:
        self._rng, self._begins_word = rng, [piece.startswith("▁") for piece in tokenizer.pieces]
        pieces = [piece for piece in pc.unique(pc.list_flatten(side)).to_pylist() if piece >= FIRST_TEXT]
        self._by_kind = [[piece for piece in pieces if self._begins_word[piece] == kind] for kind in (False, True)]

    def other(self, piece: int) -> int:
        like = self._by_kind[self._begins_word[piece]]
        return like[int(self._rng.random() * len(like))]
