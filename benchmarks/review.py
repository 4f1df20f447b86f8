"""What the reviewer's lists cost: python benchmarks/review.py PAIRS.tsv[.gz] [ENTRIES]

The pairs are repeated, each time with another word at their end, until the memory has ENTRIES. It prints CPU seconds,
and leaves out the reading of the version.
"""

import gzip
import itertools
import json
import sys
import time
from pathlib import Path

import pyarrow as pa

from pipeline.searched_memory import SCHEMA, SearchedMemory
from serving.corrections import Correction, Lacking
from serving.server.review import PAGE_SIZE
from serving.text import patterns

CORRECTIONS = 1_000


def main(path: Path, wanted: int) -> None:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    pairs = list(dict.fromkeys(tuple(line.split("\t")[:2]) for line in content.decode().split("\n") if "\t" in line))
    rounds = (f" r{number}" * bool(number) for number in itertools.count())
    count = wanted or len(pairs)
    rows = list(itertools.islice(((source + end, target + end) for end in rounds for source, target in pairs), count))
    columns = [*map(list, zip(*rows, strict=True)), *([value] * count for value in ("", "", 1, False))]
    memory, first = SearchedMemory(table := pa.table(columns, schema=SCHEMA)), slice(0, PAGE_SIZE)
    corrections = [Correction(source, f"{target}!") for source, target in rows[:CORRECTIONS]]
    jobs = {
        "finding_conflicts_once": lambda: SearchedMemory(table).conflicts(first),
        "search_rare": lambda: memory.search("symbolleiste", first),
        "search_common": lambda: memory.search("e", first),
        "search_empty": lambda: memory.search("", first),
        "last_page": lambda: memory.search("", slice(count - PAGE_SIZE, count)),
        "translations_of_a_page": lambda: memory.translations(corrections[first]),
        "after_corrections": lambda: memory.after(Lacking(corrections), patterns.protected()).conflicts(first),
    }
    figures: dict[str, float] = {"entries": count, "megabytes": table.nbytes // 10**6}
    for name, job in jobs.items():
        started = time.process_time()
        job()
        figures[name] = round(time.process_time() - started, 3)
    print(json.dumps(figures))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0)
