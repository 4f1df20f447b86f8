"""Ingest and Tokenize against OpusFilter and plain SentencePiece: make bench-ingest [DATA=FOLDER]

Both go from the same compressed files to token ids on disk, with the same vocabulary, whose training is not timed.
transloom's time includes Plan's first reading of the files. Each runs in a process of its own, and imports are not
timed. With --scale it times transloom alone, on these pairs and on ten times as many, with its peak memory.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

from train_memory import write_project

from components.corpus.streams import Stream
from components.steps.vocabulary.learn import learn_vocabulary
from model.tokenizer import Tokenizer

HERE = Path(__file__).parent
PIECES = 8_000


def transloom(corpus: str, vocabulary: Path, folder: Path) -> None:
    import apache_beam as beam

    from components.runners import EMBEDDED
    from components.steps.ingest.parse import parse_new_inputs
    from components.steps.ingest.select import select
    from components.steps.plan.planning import make_plan
    from components.steps.tokenize.encode import TRAIN_SCHEMA, training_tokens
    from components.tables import count_rows, write_in_parts
    from pipeline.config import job_from

    data = {"train": corpus, "settle_seconds": 0}
    job = job_from({"name": "bench", "languages": {"source": "ja", "target": "en"}, "data": data}, folder)
    started = time.perf_counter()
    plan = make_plan(job, "bench")
    parse_new_inputs(plan, beam.Pipeline(argv=EMBEDDED))
    (selection := select(plan)).write(folder / "selection")
    tokens = training_tokens(plan, selection, Tokenizer.joint(vocabulary.read_bytes()), beam.Pipeline(argv=EMBEDDED))
    write_in_parts(folder / "train.parquet", TRAIN_SCHEMA, tokens)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(
        json.dumps(
            {"seconds": time.perf_counter() - started, "kept": count_rows(folder / "train.parquet"), "peak": peak}
        )
    )


def measured(command: list, corpus: Path, vocabulary: Path, folder: Path) -> dict:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    done = subprocess.run([*command, corpus, vocabulary, folder], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kyoto", type=Path, help="Holds part-*.tsv.gz.")
    parser.add_argument("--folder", type=Path, default=Path("build/bench-ingest"))
    parser.add_argument("--rounds", type=int, default=3)
    kinds = parser.add_mutually_exclusive_group(required=True)
    kinds.add_argument("--opusfilter", type=Path, help="The Python of OpusFilter's environment.")
    kinds.add_argument("--scale", action="store_true")
    given = parser.parse_args()
    kyoto, folder, ours = given.kyoto.absolute(), given.folder.absolute(), [sys.executable, __file__, "--worker"]
    if not (vocabulary := folder / "pieces.model").exists():
        folder.mkdir(parents=True, exist_ok=True)
        lines = list(Stream(str(kyoto / "part-0.tsv.gz")).lines())[::4]
        vocabulary.write_bytes(learn_vocabulary([side for line in lines for side in line.split("\t")], PIECES))

    if given.scale:
        for copies in (1, 10):
            if not (project := folder / f"copies-{copies}").exists():
                write_project(kyoto, copies, project)
            found = measured(ours, project / "corpus.tsv.gz", vocabulary, folder / "work")
            print(f"{copies * 300_000:9,} pairs: {found['seconds']:.1f} s, {found['peak'] / 1e9:.2f} GB")
        return
    engines = {"transloom": ours, "opusfilter": [given.opusfilter, HERE / "ingest_opusfilter.py"]}
    rounds = [
        {name: measured(command, kyoto, vocabulary, folder / "work") for name, command in engines.items()}
        for _ in range(given.rounds)
    ]
    seconds = {name: min(results[name]["seconds"] for results in rounds) for name in engines}
    print(f"{'engine':12} seconds     kept")
    for name in engines:
        print(f"{name:12} {seconds[name]:7.1f} {rounds[0][name]['kept']:8,}")
    print(json.dumps({"ratios": {"opusfilter/kyoto-ja-en": round(seconds["opusfilter"] / seconds["transloom"], 3)}}))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--worker"]:
        transloom(sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
    else:
        main()
