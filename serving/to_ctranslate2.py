"""Converts a version to a CTranslate2 model."""

from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece
from ctranslate2.specs import TransformerSpec

from model.weights import load_weights
from serving.relaid_weights import position_table
from serving.shortlist import Shortlist
from serving.version import VersionFolder

POSITIONS = 2_050  # Enough for the longest source and output that the settings allow.


def convert(version: VersionFolder, out: Path, quantization: str = "float32") -> None:
    shape = version.manifest().shape
    with version.weights.open("rb") as file:
        weights = load_weights(file)

    def set_linear(spec: Any, *names: str) -> None:
        spec.weight = np.ascontiguousarray(np.concatenate([weights[f"{name}/kernel"].T for name in names]))
        spec.bias = np.concatenate([weights[f"{name}/bias"] for name in names])

    def set_norm(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = weights[f"{name}_norm/gamma"], weights[f"{name}_norm/beta"]

    def set_attention(spec: Any, name: str, *groups: tuple[str, ...]) -> None:
        set_norm(spec.layer_norm, name)
        for linear, parts in zip(spec.linear, (*groups, ("output",)), strict=True):
            set_linear(linear, *(f"{name}_{part}" for part in parts))

    layers = (shape.encoder_layers, shape.decoder_layers)
    model = TransformerSpec.from_config(layers, shape.heads, pre_norm=shape.norm == "pre")
    table = weights["embedding/table"]
    model.encoder.embeddings[0].weight = model.decoder.embeddings.weight = model.decoder.projection.weight = table
    for side, stack in (("encoder", model.encoder), ("decoder", model.decoder)):
        # Its own sinusoids are not interleaved.
        stack.position_encodings.encodings = position_table(weights, POSITIONS, shape.width)
        if shape.norm == "pre":
            set_norm(stack.layer_norm, side)
        for index, layer in enumerate(stack.layer):
            set_attention(layer.self_attention, f"{side}_{index}_self", ("query", "key", "value"))
            if side == "decoder":
                set_attention(layer.attention, f"{side}_{index}_cross", ("query",), ("key", "value"))
            set_norm(layer.ffn.layer_norm, f"{side}_{index}_feed_forward")
            set_linear(layer.ffn.linear_0, f"{side}_{index}_feed_forward_inner")
            set_linear(layer.ffn.linear_1, f"{side}_{index}_feed_forward_output")

    vocabulary = version.vocabulary.read_bytes()
    pieces = sentencepiece.SentencePieceProcessor(model_proto=vocabulary).id_to_piece(list(range(len(table))))
    model.register_source_vocabulary(pieces)
    model.register_target_vocabulary(pieces)
    model.config.add_source_eos, model.config.layer_norm_epsilon = True, 1e-5
    model.validate()
    model.optimize(quantization=quantization)
    out.mkdir(parents=True, exist_ok=True)
    model.save(str(out))
    (out / "sentencepiece.model").write_bytes(vocabulary)
    (out / "vmap.txt").unlink(missing_ok=True)
    if shortlist := Shortlist.read(version.shortlist):
        (out / "vmap.txt").write_text(_vocabulary_map(shortlist, pieces), "utf-8")


def _vocabulary_map(shortlist: Shortlist, pieces: list[str]) -> str:
    """A source piece and its target pieces a line. Those of the empty one are always there."""
    lists = [("", shortlist.always), *zip(pieces, shortlist.by_source_piece, strict=True)]
    return "".join(f"{source}\t{' '.join(pieces[each] for each in np.unique(ids))}\n" for source, ids in lists)
