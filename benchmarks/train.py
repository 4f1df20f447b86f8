"""Training speed against OpenNMT-tf and transformers on a CPU, or PyTorch on a GPU: make bench-train [DATA=FOLDER]

Both sides train the same shape, with the preset's whole vocabulary, on the same token ids, with about as many real
target tokens in an update. Each takes bfloat16 where it can and that is faster; OpenNMT-tf cannot on a CPU.
Engines take turns, each in a process of its own, and each counts with its best round. With --gpu this
needs only JAX, Keras, PyTorch, PyArrow and SentencePiece.
"""

import argparse
import gzip
import itertools
import json
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sentencepiece import SentencePieceProcessor

from components.steps.vocabulary.learn import learn_vocabulary
from model.architecture import Architecture
from model.data.stream import ROW_GROUP
from model.settings import ModelSettings
from model.training.recipes import PRESETS, Recipe

HERE = Path(__file__).parent
PEAK_FLOPS = 798e12  # Of one large bfloat16 product on an H100.
CORPORA = ("multi30k", "kyoto-ja-en")
KYOTO_PAIRS = 100_000
UPDATES_PER_ROUND = {"tiny": 16, "small": 4, "base": 100, "toy": 4, "t5-small": 8}
MODELS = {
    **PRESETS,
    "toy": replace(
        PRESETS["tiny"], shape=Architecture(1, 1, 16, 16, 2), recipe=Recipe(999, 256, 1e-3, 9, 0.1, clip_norm=1)
    ),
}


def read_pairs(data: Path, corpus: str) -> list[tuple[str, str]]:
    def lines(name: str) -> list[str]:
        with gzip.open(data / corpus / name, "rt", encoding="utf-8", newline="\n") as file:
            return [line.rstrip("\n") for line in itertools.islice(file, KYOTO_PAIRS)]

    if corpus == "multi30k":
        return list(zip(lines("train.en.gz"), lines("train.de.gz"), strict=True))
    return [tuple(line.split("\t")) for line in lines("part-0.tsv.gz")]


def tokenized(data: Path, corpus: str, preset: str, folder: Path) -> Path:
    path = folder / f"{corpus}-{preset}.parquet"
    if not path.exists():
        sources, targets = map(list, zip(*read_pairs(data, corpus), strict=True))
        vocabulary = learn_vocabulary(sources + targets, MODELS[preset].vocabulary_size)
        encode = SentencePieceProcessor(model_proto=vocabulary).encode
        pairs = list(zip(encode(sources), encode(targets), strict=True))
        fitting = [{"source": a, "target": b} for a, b in pairs if max(len(a), len(b)) <= ModelSettings.max_length]
        print(f"{path.name}: {len(fitting):,} of {len(pairs):,} pairs are within model.max_length", file=sys.stderr)
        table = pa.Table.from_pylist(fitting).take(np.random.default_rng(0).permutation(len(fitting)))
        pq.write_table(table, path, ROW_GROUP, compression="zstd")
        path.with_suffix(".json").write_text(json.dumps(table.to_pydict()))  # OpenNMT-tf's Python has no PyArrow.
    return path


def task_for(preset: str, tokens: Path) -> dict:
    chosen = MODELS[preset]
    described = {"shape": asdict(chosen.shape), "vocabulary": chosen.vocabulary_size, "recipe": asdict(chosen.recipe)}
    return {"tokens": str(tokens), **described}


def measure(preset: str, task: dict, engines: dict[str, list], rounds: int) -> dict[str, dict]:
    """Returns each engine's best round, with the seconds that its first updates took."""
    best = {}
    with ExitStack() as stack:
        workers = {}
        for engine, command in engines.items():
            log = stack.enter_context(Path(task["tokens"]).with_suffix(f".{engine}.log").open("w"))
            options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log, "text": True, "bufsize": 1}
            workers[engine] = stack.enter_context(subprocess.Popen([*command, json.dumps(task)], **options))
        compiling = {engine: reply(process, engine) for engine, process in workers.items()}
        for _, (engine, process) in itertools.product(range(rounds), workers.items()):
            print(UPDATES_PER_ROUND[preset], file=process.stdin)
            found = reply(process, engine)
            found |= {"speed": found["target"] / found["seconds"], "compiling": compiling[engine]["seconds"]}
            best[engine] = max(found, best.get(engine, found), key=lambda result: result["speed"])
    return best


def reply(process: subprocess.Popen, engine: str) -> dict:
    if not (line := process.stdout.readline()):
        sys.exit(f"{engine} stopped. Its log is in the benchmark's folder.")
    return json.loads(line)


def figures(preset: str, task: dict, found: dict, device: str) -> str:
    """Formats one engine's speed for the table.

    The FLOPs count only the arithmetic on real tokens, and none in attention.
    """
    shape, per_update = Architecture(**task["shape"]), found["target"] / UPDATES_PER_ROUND[preset]
    flops = found["speed"] * shape.training_flops(task["vocabulary"], found["source"] / found["target"])
    share = f"{flops / PEAK_FLOPS:.1%}" if device == "gpu" else ""
    return f"{found['speed']:9,.0f} {per_update:11,.0f} {flops / 1e12:8.3f} {share:>7} {found['compiling']:11.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="Holds multi30k/train.{en,de}.gz and kyoto-ja-en/part-0.tsv.gz.")
    parser.add_argument("--folder", type=Path, default=Path("build/bench-train"))
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--presets", nargs="*", choices=["tiny", "small", "base"])
    peers = parser.add_mutually_exclusive_group(required=True)
    peers.add_argument("--opennmt", type=Path, help="The Python of OpenNMT-tf's environment.")
    peers.add_argument("--gpu", type=Path, nargs="?", const=sys.executable, help="The Python that has PyTorch.")
    parser.add_argument("--transformers", type=Path, help="The Python of transformers' environment, for fine-tuning.")
    parser.add_argument("--toy", action="store_true", help="Only tries the engines, at a toy size on the CPU.")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    backend, peer, script = ("jax", "torch-compile", "torch") if given.gpu else ("tensorflow", "opennmt-tf", "opennmt")
    device = "gpu" if given.gpu and not given.toy else "cpu"
    ratios = {}

    def compare(preset: str, tasks: dict[str, dict], peer: str, command: list) -> None:
        engines = {"transloom": [sys.executable, HERE / "train_transloom.py", backend, device], peer: command}
        for corpus, task in tasks.items():  # One at a time, since four workers do not fit into one GPU's memory.
            found = measure(preset, task, engines, given.rounds)
            for engine, result in found.items():
                print(f"{preset:8} {corpus:12} {engine:14} {figures(preset, task, result, device)}", flush=True)
            ours, theirs = (found[engine]["speed"] for engine in engines)
            ratios[f"{peer}/{preset}-{corpus}"] = round(ours / theirs, 3)

    print(f"{'model':8} {'corpus':12} {'engine':14}  tokens/s  per update  TFLOP/s  of 798  start-up s")
    presets = (["base"] if given.gpu else ["tiny", "small"]) if given.presets is None else given.presets
    for preset in ["toy"] if given.toy else presets:
        tasks = {corpus: task_for(preset, tokenized(given.data, corpus, preset, given.folder)) for corpus in CORPORA}
        compare(preset, tasks, peer, [given.gpu or given.opennmt, HERE / f"train_{script}.py"])
    if given.transformers:
        from train_pretrained import fine_tuning_task  # A GPU's host may lack what this imports.

        tasks = {"multi30k": fine_tuning_task(read_pairs(given.data, "multi30k"), given.folder)}
        compare("t5-small", tasks, "transformers", [given.transformers, HERE / "train_transformers.py"])
    print(json.dumps({"ratios": ratios}))


if __name__ == "__main__":
    main()
