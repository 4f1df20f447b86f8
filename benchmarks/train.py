"""Training speed against OpenNMT-tf on a CPU, or against PyTorch on a GPU: make bench-train [DATA=FOLDER]

Both sides train the same shape, with the preset's whole vocabulary, in the same precision, on the same token ids, with
about as many real target tokens in an update. Engines take turns, each in a process of its own, and each counts with
its best round. With --gpu this needs only JAX, Keras, PyTorch, PyArrow and SentencePiece.
"""

import argparse
import gzip
import itertools
import json
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sentencepiece import SentencePieceProcessor

from components.vocabulary.learn import learn_vocabulary
from model.settings import PRESETS, ModelSettings
from model.stream import ROW_GROUP

HERE = Path(__file__).parent
PEAK_FLOPS = 798e12  # Of one large bfloat16 product on an H100.
CORPORA = ("multi30k", "kyoto-ja-en")
KYOTO_PAIRS = 100_000
UPDATES_PER_ROUND = {"tiny": 16, "small": 4, "base": 100}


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
        vocabulary = learn_vocabulary(sources + targets, PRESETS[preset].vocabulary_size)
        encode = SentencePieceProcessor(model_proto=vocabulary).encode
        pairs = list(zip(encode(sources), encode(targets), strict=True))
        fitting = [{"source": a, "target": b} for a, b in pairs if max(len(a), len(b)) <= ModelSettings.max_length]
        print(f"{path.name}: {len(fitting):,} of {len(pairs):,} pairs are within model.max_length", file=sys.stderr)
        table = pa.Table.from_pylist(fitting).take(np.random.default_rng(0).permutation(len(fitting)))
        pq.write_table(table, path, ROW_GROUP, compression="zstd")
        path.with_suffix(".json").write_text(json.dumps(table.to_pydict()))  # OpenNMT-tf's Python has no PyArrow.
    return path


def task_for(preset: str, tokens: Path) -> dict:
    chosen = PRESETS[preset]
    recipe = {**asdict(chosen.recipe), "dropout": 0.1}
    return {
        "tokens": str(tokens),
        "shape": asdict(chosen.shape),
        "vocabulary": chosen.vocabulary_size,
        "recipe": recipe,
    }


def measure(preset: str, files: dict[str, Path], engines: dict[str, list], rounds: int) -> dict[tuple[str, str], dict]:
    """Each corpus's and engine's best round, with the seconds that its first updates took."""
    best = {}
    with ExitStack() as stack:
        workers = {}
        for (corpus, tokens), (engine, command) in itertools.product(files.items(), engines.items()):
            log = stack.enter_context(tokens.with_suffix(f".{engine}.log").open("w"))
            options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log, "text": True, "bufsize": 1}
            process = subprocess.Popen([*command, json.dumps(task_for(preset, tokens))], **options)
            workers[corpus, engine] = stack.enter_context(process)
        compiling = {key: reply(process, key) for key, process in workers.items()}
        for _, (key, process) in itertools.product(range(rounds), workers.items()):
            print(UPDATES_PER_ROUND[preset], file=process.stdin)
            found = reply(process, key)
            found |= {"speed": found["target"] / found["seconds"], "compiling": compiling[key]["seconds"]}
            best[key] = max(found, best.get(key, found), key=lambda each: each["speed"])
    return best


def reply(process: subprocess.Popen, key: tuple[str, str]) -> dict:
    if not (line := process.stdout.readline()):
        sys.exit(f"{key[1]} stopped on {key[0]}. Its log is in the benchmark's folder.")
    return json.loads(line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="Holds multi30k/train.{en,de}.gz and kyoto-ja-en/part-0.tsv.gz.")
    parser.add_argument("--folder", type=Path, default=Path("build/bench-train"))
    parser.add_argument("--rounds", type=int, default=4)
    peers = parser.add_mutually_exclusive_group(required=True)
    peers.add_argument("--opennmt", type=Path, help="The Python of OpenNMT-tf's environment.")
    peers.add_argument("--gpu", type=Path, nargs="?", const=sys.executable, help="The Python that has PyTorch.")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    own = [
        sys.executable,
        HERE / "train_transloom.py",
        "jax" if given.gpu else "tensorflow",
        "gpu" if given.gpu else "cpu",
    ]
    peer = "torch-compile" if given.gpu else "opennmt-tf"
    script = HERE / ("train_torch.py" if given.gpu else "train_opennmt.py")
    engines = {"transloom": own, peer: [given.gpu or given.opennmt, script]}

    ratios = {}
    print(f"{'model':6} {'corpus':12} {'engine':14}  tokens/s  per update  TFLOP/s  of 798  start-up s")
    for preset in ["base"] if given.gpu else ["tiny", "small"]:
        files = {corpus: tokenized(given.data, corpus, preset, given.folder) for corpus in CORPORA}
        found = measure(preset, files, engines, given.rounds)
        for (corpus, engine), each in found.items():
            per_token = PRESETS[preset].shape.training_flops(
                PRESETS[preset].vocabulary_size, each["source"] / each["target"]
            )
            flops = per_token * each["speed"]
            print(
                f"{preset:6} {corpus:12} {engine:14} {each['speed']:9,.0f} {each['target'] / UPDATES_PER_ROUND[preset]:11,.0f}"
                f" {flops / 1e12:8.3f} {f'{flops / PEAK_FLOPS:.1%}' if given.gpu else '':>7} {each['compiling']:11.0f}",
                flush=True,
            )
        for corpus in CORPORA:
            ratios[f"{peer}/{preset}-{corpus}"] = round(
                found[corpus, "transloom"]["speed"] / found[corpus, peer]["speed"], 3
            )
    print(json.dumps({"ratios": ratios}))


if __name__ == "__main__":
    main()
