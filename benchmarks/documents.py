"""What the PO format costs: python benchmarks/documents.py MODEL PAIRS.tsv.gz [--entries N]

The same strings go through standard input and through a PO file. All differ, so that none is translated only once.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polib

from components.corpus.readers import Corpus
from components.corpus.streams import Stream


def measured(arguments: list[str], given: Path) -> dict[str, float]:
    with given.open("rb") as file:
        command, started = [Path(sys.executable).with_name("transloom"), "translate", *arguments], time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdin=file, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return {"seconds": round(time.perf_counter() - started, 1), "MB": usage.ru_maxrss // 1_000}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("pairs")
    parser.add_argument("--entries", type=int, default=50_000)
    given = parser.parse_args()
    short = sorted({source for source, _ in Corpus((Stream(given.pairs),)).pairs() if 0 < len(source) < 25})
    numbered = (f"{text} {number}" for number in itertools.count(1) for text in short)
    texts, catalogue = list(itertools.islice(numbered, given.entries)), polib.POFile()
    catalogue.extend(polib.POEntry(msgid=text, occurrences=[("main.c", "1")]) for text in texts)
    with tempfile.TemporaryDirectory() as name:
        (lines := Path(name, "lines.txt")).write_text("\n".join(texts))
        catalogue.save(f"{name}/in.po")
        as_file = [given.model, "--file", f"{name}/in.po", "--out", f"{name}/out.po"]
        print(json.dumps({"standard input": measured([given.model], lines), "PO": measured(as_file, lines)}))


if __name__ == "__main__":
    main()
