"""A worker of train.py, in OpenNMT-tf's environment: its Transformer, its batching and its training step."""

import json
import os
import sys
from pathlib import Path

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import opennmt
import tensorflow as tf
from train_rounds import serve_rounds

SPECIALS = ["<blank>", "<s>", "</s>"]
SKIPPED_BATCHES = 500


def write_text(task: dict) -> tuple[str, str, str]:
    """Writes the token ids as text for OpenNMT-tf. Returns the paths of the vocabulary, the sources and the targets."""
    tokens = Path(task["tokens"])
    words = [*SPECIALS, *map(str, range(4, task["vocabulary"]))]  # OpenNMT-tf adds one more for unknown words.
    sides = json.loads(tokens.with_suffix(".json").read_text())
    # The end of a pass gives partial batches, so the text is repeated until that is out of reach.
    copies = -(-2 * SKIPPED_BATCHES * task["recipe"]["batch_tokens"] // sum(map(len, sides["target"])))
    lines = {side: [" ".join(map(str, ids)) for ids in rows] * copies for side, rows in sides.items()}
    files = {tokens.with_suffix(f".{name}"): text for name, text in {"vocabulary": words, **lines}.items()}
    for path, text in files.items():
        path.write_text("".join(f"{line}\n" for line in text))
    return tuple(map(str, files))


def main(task: dict) -> None:
    shape, recipe = task["shape"], task["recipe"]
    vocabulary, sources, targets = write_text(task)
    model = opennmt.models.Transformer(
        *(opennmt.inputters.WordEmbedder(shape["width"]) for _ in range(2)),
        num_layers=shape["decoder_layers"],
        num_units=shape["width"],
        num_heads=shape["heads"],
        ffn_inner_dim=shape["feed_forward"],
        dropout=recipe["dropout"],
        attention_dropout=0,  # As in transloom. Its default would cost it time.
        ffn_dropout=0,
        share_embeddings=opennmt.models.EmbeddingsSharingLevel.ALL,
    )
    config = model.auto_config()
    data = {"source_vocabulary": vocabulary, "target_vocabulary": vocabulary, "source_sequence_controls": {"end": True}}
    model.initialize(data, params=config["params"])
    optimizer = model.get_optimizer()
    dataset = model.examples_inputter.make_training_dataset(
        sources,
        targets,
        recipe["batch_tokens"],
        batch_type="tokens",
        shuffle_buffer_size=-1,
        length_bucket_width=1,  # Less padding than its default of 2.
    )
    batches = iter(dataset)

    @tf.function(input_signature=dataset.element_spec)
    def update(source: dict, target: dict) -> tuple:
        return model.train(source, target, optimizer), tf.reduce_sum(source["length"]), tf.reduce_sum(target["length"])

    def train(updates: int) -> tuple[int, int]:
        _, source, target = zip(*(update(*next(batches)) for _ in range(updates)), strict=True)
        return sum(map(int, source)), sum(map(int, target))

    def warm_up() -> None:
        for _ in range(SKIPPED_BATCHES):  # Its buckets give the commonest lengths first, and then settle.
            next(batches)
        train(3)

    serve_rounds(warm_up, train)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
