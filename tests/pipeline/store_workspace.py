"""Writes the workspace that stands for the current format. One that has been released is never written again."""

import itertools
import tarfile
import tempfile
from pathlib import Path

from components.store.workspace import FORMAT_VERSION
from pipeline import local
from pipeline.config import load_job
from pipeline.demo.project import distinct_pairs, write_pairs

CONFIG = """\
name: stored
languages: {source: zh, target: en}
data: {train: corpus, settle_seconds: 0}
vocabulary: {size: 640}
model: {layers: 1, width: 32, feed_forward: 64, heads: 2}
training: {steps: 1200, batch_tokens: 512, learning_rate: 0.015}
"""


def anonymous(member):
    if Path(member.name).name not in ("logs", "artifacts"):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)
    return None


def main():
    pairs = list(itertools.islice(distinct_pairs(), 3_000))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "job.yaml").write_text(CONFIG)
        for has_question in (False, True):
            part = (pair for pair in pairs if ("吗" in pair.chinese) == has_question)
            write_pairs(folder / f"corpus/generated-{int(has_question)}.tsv", part)
            assert local.run(load_job(folder / "job.yaml")).status == "published"
        with tarfile.open(Path(__file__).with_name("stored") / f"format-{FORMAT_VERSION}.tar.xz", "x:xz") as archive:
            archive.add(folder, ".", filter=anonymous)


if __name__ == "__main__":
    main()
