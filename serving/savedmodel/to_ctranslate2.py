"""Converts a version to a CTranslate2 model."""

from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import Activation, TransformerSpec

from model.bundle import ModelBundle
from model.errors import InputError
from model.layers.output import OutputLayer
from model.search.bounds import BARRED_BYTES
from model.tokens import END, FIRST_BYTE, FIRST_RESERVED, PAD, START, UNKNOWN
from model.weights import EMBEDDINGS
from serving.savedmodel.fused_weights import position_table
from serving.savedmodel.shortlist import Shortlist
from serving.settings import DecodingSettings
from serving.text.stand_ins import stand_ins_of
from serving.version import VersionFolder

POSITIONS = 2_050  # Enough for the longest source and output that the settings allow.
_BARRED_LOGIT = -1e4
# Without VNNI, a processor adds pairs of 8-bit products in 16 bits. Weights of up to 127 often overflow that, which
# costs far more than rounding them to fewer levels does.
LARGEST_INT8_WEIGHT = 90
_ACTIVATIONS = {
    "relu": Activation.RELU,
    "swish": Activation.SWISH,
    "gelu": Activation.GELU,
    "gelu_tanh": Activation.GELUTanh,
}


def convert(version: VersionFolder, out: Path, quantization: str = "float32") -> None:
    """Writes the version's model to `out`, with its tokenizer and, as a vocabulary map, its shortlist."""
    bundle = version.model()
    if bundle.first_leg:
        raise InputError(
            f"{version.path} translates through English with two models, and a CTranslate2 folder holds one. "
            "Serve it with `decoding.engine: ctranslate2` instead."
        )
    _write(bundle, OutputLayer.of(bundle.weights), pieces := bundle.tokenizer.pieces, quantization, out)
    bundle.tokenizer.write(out)
    (out / "vmap.txt").unlink(missing_ok=True)
    if shortlist := Shortlist.read(version.shortlist):
        (out / "vmap.txt").write_text(_vocabulary_map(shortlist, pieces), "utf-8")


def write_for_the_engine(
    bundle: ModelBundle, decoding: DecodingSettings, out: Path, shortlist: Shortlist | None = None
) -> None:
    """Writes a model whose pieces are named by their ids, and which never writes what the graph's search bars.

    With a shortlist, it can write only the pieces that are on some list. CTranslate2's own vocabulary map would be
    smaller still, but it gives a sentence the lists of its whole batch.
    """
    tokenizer, output = bundle.tokenizer, OutputLayer.of(bundle.weights)
    barred = [PAD, START, *BARRED_BYTES, *tokenizer.source_only_ids]
    barred += range(FIRST_RESERVED, FIRST_BYTE) if tokenizer.stand_ins else [UNKNOWN]
    if decoding.protect_numbers:  # A number may still stand in for a span.
        spelt = stand_ins_of(tokenizer).of_piece if tokenizer.stand_ins else np.zeros(tokenizer.size)
        barred += [token for token in tokenizer.digit_ids if not spelt[token]]
    bias = np.zeros(len(output.kernel), "float32") if output.bias is None else output.bias.copy()
    bias[barred] = _BARRED_LOGIT
    names, written = list(map(str, range(tokenizer.size))), shortlist.on_any_list if shortlist else None
    _write(bundle, output._replace(bias=bias), names, decoding.quantization, out, written)


def _write(
    bundle: ModelBundle,
    output: OutputLayer,
    pieces: list[str],
    quantization: str,
    out: Path,
    target_ids: np.ndarray | None = None,
) -> None:
    """target_ids: the decoder's vocabulary, if that is not the whole."""
    shape, weights, rows = bundle.architecture, bundle.weights, slice(None) if target_ids is None else target_ids

    def set_weight(spec: Any, matrix: np.ndarray) -> None:
        spec.weight = np.ascontiguousarray(matrix)
        if quantization == "int8":
            spec.weight, spec.weight_scale = _in_int8(spec.weight)

    def set_linear(spec: Any, *names: str) -> None:
        set_weight(spec, np.concatenate([weights[f"{name}/kernel"].T for name in names]))
        if shape.linear_bias:
            spec.bias = np.concatenate([weights[f"{name}/bias"] for name in names])

    def set_norm(spec: Any, name: str) -> None:
        spec.gamma = weights[f"{name}_norm/gamma"]
        if not shape.rms_norm:
            spec.beta = weights[f"{name}_norm/beta"]

    def set_attention(spec: Any, name: str, *groups: tuple[str, ...]) -> None:
        set_norm(spec.layer_norm, name)
        if shape.head_size:
            spec.queries_scale = np.float32(shape.depth**-0.5)
        for linear, parts in zip(spec.linear, (*groups, ("output",)), strict=True):
            set_linear(linear, *(f"{name}_{part}" for part in parts))

    is_relative = shape.positions == "relative"
    model = TransformerSpec.from_config(
        (shape.encoder_layers, shape.decoder_layers),
        shape.heads,
        pre_norm=shape.norm == "pre",
        activation=_ACTIVATIONS[shape.activation],
        relative_attention_bias=is_relative,
        ffn_glu=shape.gated,
        rms_norm=shape.rms_norm,
    )
    set_weight(model.encoder.embeddings[0], weights[EMBEDDINGS])
    set_weight(model.decoder.embeddings, weights[EMBEDDINGS][rows])
    set_weight(model.decoder.projection, output.kernel[rows])
    if output.bias is not None:
        model.decoder.projection.bias = output.bias[rows]
    for side, stack in (("encoder", model.encoder), ("decoder", model.decoder)):
        if not is_relative:  # CTranslate2's own sinusoids are not interleaved as ours are.
            stack.position_encodings.encodings = position_table(weights, POSITIONS, shape.width)
        if shape.norm == "pre":
            set_norm(stack.layer_norm, side)
        for index, layer in enumerate(stack.layer):
            set_attention(layer.self_attention, f"{side}_{index}_self", ("query", "key", "value"))
            if is_relative:
                layer.self_attention.relative_attention_bias = weights[f"{side}_positions/table"]
                layer.self_attention.relative_attention_max_distance = np.int32(shape.relative_distance)
            if shape.gated:
                set_linear(layer.ffn.linear_0_noact, f"{side}_{index}_feed_forward_gate")
            if side == "decoder":
                set_attention(layer.attention, f"{side}_{index}_cross", ("query",), ("key", "value"))
            set_norm(layer.ffn.layer_norm, f"{side}_{index}_feed_forward")
            set_linear(layer.ffn.linear_0, f"{side}_{index}_feed_forward_inner")
            set_linear(layer.ffn.linear_1, f"{side}_{index}_feed_forward_output")

    model.register_source_vocabulary(pieces)
    model.register_target_vocabulary(np.array(pieces, object)[rows].tolist())
    model.config.add_source_eos, model.config.layer_norm_epsilon = True, shape.norm_epsilon
    model.config.bos_token = model.config.decoder_start_token = pieces[START]
    model.config.eos_token, model.config.unk_token = pieces[END], pieces[UNKNOWN]
    model.validate()
    model.optimize(quantization=None if quantization == "int8" else quantization)
    out.mkdir(parents=True, exist_ok=True)
    model.save(str(out))


def _in_int8(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the matrix [outputs, inputs] in int8, and the factor [outputs] by which each row was scaled."""
    scale = LARGEST_INT8_WEIGHT / np.maximum(np.abs(matrix).max(axis=1), 1e-12)
    return np.rint(matrix * scale[:, None]).astype("int8"), scale


def _vocabulary_map(shortlist: Shortlist, pieces: list[str]) -> str:
    """Returns a vocabulary map, with a source piece and its shortlist candidates on each line.

    The candidates of the empty source piece are always allowed.
    """
    lists = [("", shortlist.always), *zip(pieces, shortlist.by_source_piece, strict=True)]
    return "".join(f"{source}\t{' '.join(pieces[token] for token in np.unique(ids))}\n" for source, ids in lists)
