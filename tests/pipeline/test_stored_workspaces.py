"""What earlier releases wrote must keep working."""

import itertools
import json

import pytest

from components.release.overruling import rollback
from components.workspace.folders import Workspace
from components.workspace.records import read_records
from pipeline import local
from pipeline.config import load_job
from pipeline.demo.project import write_pairs
from serving.client import RemoteModel, detailed, translate
from serving.engines.loading import load_model
from serving.version import NEWEST_FORMAT_VERSION
from tests.forking import running_server
from tests.pipeline.store_workspace import STORED, unpack


def test_every_format_has_a_stored_workspace():
    assert {path.name for path in STORED.iterdir()} == {f"format-{n + 1}.tar.xz" for n in range(NEWEST_FORMAT_VERSION)}


def test_format_1_serves_and_is_unchanged_in_another_folder(tmp_path):
    config = unpack(1, tmp_path)

    with running_server(config) as url:
        assert list(translate(RemoteModel(url), ["你爱数学吗？"])) == ["Do you love mathematics?"]
    assert local.run(load_job(config)).status == "unchanged"


@pytest.mark.slow
def test_format_1_warm_starts_and_rolls_back_in_another_folder(tmp_path):
    job = load_job(unpack(1, tmp_path))
    workspace = Workspace(job)
    assert local.run(job).status == "unchanged"

    known = (line.split("\t") for line in (tmp_path / "corpus/generated-0.tsv").read_text().splitlines())
    write_pairs(tmp_path / "corpus/new.tsv", ((f"是的{zh}", f"Yes. {en}") for zh, en in itertools.islice(known, 600)))
    record = local.run(load_job(tmp_path / "job.yaml", ["training.finetune_steps=120"]))

    earlier = record.sets[-1]
    assert (record.status, record.work, record.version, record.parent) == ("published", "finetune", 3, 2)
    assert record.new_pairs == 600 - 2 * 30
    assert earlier.pairs == read_records(workspace)[1].pairs["test"]  # No pair has moved between splits.

    restored = [workspace.version(rollback(workspace).version).manifest().run for _ in range(2)]
    assert restored == [2, 1]


@pytest.mark.parametrize("format_version", [2, 3, 4])
def test_the_default_project_opens_with_its_memory_corrections_glossary_and_engine(tmp_path, generated, format_version):
    job = load_job(unpack(format_version, tmp_path))
    model = load_model(Workspace(job).version(3).path, warm_up=False)

    approved, corrected, with_term = detailed(model, [generated[0].chinese, "你好 %s", "我爱咖啡。"])

    assert (approved.translation, approved.origin) == (generated[0].english, "memory")
    assert (corrected.translation, corrected.origin) == ("Hello, %s", "memory")
    assert ("espresso" in with_term.translation, model.searched.total()) == (True, 1)
    record = local.run(job)
    assert (record.status, record.corrections, record.pending) == ("unchanged", {"given": 2, "served": 2}, [])


@pytest.mark.slow
@pytest.mark.parametrize("format_version", [2, 3, 4])
def test_the_default_project_trains_on_and_rolls_back_with_todays_memory(
    tmp_path, generated, transloom, format_version
):
    config = unpack(format_version, tmp_path)
    workspace = Workspace(load_job(config))
    pretrained, trained = (workspace.version(number).weights_digest() for number in (1, 2))
    write_pairs(tmp_path / "corpus/new.tsv", generated[3_000:3_600])
    write_pairs(tmp_path / "corrections/more.tsv", [("再见", "Goodbye")])
    settings = ["--set=training.finetune_steps=30", "--set=gate={require: no_regression, tolerance: 50}"]

    result = json.loads(transloom("run", config, "--json", *settings).stdout)

    assert (result["status"], result["work"], result["fell_back"], result["version"]) == (
        "published",
        "finetune",
        False,
        5,
    )
    assert result["sets"][-1]["pairs"] == read_records(workspace)[1].pairs["test"]  # No pair has moved between splits.
    for weights in (trained, pretrained):
        restored = workspace.version(json.loads(transloom("rollback", config, "--json").stdout)["version"])
        answers = translate(load_model(restored.path, warm_up=False), ["再见", "你好 %s", generated[3_000].chinese])
        assert (restored.weights_digest(), [*answers]) == (weights, ["Goodbye", "Hello, %s", generated[3_000].english])
