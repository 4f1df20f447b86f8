"""Writes the workspace that stands for the current format. One that has been released is never written again.

Its configuration is the one that `init` writes, with a glossary and a tiny checkpoint in the place of `auto`.
"""

import itertools
import tarfile
import tempfile
from pathlib import Path

from pipeline import local
from pipeline.config import load_job
from pipeline.demo.project import distinct_pairs, write_pairs
from serving.version import NEWEST_FORMAT_VERSION
from tests.checkpoints import write_marian

STORED = Path(__file__).with_name("stored")
CONFIG = """\
name: stored
languages: {source: zh, target: en}
data: {train: corpus, corrections: corrections, settle_seconds: 0}
model: {pretrained: base}
memory: {exact: true, fuzzy: true}
decoding: {engine: ctranslate2, glossary: terms.tsv, max_output_length: 30}
training: {steps: 1200, batch_tokens: 512, learning_rate: 0.01}
"""


def unpack(format_version, folder):
    """Returns the path of the stored project's configuration."""
    with tarfile.open(STORED / f"format-{format_version}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "job.yaml"


def anonymous(member):
    if Path(member.name).name not in ("logs", "artifacts"):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)
    return None


def main():
    pairs = list(itertools.islice(distinct_pairs(), 3_000))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def publish():
            assert local.run(load_job(folder / "job.yaml")).status == "published"

        (folder / "job.yaml").write_text(CONFIG)
        write_marian(folder / "base", pairs)
        write_pairs(folder / "terms.tsv", [("咖啡", "espresso")])
        for empty in ("corpus", "corrections"):
            (folder / empty).mkdir()
        publish()
        write_pairs(folder / "corpus/generated-0.tsv", pairs)
        publish()
        write_pairs(
            folder / "corrections/fixes.tsv", [("你好 {name}", "Hello, {name}"), ("支付 500 元", "Pay 500 yuan")]
        )
        publish()
        with tarfile.open(STORED / f"format-{NEWEST_FORMAT_VERSION}.tar.xz", "x:xz") as archive:
            archive.add(folder, ".", filter=anonymous)


if __name__ == "__main__":
    main()
