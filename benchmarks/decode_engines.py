"""A worker of decode.py: reads a task a line, and prints the seconds that it took."""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

type Translate = Callable[[list[str], int], object]


def transloom(folder: Path, with_engine: bool) -> list[Translate]:
    from serving.engines.latency import prefer_low_latency

    prefer_low_latency()  # As `transloom serve` does.
    from serving.engines.loading import load_model
    from serving.engines.session import LoadedModel

    path = folder / "transloom"
    model = load_model(path, warm_up=False, for_a_server=True) if with_engine else LoadedModel(path, warm_up=False)

    def translate(texts: list[str], beam: int) -> object:
        if with_engine:
            model.recent.clear()  # Every turn has the same texts.
        return model.run("n_best", {"text": texts, "beam_size": [beam] * len(texts), "n_best": [1] * len(texts)})

    return [translate]


def ctranslate2(folder: Path, use_vmap: bool = False, compute_type: str = "float32") -> list[Translate]:
    """Returns two translators: one with all cores on each product, and one with a part of the batch on each core."""
    import ctranslate2
    import sentencepiece

    pieces = sentencepiece.SentencePieceProcessor(model_file=str(folder / "ctranslate2/sentencepiece.model"))
    length = json.loads((folder / "transloom/assets.extra/manifest.json").read_text())["decoding"]["max_output_length"]

    def engine(parts: int, threads: int) -> Translate:
        model = ctranslate2.Translator(
            str(folder / "ctranslate2"), compute_type=compute_type, inter_threads=parts, intra_threads=threads
        )

        def translate(texts: list[str], beam: int) -> object:
            results = model.translate_batch(
                pieces.encode(texts, out_type=str, num_threads=1),
                max_batch_size=-(-len(texts) // parts),
                beam_size=beam,
                use_vmap=use_vmap,
                min_decoding_length=length,
                max_decoding_length=length,
            )
            return [pieces.decode(result.hypotheses[0]) for result in results]

        return translate

    cores = os.cpu_count() or 1
    return [engine(1, cores), engine(cores, 1)]


def main(engine: str, folder: Path) -> None:
    if engine.startswith("ctranslate2"):
        compute_type = "int8" if "int8" in engine else "float32"
        variants = ctranslate2(folder, engine in ("ctranslate2-map", "ctranslate2-int8"), compute_type)
    else:
        variants = transloom(folder, engine == "engine")
    for translate in variants:
        translate(["Warm up."], 2)
    print("ready", flush=True)
    for task in map(json.loads, sys.stdin):
        times = []
        for translate in variants:
            started = time.perf_counter()
            for start in range(0, len(task["texts"]), task["batch"]):
                translate(task["texts"][start : start + task["batch"]], task["beam"])
            times.append(time.perf_counter() - started)
        time.sleep(0.25)  # Idle threads spin for a while, which would slow the next engine.
        print(min(times), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
