"""Small checkpoints with random weights, in Hugging Face's layout. `tests/peers` holds the same to transformers."""

import io
import json

import numpy as np
import sentencepiece
from safetensors.numpy import save_file

WIDTH, INNER, HEADS = 48, 96, 4
# So that both languages have numbers and brackets, as a real vocabulary does.
FILLER = [f"{number} ({number}) [{number}] * # x{number}" for number in range(30, 50)] * 20


def learn_pieces(sentences, size, **specials):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*sentences, *FILLER]),
        model_writer=model,
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        num_threads=1,
        minloglevel=2,
        **specials,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return model.getvalue(), processor.id_to_piece(list(range(processor.vocab_size())))


def _write(folder, config, shapes, files):
    random = np.random.default_rng(0)

    def drawn(name, shape):
        values = random.normal(size=shape) * (shape[-1] ** -0.5 if len(shape) == 2 else 0.1)
        return (values + ("norm.weight" in name)).astype("float32")

    folder.mkdir(parents=True)
    save_file({name: drawn(name, shape) for name, shape in shapes.items()}, folder / "model.safetensors")
    files |= {"config.json": json.dumps(config).encode(), "README.md": b"---\nlicense: cc-by-4.0\n---\n"}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def write_marian(folder, pairs, languages=()):
    """languages: the prefixes of a multilingual model, such as `>>deu<<`."""
    (source, source_pieces), (target, target_pieces) = (learn_pieces(side, 420) for side in zip(*pairs, strict=True))
    pieces = list(dict.fromkeys(["</s>", "<unk>", *source_pieces[3:], *languages, *target_pieces[3:], "<pad>"]))
    size = len(pieces)
    config = {"model_type": "marian", "activation_function": "swish", "scale_embedding": True, "d_model": WIDTH}
    config |= {"vocab_size": size, "pad_token_id": size - 1, "decoder_start_token_id": size - 1, "eos_token_id": 0}
    shapes = {"model.shared.weight": (size, WIDTH), "final_logits_bias": (1, size)}
    for side, attentions in (("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"])):
        config |= {f"{side}_layers": 1, f"{side}_ffn_dim": INNER, f"{side}_attention_heads": HEADS}
        layers = {"fc1": (INNER, WIDTH), "fc2": (WIDTH, INNER), "final_layer_norm": (WIDTH,)}
        for name in attentions:
            layers |= {f"{name}.{part}_proj": (WIDTH, WIDTH) for part in ("q", "k", "v", "out")}
            layers[f"{name}_layer_norm"] = (WIDTH,)
        for name, shape in layers.items():
            shapes |= {f"model.{side}.layers.0.{name}.weight": shape, f"model.{side}.layers.0.{name}.bias": shape[:1]}
    rows = json.dumps({piece: row for row, piece in enumerate(pieces)}).encode()
    return _write(folder, config, shapes, {"source.spm": source, "target.spm": target, "vocab.json": rows})


def write_gated_t5(folder, pairs):
    """It has Flan-T5's form: an output table of its own, and heads that do not add up to the width."""
    sentences = [side for pair in pairs for side in pair] + ["translate it:"] * 50
    model, pieces = learn_pieces(sentences, 600, pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    size, inner = len(pieces) + 5, 3 * 8
    config = {"model_type": "t5", "d_model": WIDTH, "d_ff": INNER, "d_kv": 8, "num_heads": 3, "num_layers": 2}
    config |= {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "vocab_size": size}
    config |= {"pad_token_id": 0, "eos_token_id": 1, "relative_attention_num_buckets": 8}
    config |= {"relative_attention_max_distance": 10}
    config["task_specific_params"] = {"translation_zh_to_en": {"prefix": "translate it: "}}
    shapes = {"shared.weight": (size, WIDTH), "lm_head.weight": (size, WIDTH)}
    attention = {"q": (inner, WIDTH), "k": (inner, WIDTH), "v": (inner, WIDTH), "o": (WIDTH, inner)}
    parts = {"DenseReluDense": {"wi_0": (INNER, WIDTH), "wi_1": (INNER, WIDTH), "wo": (WIDTH, INNER)}}
    for side, kinds in (("encoder", ["SelfAttention"]), ("decoder", ["SelfAttention", "EncDecAttention"])):
        shapes[f"{side}.final_layer_norm.weight"] = (WIDTH,)
        shapes[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"] = (8, 3)
        for block in range(2):
            for number, kind in enumerate([*kinds, "DenseReluDense"]):
                layer = f"{side}.block.{block}.layer.{number}"
                shapes[f"{layer}.layer_norm.weight"] = (WIDTH,)
                shapes |= {f"{layer}.{kind}.{name}.weight": shape for name, shape in parts.get(kind, attention).items()}
    return _write(folder, config, shapes, {"spiece.model": model})
