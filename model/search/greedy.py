"""The greedy search that scores the dev sets during training."""

from typing import Any

import keras
from keras import ops

from model.layers.multi_head_attention import KeysAndValues
from model.tensor import Tensor
from model.tokens import END, PAD, START
from model.transformer import Transformer


def greedy(model: Transformer, source: Tensor, limit: Tensor) -> Tensor:
    """Translates greedily.

    Unlike the beam search it keeps every shape fixed, so XLA compiles it once; its cache is a sliding window.

    source: int32 [batch, source]. Returns int32 [batch, limit], with padding before and after each translation.
    """
    encoded, rows, shape = model.encode(source), ops.shape(source)[0], model.shape
    nothing = ops.zeros((rows, shape.heads, limit, shape.depth))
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
