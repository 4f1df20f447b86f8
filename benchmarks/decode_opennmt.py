"""A worker of decode.py, in OpenNMT-tf's environment. It is handed pieces, so it does no tokenizing."""

import json
import os
import sys
import time
from pathlib import Path

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import opennmt
import tensorflow as tf


def exported(folder: Path, beam: int):
    """Loads the SavedModel for that beam size, exporting it first if need be.

    OpenNMT-tf fixes the beam size at export.
    """
    path = folder / f"opennmt-beam-{beam}"
    if not path.exists():
        manifest = json.loads((folder / "transloom/assets.extra/manifest.json").read_text())
        shape, length = manifest["shape"], manifest["decoding"]["max_output_length"]
        (vocabulary,) = (folder / "ctranslate2").glob("*vocabulary.json")
        pieces = ["<blank>", "<s>", "</s>", *json.loads(vocabulary.read_text())[4:]]
        (folder / "pieces.txt").write_text("".join(f"{piece}\n" for piece in pieces))
        model = opennmt.models.Transformer(
            *(opennmt.inputters.WordEmbedder(shape["width"]) for _ in range(2)),
            num_layers=shape["decoder_layers"],
            num_units=shape["width"],
            num_heads=shape["heads"],
            ffn_inner_dim=shape["feed_forward"],
            share_embeddings=opennmt.models.EmbeddingsSharingLevel.ALL,
        )
        model.initialize(
            dict.fromkeys(("source_vocabulary", "target_vocabulary"), str(folder / "pieces.txt")),
            params={"beam_width": beam, "minimum_decoding_length": length, "maximum_decoding_length": length},
        )
        model.create_variables()
        model.export(str(path))
    return tf.saved_model.load(str(path))


def translate(model, batch: list[list[str]]) -> None:
    tokens = tf.ragged.constant(batch)
    model.signatures["serving_default"](tokens=tokens.to_tensor(), length=tf.cast(tokens.row_lengths(), tf.int32))


def main(folder: Path) -> None:
    models = {beam: exported(folder, beam) for beam in (1, 4)}
    for model in models.values():
        translate(model, [["a"]])
    print("ready", flush=True)
    for task in map(json.loads, sys.stdin):
        started = time.perf_counter()
        for start in range(0, len(task["pieces"]), task["batch"]):
            translate(models[task["beam"]], task["pieces"][start : start + task["batch"]])
        print(time.perf_counter() - started, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
