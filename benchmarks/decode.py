"""Decoding speed against OpenNMT-tf and CTranslate2: make bench-decode [SENTENCES=FILE]

All engines translate the same real sentences, with the same shape, vocabulary and output length. The weights are
random and never choose to end; CTranslate2 gets the very same ones. Engines take turns, each in a process of its own,
and each counts with its best round under its best settings.

transloom uses the shortlist that Export would learn from the pairs. `ctranslate2-float32` may use the same one as its
vocabulary map, and `ctranslate2-no-map` may not. OpenNMT-tf has no such option.

`transloom` is the SavedModel, and `engine` the same version with its search in CTranslate2, in int8. A map
would make a sentence depend on its batch, so the engine has only the pieces that are on any list.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import sentencepiece

from components.corpus.download import download
from components.corpus.streams import Stream
from components.steps.export.shortlisting import learn_shortlist
from components.steps.vocabulary.learn import learn_vocabulary
from model.bundle import ModelBundle
from model.data.batching import TokenPairs
from model.tokenizer import Tokenizer
from model.tokens import END, FIRST_BYTE, FIRST_RESERVED
from model.training.recipes import PRESETS
from serving.settings import DecodingSettings, Languages
from serving.urls import is_url
from serving.version import Manifest, VersionFolder

HERE = Path(__file__).parent
OUTPUT_LENGTH = 16  # About that of a Multi30k translation.
DEV_PAIRS = 1_000
# Each setting is a batch size, a beam size, a number of sentences and the turns that an engine has in a round.
# A short turn varies most, so it is repeated more often.
SETTINGS = {"batch-32-beam-4": (32, 4, 32, 1), "batch-1-beam-4": (1, 4, 3, 3), "batch-1-greedy": (1, 1, 3, 3)}
HOPELESS = 2  # A variant of an engine that is this many times slower than another gets no further turns.
CTRANSLATE2_ENVIRONMENTS = [{}, {"CT2_USE_MKL": "1", "CT2_PACKED_GEMM": "1"}]  # By default, MKL is for Intel alone.

type Worker = tuple[str, subprocess.Popen]  # An engine's name, and the process of one of its variants.


def prepare(preset: str, sentences: list[str], folder: Path, targets: Sequence[str] = ()) -> None:
    """Exports a random model of the preset for each engine.

    targets: the sentences' translations. Without them there is no shortlist.
    """
    import keras

    from model.transformer import Transformer
    from model.weights import weights_of
    from serving.savedmodel.export import export_model
    from serving.savedmodel.to_ctranslate2 import convert

    shape, size = replace(PRESETS[preset].shape, positions="learned"), PRESETS[preset].vocabulary_size
    # Reversed text adds the words that one small corpus lacks for the preset's full vocabulary.
    texts = [*sentences, *targets]
    vocabulary = learn_vocabulary(
        [*texts, *(sentence[::-1] for sentence in sentences), *map(str.upper, sentences)] * 2, size
    )
    pieces = sentencepiece.SentencePieceProcessor(model_proto=vocabulary)
    shortlist = None
    if targets:
        pairs = pa.table({"source": pieces.encode(sentences), "target": pieces.encode(list(targets))})
        train, dev = map(TokenPairs.from_arrow, (pairs[DEV_PAIRS:], pairs[:DEV_PAIRS]))
        shortlist = learn_shortlist(train, dev, pieces.vocab_size())
    keras.utils.set_random_seed(0)
    weights = weights_of(Transformer(shape, pieces.vocab_size()))
    weights["embedding/table"][[END, *range(FIRST_RESERVED, FIRST_BYTE)]] = 0  # Nor does it invent protected spans.
    # Random weights would loop, as a trained model hardly does. Loud positions make each step's piece another.
    weights["positions/table"] = 1_000 * weights["positions/table"]
    decoding = DecodingSettings(max_output_length=OUTPUT_LENGTH, engine="ctranslate2")
    manifest = Manifest(preset, 1, Languages("en", "de"), shape, 256, size, decoding)
    for stale in folder.glob("opennmt-beam-*"):  # Of the last run's vocabulary.
        shutil.rmtree(stale)
    model = ModelBundle(shape, Tokenizer.joint(vocabulary), weights)
    convert(export_model(model, manifest, folder / "transloom", shortlist), folder / "ctranslate2")
    listed = (
        f"a shortlist of {len(shortlist.common):,} common ones and each sentence's own" if shortlist else "no shortlist"
    )
    print(f"{preset}: {pieces.vocab_size():,} pieces, with {listed}", flush=True)


def measure(folder: Path, sentences: list[str], opennmt: Path | None, rounds: int) -> dict[tuple[str, str], float]:
    """Returns the target tokens per second, by setting and engine."""
    own = [sys.executable, HERE / "decode_engines.py"]
    engines = [("transloom", [*own, "transloom"], {}), ("engine", [*own, "engine"], {})]
    has_map = (folder / "ctranslate2/vmap.txt").exists()
    for name in ("ctranslate2-int8-no-map", "ctranslate2-int8")[: 1 + has_map]:
        engines += [(name, [*own, name], variables) for variables in CTRANSLATE2_ENVIRONMENTS]
    engines += [("ctranslate2-no-map", [*own, "ctranslate2"], variables) for variables in CTRANSLATE2_ENVIRONMENTS]
    if has_map:
        engines += [
            ("ctranslate2-float32", [*own, "ctranslate2-map"], variables) for variables in CTRANSLATE2_ENVIRONMENTS
        ]
    engines += [("opennmt-tf", [opennmt, HERE / "decode_opennmt.py"], {})] if opennmt else []
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(VersionFolder(folder / "transloom").vocabulary))
    best: dict[tuple[str, str], float] = {}
    with ExitStack() as stack:
        workers = []
        for name, command, environment in engines:
            options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
            log = stack.enter_context((folder / f"{name}.log").open("a"))
            process = subprocess.Popen([*command, folder], env=os.environ | environment, stderr=log, **options)
            workers.append((name, stack.enter_context(process)))
        for name, process in workers:
            if not process.stdout.readline():
                sys.exit(f"{name} did not start. See {folder / name}.log")
        for setting, (batch, beam, count, turns) in SETTINGS.items():
            texts = sentences[:count]
            task = {"texts": texts, "pieces": pieces.encode(texts, out_type=str), "batch": batch, "beam": beam}
            speeds = _best_speeds(workers, task, rounds * turns)
            for (name, _), speed in speeds.items():
                for counted in (name, name.replace("int8-no-map", "int8").replace("no-map", "float32")):
                    best[setting, counted] = max(speed, best.get((setting, counted), 0))
    return best


def _best_speeds(workers: list[Worker], task: dict, turns: int) -> dict[Worker, float]:
    speeds = dict.fromkeys(workers, 0.0)
    for turn in range(turns):
        for worker in workers:
            _, process = worker
            print(json.dumps(task), file=process.stdin)
            speeds[worker] = max(speeds[worker], len(task["texts"]) * OUTPUT_LENGTH / float(process.stdout.readline()))
        if not turn:  # The first turn at a setting may have had kernels to prepare.
            continue
        fastest = {name: speeds[name, process] for name, process in sorted(workers, key=speeds.get)}
        workers = [(name, process) for name, process in workers if HOPELESS * speeds[name, process] > fastest[name]]
    return speeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", help="A file or URL of English sentences, one a line.")
    parser.add_argument(
        "--targets", help="Their translations, or '' for none. Default: the same name with .de for .en."
    )
    parser.add_argument("--folder", type=Path, default=Path("build/bench-decode"))
    parser.add_argument("--opennmt", type=Path, help="The Python of OpenNMT-tf's environment.")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--presets", nargs="+", default=["small", "base"])
    given = parser.parse_args()

    def read(source: str) -> list[str]:
        return list(Stream(str(download(source, given.folder) if is_url(source) else source)).lines())

    if given.targets is None:
        twin = re.sub(r"\.en(?=(\.gz)?$)", ".de", given.sentences)
        given.targets = twin if twin != given.sentences and (is_url(twin) or Path(twin).exists()) else ""
    lines, targets = read(given.sentences), read(given.targets) if given.targets else []
    single = [line for line in lines if re.fullmatch(r"[^.!?]{20,}\.", line)]
    chosen = np.random.default_rng(0).choice(single, 32, replace=False).tolist()

    ratios, rows = {}, []
    for preset in given.presets:
        prepare(preset, lines, given.folder / preset, targets)
        speeds = measure(given.folder / preset, chosen, given.opennmt, given.rounds)
        for (setting, engine), speed in speeds.items():
            ratio = speeds[setting, "transloom"] / speed
            rows.append(f"{preset:6} {setting:16} {engine:24} {speed:8.0f} {ratio:6.2f}")
            if engine.startswith("ctranslate2"):
                ratios[f"engine-vs-{engine}/{preset}-{setting}"] = round(speeds[setting, "engine"] / speed, 3)
            if engine not in ("transloom", "engine") and "int8" not in engine:
                ratios[f"{engine}/{preset}-{setting}"] = round(ratio, 3)
    print(f"{'model':6} {'setting':16} {'engine':24} tokens/s  ratio", *rows, sep="\n")
    print(json.dumps({"ratios": ratios}))


if __name__ == "__main__":
    main()
