"""What earlier releases wrote must keep working."""

import itertools
import tarfile
from pathlib import Path

import pytest

from components.store.records import read_records
from components.store.versions import rollback
from components.store.workspace import FORMAT_VERSION, Workspace
from pipeline import local
from pipeline.cli.demo import running_server
from pipeline.config import load_job
from pipeline.demo.project import write_pairs
from serving.client import RemoteModel, translate


@pytest.mark.parametrize("format_version", range(1, FORMAT_VERSION + 1))
def test_a_stored_workspace_serves_warm_starts_and_rolls_back_in_another_folder(format_version, tmp_path):
    with tarfile.open(Path(__file__).with_name("stored") / f"format-{format_version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    job = load_job(tmp_path / "job.yaml")
    workspace = Workspace(job)

    with running_server(tmp_path / "job.yaml") as url:
        assert list(translate(RemoteModel(url), ["你爱数学吗？"])) == ["Do you love mathematics?"]
    assert local.run(job).status == "unchanged"

    known = (line.split("\t") for line in (tmp_path / "corpus/generated-0.tsv").read_text().splitlines())
    write_pairs(tmp_path / "corpus/new.tsv", ((f"是的{zh}", f"Yes. {en}") for zh, en in itertools.islice(known, 600)))
    record = local.run(job)

    earlier = record.sets[-1]
    assert (record.status, record.work, record.version, record.parent) == ("published", "finetune", 3, 2)
    assert record.new_pairs == 600 - 2 * 30
    assert earlier.pairs == read_records(workspace)[1].pairs["test"]  # No pair has moved between splits.

    restored = [workspace.version(rollback(workspace).version).manifest().run for _ in range(2)]
    assert restored == [2, 1]
