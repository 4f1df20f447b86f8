"""Fuses a model's weights for serving, by doing once the arithmetic that would be the same in every step.

Projections of one input become one product. With pre-norm, each norm's gain and bias go into the product after it, and
all that is added to the states is centred, so that a norm is only a division by the states' length.
"""

from typing import Any, NamedTuple

import numpy as np

from model.architecture import Architecture
from model.layers.output import OutputLayer
from model.layers.positions import sinusoids
from model.search.constraints import ABSENT
from model.weights import EMBEDDINGS, Weights


class Affine(NamedTuple):
    """The kernel and bias of a linear map, or the gain and bias of a norm."""

    kernel: Any  # [inputs, outputs], or [outputs] for a norm's gain
    bias: Any  # [outputs]


def position_table(weights: Weights, count: int, width: int) -> np.ndarray:
    """Returns the encodings of the first `count` positions, [count, width].

    Positions past a learned table repeat its last row.
    """
    if (learned := weights.get("positions/table")) is None:
        return sinusoids(count, width)
    return learned[np.minimum(np.arange(count), len(learned) - 1)]


def as_one(logits: Affine, pieces: np.ndarray) -> Affine:
    """Returns one output row whose logit approximates the total probability of these pieces.

    It is their mean row plus the log of their count, which is close because rare pieces have similar logits.

    logits: a kernel [vocabulary, width] and its bias. Returns [1, width] and [1].
    """
    kernel, bias = (array[pieces].mean(axis=0, keepdims=True) for array in logits)
    return Affine(kernel, bias + np.log(len(pieces), dtype="float32"))


def fuse_weights(weights: Weights, shape: Architecture, block: int) -> dict[str, Any]:
    """Returns the fused weights by name.

    For each sub-layer, `NAME` is the map that reads the states, and `NAME_output` is the map whose result is added to
    them. The logits are padded to a multiple of `block`.
    """

    def stored(name: str, factor: float = 1.0) -> Affine:
        return Affine(weights[f"{name}/kernel"] * factor, weights[f"{name}/bias"] * factor)

    def norm(name: str) -> Affine:
        return Affine(weights[f"{name}_norm/gamma"] * shape.width**0.5, weights[f"{name}_norm/beta"])

    def reading(after_norm: str, *parts: Affine) -> Affine:
        """Joins the maps that read the same states into one, and with pre-norm folds the norm before them into it."""
        kernel, bias = (np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))
        if shape.norm == "post":
            return Affine(kernel, bias)
        gain, shift = norm(after_norm)
        return Affine(gain[:, None] * kernel, shift @ kernel + bias)

    def centred(array: np.ndarray) -> np.ndarray:
        return array - array.mean(axis=-1, keepdims=True) if shape.norm == "pre" else array

    def keys_and_values(name: str) -> list[Affine]:
        return [stored(f"{name}_key"), stored(f"{name}_value")]

    output = OutputLayer.of(weights)
    padding = -len(output.kernel) % block
    bias = np.zeros(len(output.kernel), "float32") if output.bias is None else output.bias
    logits = Affine(np.pad(output.kernel, [(0, padding), (0, 0)]).T, np.pad(bias, (0, padding), constant_values=ABSENT))
    crosses = [f"decoder_{layer}_cross" for layer in range(shape.decoder_layers)]
    maps = {
        "embedding": centred(weights[EMBEDDINGS] * shape.width**0.5),
        "logits": reading("decoder", logits),
        "source": reading("encoder", *(part for name in crosses for part in keys_and_values(name))),
    }
    for name in (key.removesuffix("_output/bias") for key in weights if key.endswith("_output/bias")):
        if name.endswith("feed_forward"):
            maps[name] = reading(name, stored(f"{name}_inner"))
        else:
            query = stored(f"{name}_query", (shape.width // shape.heads) ** -0.5)
            maps[name] = reading(name, query, *([] if name in crosses else keys_and_values(name)))
        maps[f"{name}_output"] = Affine(*map(centred, stored(f"{name}_output")))
        if shape.norm == "post":
            maps[f"{name}_norm"] = norm(name)
    return maps


def partition_by_heads(maps: dict[str, Any], shape: Architecture, head_partitions: int) -> dict[str, Any]:
    """Splits the fused weights into head partitions: each `NAME` by its outputs, each `NAME_output` by its inputs."""

    def by_outputs(affine: Affine, projections: int) -> list[Affine]:
        def parts(array: np.ndarray) -> list[np.ndarray]:
            inputs = array.shape[:-1]
            apart = array.reshape(*inputs, projections, -1)
            return [part.reshape(*inputs, -1) for part in np.array_split(apart, head_partitions, axis=-1)]

        return [*map(Affine, parts(affine.kernel), parts(affine.bias))]

    split = dict(maps)
    for name, affine in maps.items():
        if name.endswith("_output"):
            split[name] = Affine(np.array_split(affine.kernel, head_partitions), affine.bias)
        elif name.endswith(("logits", "_feed_forward")):
            split[name] = by_outputs(affine, 1)
        elif name.endswith(("source", "_self", "_cross")):
            split[name] = by_outputs(affine, len(affine.bias) // shape.width)
    return split
