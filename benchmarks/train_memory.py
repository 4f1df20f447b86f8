"""Peak memory of whole runs as the corpus grows: python benchmarks/train_memory.py KYOTO_FOLDER DIR

The 300,000 pairs of kyoto-ja-en, and then 3 million made from them by putting one of ten words before each side.
"""

import gzip
import subprocess
import sys
import time
from pathlib import Path

import psutil

from components.corpus.streams import Stream

CONFIG = """\
name: memory
languages: {source: ja, target: en}
data: {train: corpus.tsv.gz, test: test.tsv, dev: test.tsv, settle_seconds: 0}
model: {preset: tiny}
training: {steps: 60}
decoding: {beam_size: 1, max_output_length: 8}
"""
OPENINGS = list(
    zip(
        "一二三四五六七八九十",
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"],
        strict=True,
    )
)


def write_project(kyoto: Path, copies: int, folder: Path) -> None:
    folder.mkdir(parents=True)
    pairs = [line.split("\t") for part in sorted(kyoto.glob("part-*")) for line in Stream(str(part)).lines()]
    (folder / "job.yaml").write_text(CONFIG)
    (folder / "test.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in pairs[:20]))
    with gzip.open(folder / "corpus.tsv.gz", "wt", 1, encoding="utf-8") as file:
        for japanese, english in OPENINGS[:copies]:
            file.writelines(f"{japanese}、{source}\t{english}, {target}\n" for source, target in pairs)


def peaks(folder: Path) -> dict[str, float]:
    """Runs the pipeline, and returns the peak resident gigabytes of each step."""
    found, log = {}, folder / "progress.txt"
    with log.open("w") as progress:
        run = psutil.Popen(
            [Path(sys.executable).with_name("transloom"), "run", folder / "job.yaml"],
            stdout=subprocess.DEVNULL,
            stderr=progress,
        )
        while run.poll() is None:
            step = ["Plan", *(line for line in log.read_text().splitlines() if line.isalpha())][-1]
            found[step] = max(found.get(step, 0), run.memory_info().rss / 1e9)
            time.sleep(0.05)
    if run.returncode:
        sys.exit(log.read_text())
    return found


def main(kyoto: Path, folder: Path) -> None:
    for copies in (1, 10):
        write_project(kyoto, copies, folder / str(copies))
        found = peaks(folder / str(copies))
        steps = ", ".join(f"{step} {peak:.2f}" for step, peak in found.items())
        print(f"{copies * 300_000:,} pairs: {max(found.values()):.2f} GB ({steps})", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
