"""A student's SavedModel against its teacher in bare CTranslate2 int8: student.py STUDENT TEACHER SENTENCES

STUDENT and TEACHER are each the folder of one version. Both go from text to text with the student's beam, take turns,
and count with their best round. The teacher counts with the better of its thread layouts, and uses any shortlist.
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import ctranslate2

from serving.engines.latency import prefer_low_latency
from serving.version import VersionFolder

SETTINGS = {"batch-32": (32, 128), "batch-1": (1, 16)}  # A batch size and a number of sentences.

type Translate = Callable[[list[str]], list[str]]


def student(version: VersionFolder) -> Translate:
    from serving.client import translate
    from serving.engines.session import LoadedModel

    model = LoadedModel(version.path)
    return lambda texts: list(translate(model, texts))


def teachers(version: VersionFolder, beam: int, folder: Path) -> list[Translate]:
    """Returns two translators: one with all cores on each product, and one with a part of the batch on each core."""
    from serving.savedmodel.to_ctranslate2 import convert

    convert(version, folder, "int8")
    tokenizer, cores = version.tokenizer(), os.cpu_count() or 1
    pieces = tokenizer.pieces
    id_of_piece = {piece: token for token, piece in enumerate(pieces)}

    def teacher(parts: int, threads: int) -> Translate:
        model = ctranslate2.Translator(str(folder), compute_type="int8", inter_threads=parts, intra_threads=threads)

        def translate(texts: list[str]) -> list[str]:
            results = model.translate_batch(
                [[pieces[token] for token in (*tokenizer.prefix_ids, *ids)] for ids in tokenizer.source.encode(texts)],
                max_batch_size=-(-len(texts) // parts),
                beam_size=beam,
                use_vmap=(folder / "vmap.txt").exists(),
            )
            return [tokenizer.target.decode([id_of_piece[piece] for piece in found.hypotheses[0]]) for found in results]

        return translate

    return [teacher(1, cores), teacher(cores, 1)]


def speed(translate: Translate, texts: list[str], batch: int) -> float:
    """Returns the sentences per second."""
    time.sleep(0.25)  # The last engine's idle threads spin for a while.
    started = time.perf_counter()
    for start in range(0, len(texts), batch):
        translate(texts[start : start + batch])
    return len(texts) / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("student", type=Path)
    parser.add_argument("teacher", type=Path)
    parser.add_argument("sentences", type=Path, help="A file of source sentences, one a line.")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    prefer_low_latency()  # As `transloom serve` does.
    sentences, version = given.sentences.read_text("utf-8").splitlines(), VersionFolder(given.student)
    with tempfile.TemporaryDirectory() as folder:
        beam = version.manifest().decoding.beam_size
        engines = [student(version), *teachers(VersionFolder(given.teacher), beam, Path(folder))]
    for translate in engines:
        print(*translate(sentences[:1]))

    ratios = {}
    for setting, (batch, count) in SETTINGS.items():
        rounds = [[speed(translate, sentences[:count], batch) for translate in engines] for _ in range(given.rounds)]
        ours, *theirs = map(max, zip(*rounds, strict=True))
        print(f"{setting:9} student {ours:6.1f}, teacher {max(theirs):6.1f} sentences/s")
        ratios[f"student-vs-teacher-int8/{setting}"] = round(ours / max(theirs), 3)
    print(json.dumps({"ratios": ratios}))


if __name__ == "__main__":
    main()
