"""Marian, the family of the OPUS-MT models: the paper's post-norm Transformer, with a bias on its logits."""

from typing import Any

import numpy as np

from model.architecture import Activation, Architecture
from model.pretrained.folder import CheckpointFolder, Tensors
from model.pretrained.vocabulary import Vocabulary
from model.weights import EMBEDDINGS, OUTPUT_BIAS, OUTPUT_TABLE, Weights

_ACTIVATIONS: dict[str, Activation] = {
    "swish": "swish",
    "silu": "swish",
    "relu": "relu",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
}
_PROJECTIONS = {"query": "q_proj", "key": "k_proj", "value": "v_proj", "output": "out_proj"}
_TABLES = ["model.shared.weight", "model.encoder.embed_tokens.weight", "model.decoder.embed_tokens.weight"]


def architecture(folder: CheckpointFolder) -> Architecture:
    config = folder.config
    folder.require(
        share_encoder_decoder_embeddings=True,
        decoder_vocab_size=config["vocab_size"],
        decoder_attention_heads=config["encoder_attention_heads"],
        decoder_ffn_dim=config["encoder_ffn_dim"],
        normalize_before=False,
        normalize_embedding=False,
        static_position_embeddings=True,
    )
    if config["activation_function"] not in _ACTIVATIONS:
        raise folder.unsupported("activation_function")
    return Architecture(
        encoder_layers=config["encoder_layers"],
        decoder_layers=config["decoder_layers"],
        width=config["d_model"],
        feed_forward=config["encoder_ffn_dim"],
        heads=config["encoder_attention_heads"],
        norm="post",
        output_bias=True,
        tied_output=bool(config.get("scale_embedding")),  # Our embeddings are always scaled, and our logits never.
        activation=_ACTIVATIONS[config["activation_function"]],
    )


def vocabulary(folder: CheckpointFolder) -> Vocabulary:
    config, rows = folder.config, folder.read_json("vocab.json")
    return Vocabulary(
        source=folder.read_bytes("source.spm"),
        target=folder.read_bytes("target.spm"),
        rows=rows,
        size=config["vocab_size"],
        pad=config["pad_token_id"],
        unknown=rows["<unk>"],
        start=config["decoder_start_token_id"],
        end=config["eos_token_id"],
    )


def weights(tensors: Tensors, shape: Architecture, config: dict[str, Any]) -> Weights:
    """Returns the weights under our names, with the tables' rows still in the checkpoint's order.

    Marian puts its sines in the first half of the width and its cosines in the second, where ours alternate. Every
    weight that reads or writes the states is reordered to match.
    """
    width, size = shape.width, config["vocab_size"]
    alternating = np.arange(width).reshape(2, -1).T.ravel()
    found: Weights = {}

    def linear(ours: str, theirs: str, inputs: int, outputs: int) -> None:
        kernel, bias = tensors.take(f"{theirs}.weight", outputs, inputs).T, tensors.take(f"{theirs}.bias", outputs)
        kernel, bias = (
            (kernel[:, alternating], bias[alternating]) if ours.endswith("_output") else (kernel[alternating], bias)
        )
        found[f"{ours}/kernel"], found[f"{ours}/bias"] = np.ascontiguousarray(kernel), bias

    def norm(ours: str, theirs: str) -> None:
        for our_part, their_part in (("gamma", "weight"), ("beta", "bias")):
            found[f"{ours}_norm/{our_part}"] = tensors.take(f"{theirs}.{their_part}", width)[alternating]

    def attention(ours: str, theirs: str) -> None:
        for our_part, their_part in _PROJECTIONS.items():
            linear(f"{ours}_{our_part}", f"{theirs}.{their_part}", width, width)
        norm(ours, f"{theirs}_layer_norm")

    for side, layers in (("encoder", shape.encoder_layers), ("decoder", shape.decoder_layers)):
        tensors.ignore(f"model.{side}.embed_positions.weight")  # The sinusoids, which some checkpoints store.
        for layer in range(layers):
            ours, theirs = f"{side}_{layer}", f"model.{side}.layers.{layer}"
            attention(f"{ours}_self", f"{theirs}.self_attn")
            if side == "decoder":
                attention(f"{ours}_cross", f"{theirs}.encoder_attn")
            linear(f"{ours}_feed_forward_inner", f"{theirs}.fc1", width, shape.feed_forward)
            linear(f"{ours}_feed_forward_output", f"{theirs}.fc2", shape.feed_forward, width)
            norm(f"{ours}_feed_forward", f"{theirs}.final_layer_norm")

    found[EMBEDDINGS] = tensors.take_shared([*_TABLES, "lm_head.weight"], size, width)[:, alternating]
    if not shape.tied_output:
        found[OUTPUT_TABLE], found[EMBEDDINGS] = found[EMBEDDINGS], found[EMBEDDINGS] * width**-0.5
    found[OUTPUT_BIAS] = tensors.take("final_logits_bias", 1, size)[0]
    return found
