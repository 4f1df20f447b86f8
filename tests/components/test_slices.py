"""A part of a public corpus is read as the whole is. With `SLICE_STEP=N`, one starts at every Nth line."""

import gzip
import os

import pytest

from components.corpus.readers import Corpus
from components.corpus.streams import Stream
from serving.settings import Languages

MOST_SLICES = 10  # Of each size, end to end from the first line.
# With the starts of the slices whose first rows read like a header. One that starts at `en`, `de` has one.
CORPORA = {
    "tatoeba-zh-en/train.tsv.gz": [],
    "tatoeba-zh-en/dev.tsv": [],
    "tatoeba-zh-en/test.tsv": [],
    "libreoffice-zh-en/help.tsv.gz": [9_233, 10_594, 11_088, 11_600, 16_214, 16_244, 16_264],
    **{f"kyoto-ja-en/part-{number}.tsv.gz": [] for number in range(3)},
    "software-en-de/train.tsv.gz": [2_294, 2_498, 10_947, 17_977, 27_200, 27_203, 30_705, 31_281],
    **{f"software-en-de/{name}.tsv": [] for name in ("dev", "test", "other-product")},
    "sap-en-de/post-edits.tsv": [],
}


@pytest.mark.parametrize("name", CORPORA)
def test_each_slice_gives_the_rows_that_the_whole_has_there(shared_data, tmp_path, name):
    def rows(path):
        languages = Languages(*name.partition("/")[0].split("-")[1:])
        return [row[1:] for row in Corpus((Stream(str(path)),), languages=languages).rows()]

    content = (shared_data / name).read_bytes()
    lines = (gzip.decompress(content) if name.endswith(".gz") else content).split(b"\n")[:-1]
    whole, part = rows(shared_data / name), tmp_path / "part.tsv"
    assert len(whole) == len(lines)

    step = int(os.environ.get("SLICE_STEP", 0))
    for size in (100, 700, 3_000):
        starts = range(0, len(lines), step or size)[: None if step else MOST_SLICES]
        for start in (*starts, *CORPORA[name]):
            part.write_bytes(b"\n".join(lines[start : start + size]) + b"\n")
            assert rows(part) == whole[start : start + size], (start, size)
