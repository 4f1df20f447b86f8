"""The loss and the BLEU of weights on the dev sets."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from model.batching import Batch, TokenPairs, one_pass
from model.layers.multi_head_attention import KeysAndValues
from model.settings import Shape
from model.step import driver
from model.tensor import Tensor
from model.tokens import END, PAD, START
from model.transformer import Transformer
from model.weights import Weights, assign_weights

type Bleu = Callable[[list[list[int]], list[list[int]]], float]  # Of hypotheses and references.

BATCH_TOKENS = 4_096
FIXED_BATCH_TOKENS = 16_384


class Validation:
    """Has a float32 model of its own, on one device. Each set counts the same, so a small new one is not drowned."""

    def __init__(
        self, shape: Shape, vocabulary_size: int, sets: Sequence[TokenPairs], bleu: Bleu | None, fixed: bool
    ) -> None:
        self._model = model = Transformer(shape, vocabulary_size)
        self._sets = _in_one_shape(sets) if fixed else [list(one_pass(pairs, BATCH_TOKENS)) for pairs in sets]
        self._bleu = bleu
        compiled = driver().compiled
        self._loss = compiled(model, model.batch_loss)
        self._greedy = compiled(
            model, lambda batch: greedy(model, batch.source, ops.shape(batch.labels)[1] * 5 // 4 + 4)
        )

    def scores(self, weights: Weights) -> tuple[float, float | None]:
        """The cross-entropy per token, and the BLEU of greedy translations."""
        assign_weights(self._model, weights)
        loss = np.mean([self._loss_of(batches) for batches in self._sets])
        return float(loss), float(np.mean([self._bleu_of(batches) for batches in self._sets])) if self._bleu else None

    def _loss_of(self, batches: list[Batch]) -> float:
        losses = [float(self._loss(batch)) for batch in batches]
        return float(np.average(losses, weights=[batch.target_tokens for batch in batches]))

    def _bleu_of(self, batches: list[Batch]) -> float:
        assert self._bleu is not None
        rows = (row for batch in batches for row in zip(np.asarray(self._greedy(batch)), batch.labels, strict=True))
        texts = [[ids[ids > END].tolist() for ids in row] for row in rows if row[1][0] != PAD]
        return self._bleu([found for found, _ in texts], [reference for _, reference in texts])


def greedy(model: Transformer, source: Tensor, limit: Tensor) -> Tensor:
    """Unlike the beam search it keeps every shape fixed, so XLA compiles it once. Its cache is a sliding window.

    source: int32 [batch, source]. Returns int32 [batch, limit], with padding before and after each translation.
    """
    encoded, rows, shape = model.encode(source), ops.shape(source)[0], model.shape
    nothing = ops.zeros((rows, shape.heads, limit, shape.width // shape.heads))
    slots = ops.arange(limit + 1, dtype="int32")

    def advance(position: Tensor, last: Tensor, found: Tensor, cache: Any) -> tuple:
        logits, cache = model.step(last, position, cache, encoded, (slots >= limit - position)[None, None, None])
        is_over = ops.logical_or(ops.equal(last, END), ops.equal(last, PAD))
        last = ops.where(is_over, PAD, ops.cast(ops.argmax(logits, axis=2), "int32"))
        cache = keras.tree.map_structure(lambda past: past[:, :, 1:], cache)
        return position + 1, last, ops.concatenate([found[:, 1:], last], axis=1), cache

    start = (
        ops.zeros((), "int32"),
        ops.where(ops.equal(source[:, :1], PAD), PAD, START),
        ops.zeros((rows, limit), "int32"),
    )
    cache = tuple(KeysAndValues(nothing, nothing) for _ in model.decoder.stack)
    return ops.while_loop(
        lambda position, last, *_: ops.logical_and(position < limit, ops.any(ops.not_equal(last, PAD))),
        advance,
        (*start, cache),
    )[2]


def _in_one_shape(sets: Sequence[TokenPairs]) -> list[list[Batch]]:
    source = int(max(pairs.source.lengths.max() for pairs in sets))
    target = int(max(pairs.target.lengths.max() for pairs in sets))
    rows = min(max(1, FIXED_BATCH_TOKENS // max(source, target)), max(map(len, sets)))

    def batches(pairs: TokenPairs) -> list[Batch]:
        groups = np.array_split(np.argsort(pairs.target.lengths), -(-len(pairs) // rows))
        return [pairs.batch(group).padded(rows, source, target) for group in groups]

    return list(map(batches, sets))
