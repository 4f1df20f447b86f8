"""T5, in its original form and in the gated one of Flan-T5 and MADLAD-400."""

from typing import Any

import numpy as np

from model.architecture import Activation, Architecture
from model.pretrained.folder import CheckpointFolder, Tensors
from model.pretrained.vocabulary import Vocabulary, pieces_of
from model.weights import EMBEDDINGS, OUTPUT_TABLE, Weights

_FEED_FORWARDS: dict[str, Activation] = {
    "relu": "relu",
    "gated-gelu": "gelu_tanh",
    "gated-relu": "relu",
    "gated-silu": "swish",
}
_TABLES = ["shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"]


def architecture(folder: CheckpointFolder) -> Architecture:
    config = folder.config
    if (feed_forward := config.get("feed_forward_proj", "relu")) not in _FEED_FORWARDS:
        raise folder.unsupported("feed_forward_proj")
    return Architecture(
        encoder_layers=config["num_layers"],
        decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
        width=config["d_model"],
        feed_forward=config["d_ff"],
        heads=config["num_heads"],
        positions="relative",
        output_bias=True,
        # transformers 5 writes `tie_word_embeddings` as true for every T5, and says under this key what was meant.
        tied_output=config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True)),
        activation=_FEED_FORWARDS[feed_forward],
        gated=feed_forward.startswith("gated"),
        head_size=config["d_kv"],
        rms_norm=True,
        norm_epsilon=config.get("layer_norm_epsilon", 1e-6),
        linear_bias=False,
        relative_buckets=config.get("relative_attention_num_buckets", 32),
        relative_distance=config.get("relative_attention_max_distance", 128),
    )


def vocabulary(folder: CheckpointFolder) -> Vocabulary:
    config, model = folder.config, folder.read_bytes("spiece.model")
    rows = {piece: row for row, piece in enumerate(pieces_of(model))}
    return Vocabulary(
        source=model,
        target=model,
        rows=rows,
        size=config["vocab_size"],
        pad=config["pad_token_id"],
        unknown=rows["<unk>"],
        start=config.get("decoder_start_token_id", config["pad_token_id"]),
        end=config["eos_token_id"],
    )


def weights(tensors: Tensors, shape: Architecture, config: dict[str, Any]) -> Weights:
    """Returns the weights under our names, with the tables' rows still in the checkpoint's order.

    T5 scales neither its embeddings nor its queries as the paper does, so these are stored with the scale undone.
    """
    width, inner, size = shape.width, shape.heads * shape.depth, config["vocab_size"]
    found: Weights = {}

    def linear(ours: str, theirs: str, inputs: int, outputs: int, factor: float = 1.0) -> None:
        found[f"{ours}/kernel"] = np.ascontiguousarray(tensors.take(f"{theirs}.weight", outputs, inputs).T) * factor

    def norm(ours: str, theirs: str) -> None:
        found[f"{ours}_norm/gamma"] = tensors.take(f"{theirs}.weight", width)

    def attention(ours: str, sublayer: str, kind: str) -> None:
        linear(f"{ours}_query", f"{sublayer}.{kind}.q", width, inner, shape.depth**0.5)
        linear(f"{ours}_key", f"{sublayer}.{kind}.k", width, inner)
        linear(f"{ours}_value", f"{sublayer}.{kind}.v", width, inner)
        linear(f"{ours}_output", f"{sublayer}.{kind}.o", inner, width)
        norm(ours, f"{sublayer}.layer_norm")

    def feed_forward(ours: str, sublayer: str) -> None:
        for our_part, their_part in ({"inner": "wi_0", "gate": "wi_1"} if shape.gated else {"inner": "wi"}).items():
            linear(f"{ours}_{our_part}", f"{sublayer}.DenseReluDense.{their_part}", width, shape.feed_forward)
        linear(f"{ours}_output", f"{sublayer}.DenseReluDense.wo", shape.feed_forward, width)
        norm(ours, f"{sublayer}.layer_norm")

    for side, layers in (("encoder", shape.encoder_layers), ("decoder", shape.decoder_layers)):
        bias = f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
        found[f"{side}_positions/table"] = tensors.take(bias, shape.relative_buckets, shape.heads)
        norm(side, f"{side}.final_layer_norm")
        for layer in range(layers):
            ours, theirs = f"{side}_{layer}", f"{side}.block.{layer}.layer"
            attention(f"{ours}_self", f"{theirs}.0", "SelfAttention")
            if side == "decoder":
                attention(f"{ours}_cross", f"{theirs}.1", "EncDecAttention")
            feed_forward(f"{ours}_feed_forward", f"{theirs}.{2 if side == 'decoder' else 1}")
    # The first checkpoints have this table too, and no implementation reads it.
    tensors.ignore("decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight")

    table = tensors.take_shared([*_TABLES, "lm_head.weight"] if shape.tied_output else _TABLES, size, width)
    found[EMBEDDINGS] = table * width**-0.5
    if not shape.tied_output:
        is_shared_unscaled = config.get("tie_word_embeddings") and "lm_head.weight" not in tensors
        found[OUTPUT_TABLE] = table if is_shared_unscaled else tensors.take("lm_head.weight", size, width)
    return found
