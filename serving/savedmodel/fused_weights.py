"""Fuses a model's weights for serving, by doing once the arithmetic that would be the same in every step.

Projections of one input become one product. With pre-norm, each norm's gain and bias go into the product after it, and
all that is added to the states is centred, so that a norm is only a division by the states' length.
A pretrained model is not fused: it is large, so it would gain little, and its version would hold the weights twice.
"""

from typing import Any, NamedTuple

import numpy as np

from model.architecture import Architecture
from model.layers.output import OutputLayer
from model.layers.positions import sinusoids
from model.search.beam import BLOCK
from model.search.bounds import ABSENT
from model.weights import EMBEDDINGS, OUTPUT_BIAS, OUTPUT_TABLE, Weights, WeightSource

POSITIONS = "positions/table"
OUTPUT_KERNEL = "logits/kernel"  # The output table, transposed.


class Fusing(NamedTuple):
    """How fused weights are laid out."""

    head_partitions: int = 1  # Each sub-layer is split into this many, by heads or inner units, to run on a core each.
    common: np.ndarray | None = None  # The pieces on every shortlist. With them the output layer is stored by piece.


def position_table(weights: WeightSource, count: int, width: int) -> np.ndarray:
    """Returns the encodings of the first `count` positions, [count, width].

    Positions past a learned table repeat its last row.
    """
    if (learned := weights.get(POSITIONS)) is None:
        return sinusoids(count, width)
    return learned[np.minimum(np.arange(count), len(learned) - 1)]


def projections(name: str, shape: Architecture) -> dict[str, float]:
    """Returns the linear maps that read an attention's input, or the `encoder`'s output, each with its factor."""
    if name == "encoder":
        return {f"decoder_{at}_cross_{part}": 1 for at in range(shape.decoder_layers) for part in ("key", "value")}
    query = {f"{name}_query": shape.depth**-0.5}
    return query if name.endswith("cross") else query | {f"{name}_key": 1, f"{name}_value": 1}


def fuse_weights(weights: Weights, shape: Architecture, fusing: Fusing) -> dict[str, Any]:
    """Returns weights that give the same logits, padded to a multiple of BLOCK, for an architecture of the paper.

    Joined `projections` take the name of what they read. A kernel or a bias becomes a list by head partition.
    """
    is_pre, partitions = shape.norm == "pre", fusing.head_partitions

    def centred(array: np.ndarray) -> np.ndarray:
        return array - array.mean(axis=-1, keepdims=True) if is_pre else array

    def after_norm(name: str, kernel: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not is_pre:
            return kernel, bias
        gain, shift = weights[f"{name}_norm/gamma"] * shape.width**0.5, weights[f"{name}_norm/beta"]
        return gain[:, None] * kernel, shift @ kernel + bias

    def join(name: str, norm: str, parts: dict[str, float]) -> None:
        maps = [after_norm(norm, weights[f"{at}/kernel"] * by, weights[f"{at}/bias"] * by) for at, by in parts.items()]
        for kind, arrays in zip(("kernel", "bias"), zip(*maps, strict=True), strict=True):
            split = (np.array_split(array, partitions, axis=-1) for array in arrays)
            fused[f"{name}/{kind}"] = [np.concatenate(shares, axis=-1) for shares in zip(*split, strict=True)]

    fused: dict[str, Any] = {name: array for name, array in weights.items() if "_norm/" in name and not is_pre}
    fused |= {name: centred(weights[name]) for name in (EMBEDDINGS, POSITIONS)}
    join("encoder", "encoder", projections("encoder", shape))
    for name in (key.removesuffix("_output/bias") for key in weights if key.endswith("_output/bias")):
        if name.endswith("feed_forward"):
            join(f"{name}_inner", name, {f"{name}_inner": 1})
        else:
            join(name, name, projections(name, shape))
        fused[f"{name}_output/kernel"] = np.array_split(centred(weights[f"{name}_output/kernel"]), partitions)
        fused[f"{name}_output/bias"] = [centred(weights[f"{name}_output/bias"])]  # Only the first partition adds it.

    table, bias = OutputLayer.of(weights)
    padding = (0, -len(table) % BLOCK)
    bias = np.pad(np.zeros(len(table), "float32") if bias is None else bias, padding, constant_values=ABSENT)
    kernel, bias = after_norm("decoder", np.pad(table, [padding, (0, 0)]).T, bias)
    if fusing.common is None:
        return fused | {OUTPUT_KERNEL: np.split(kernel, partitions, axis=1), OUTPUT_BIAS: np.split(bias, partitions)}
    # Rare pieces have similar logits, so their mean row plus the log of their count is near their total probability.
    rare = np.setdiff1d(np.arange(len(table)), fusing.common)
    for name, rows, offset in ((OUTPUT_TABLE, kernel.T, 0), (OUTPUT_BIAS, bias, np.log(len(rare), dtype="float32"))):
        fused |= {name: [rows], f"{name}_rest": rows[rare].mean(axis=0, keepdims=True) + offset}
    return fused
