"""State that is cut off or missing, and names that are awkward."""

import os
import shutil
import sqlite3
from contextlib import closing

import apache_beam as beam
import pytest
from click.testing import CliRunner

from components.corpus.hashing import source_key
from components.release.delivery import deliver
from components.release.overruling import rollback
from components.release.upkeep.prune import prune
from components.steps.tokenize.encode import training_tokens
from components.steps.vocabulary.choose import choose_tokenizer
from components.workspace.records import read_records
from model.errors import InputError
from pipeline import local
from pipeline.cli.main import transloom
from serving.files import children, files_under, matching, place, remove, write_bytes
from serving.version import VersionFolder, versions_in
from tests.components.conftest import Project

STATE = "workspace/state/m"
KINDS = [
    "workspace/workspace.json",
    *(f"workspace/serving/m/{version}/{file}" for version in (1, 2) for file in ("saved_model.pb", "*/manifest.json")),
    *(f"workspace/serving/m/2/*/{file}" for file in ("weights.npz", "pair_hashes.npz", "ledger.parquet")),
    *(f"{STATE}/runs/00000{run}.json" for run in (1, 3)),
    *(f"{STATE}/{file}" for file in ("ledger.parquet", "run_index.json", "latest_attempt.json", "metadata.sqlite")),
    *(f"{STATE}/{file}" for file in ("current_inputs.json", "current_pairs.npz", "selected_pairs.npz")),
    *(
        f"{STATE}/{file}"
        for file in ("publishing.json", "leases/*.json", "surveys/*.npz", "candidates/3/*/weights.npz")
    ),
    *(
        f"{STATE}/pairs/*/{file}"
        for file in ("part-*", "left_out.json", "_complete", "signs*/part-*", "masked*/part-*")
    ),
    f"{STATE}/snapshots/*/part-*",
]


@pytest.fixture(scope="module")
def history(tmp_path_factory, generated):
    """Two versions, a rejected candidate, and a file that Plan has read and Ingest has not."""
    project = Project(tmp_path_factory.mktemp("history"))
    for number, (start, end) in enumerate([(0, 200), (200, 240), (240, 280)]):
        project.write(f"corpus/{number}.tsv", generated[start:end])
        project.run(passes=number < 2)
    workspace = project.workspace
    prune(workspace)
    project.write("corpus/3.tsv", generated[280:320])
    project.plan()
    workspace.lease_for_run("ended", "Airflow", starts_run=True).release()
    shutil.copy(workspace.records / "000002.json", workspace.intent)  # As a kill just after publishing leaves it.
    with closing(sqlite3.connect(workspace.metadata)) as database, database:
        database.execute("CREATE TABLE lineage AS SELECT zeroblob(100000)")
    return project


@pytest.mark.parametrize("damage", ["truncate", "delete"])
@pytest.mark.parametrize("pattern", KINDS)
def test_damage_gives_no_traceback_serves_no_damaged_version_and_trains_on_no_held_out_pair(
    history, tmp_path, pattern, damage
):
    project = Project(shutil.copytree(history.folder, tmp_path / "copy"))
    project.overrides = [f"publish.to={tmp_path / 'published'}"]
    damaged = list(project.folder.glob(pattern))
    assert damaged
    for file in damaged:
        os.truncate(file, file.stat().st_size // 2) if damage == "truncate" else file.unlink()
    errors = []

    for command in ("history", "report", "prune", "rollback", "promote --run 3"):
        arguments = [*command.split(), str(project.folder / "job.yaml"), f"--set={project.overrides[0]}"]
        errors.append(CliRunner().invoke(transloom, arguments).exception)
        if command == "prune":  # Before the other commands publish.
            try:
                project.run(passes=False)
                held_out = {source_key(source) for source, _ in history.held_out}
                assert not held_out & {source_key(source) for source, _ in project.trained}
                assert len(project.trained | project.held_out) == 320
            except InputError as error:
                assert any(file.name in str(error) for file in damaged)  # noqa: PT017

    assert all(isinstance(error, InputError | None) for error in errors), errors
    published = [VersionFolder(path) for path in versions_in(tmp_path / "published").values()]
    new = [
        VersionFolder(path)
        for number, path in versions_in(project.folder / "workspace/serving/m").items()
        if number > 2
    ]
    assert all(version.is_whole() for version in published + new)


def test_a_lost_ledger_is_restored_exactly_and_caches_are_rebuilt(history, tmp_path):
    project = Project(shutil.copytree(history.folder, tmp_path / "copy"))
    workspace = project.workspace
    ledger = workspace.ledger.read_bytes()
    remove(workspace.ledger)
    for file in (*files_under(workspace.pairs), *files_under(workspace.file_hashes), workspace.run_index):
        os.truncate(file, 10)
    write_bytes(workspace.records / "._000001.json", b"\0\5\x16\7")  # As macOS leaves them.

    plan = project.plan()

    assert workspace.ledger.read_bytes() == ledger
    assert project.carry_out(plan).pairs == {"train": 288, "dev": 16, "test": 16}


def test_damaged_token_ids_are_made_again(project):
    def token_ids():
        project.carry_out(plan := project.plan(fresh=True), passes=False)
        tokenizer = choose_tokenizer(plan, project.selection)
        return list(training_tokens(plan, project.selection, tokenizer, beam.Pipeline("FnApiRunner")))

    before = token_ids()
    (part,) = project.workspace.tokens.glob("*/*/part-*")
    os.truncate(part, 100)

    assert token_ids() == before


def test_a_damaged_version_is_never_restored_and_never_displaces_a_whole_one(served, generated):
    for number in (1, 2):
        served.write("corpus/a.tsv", generated[: 400 + number])
        served.run()
    served.overrides = ["keep.versions=1", "publish.to=published"]
    workspace = served.workspace
    os.truncate(workspace.version(3).weights, 1_000)

    for command in (prune, deliver, lambda _: served.plan()):
        with pytest.raises(InputError, match=r"3/assets.extra/weights.npz is damaged.*rollback"):
            command(workspace)
    assert (list(versions_in(workspace.serving)), children(served.folder / "published")) == ([1, 2, 3], [])

    assert rollback(workspace).version == 4
    with pytest.raises(InputError, match=r"weights\.npz is damaged"):
        rollback(workspace, to=3)


def test_publish_to_gets_a_rollback_from_a_damaged_version_and_keeps_a_whole_copy(served, generated):
    served.overrides = ["publish.to=published", "keep.versions=2"]
    workspace, published = served.workspace, served.folder / "published"
    served.write("corpus/a.tsv", generated[:401])
    served.run()
    deliver(workspace)
    os.truncate(workspace.version(2).manifest_path, 10)

    rollback(workspace, to=1)
    deliver(workspace)
    os.truncate(VersionFolder(published / "3").weights, 10)
    remove(workspace.version(1).path)
    deliver(workspace)

    assert {number: VersionFolder(path).is_whole() for number, path in versions_in(published).items()} == {
        2: True,
        3: True,
    }


def test_a_file_may_have_any_name_and_a_folder_is_no_pattern(tmp_path, generated):
    (folder := tmp_path / "Project [2024] *").mkdir()
    project = Project(folder)
    project.write(os.fsdecode(b"corpus/\xdcbersicht \x1b[2J.tsv"), generated[:100])
    project.write(os.fsdecode(b"corpus/\xdcbersicht.docx"), [])
    for side, suffix in enumerate(("zh", "en")):
        (folder / f"sides-1.{suffix}").write_text("".join(f"{pair[side]}\n" for pair in generated[100:120]))
    train = "[corpus/*, {source: sides-*.zh, target: sides-*.en}]"
    (folder / "job.yaml").write_text((folder / "job.yaml").read_text().replace("corpus", train))

    assert sum(project.run().pairs.values()) == 120
    record = local.run(project.job())

    assert record.status == "unchanged"
    assert record.warnings == [f"Skipped {folder}/corpus/\\xdcbersicht.docx: by its name it is not a corpus."]
    assert f"{folder}/corpus/\\xdcbersicht \\x1b[2J.tsv" in project.record.files


def test_a_folder_in_an_object_store_is_no_pattern_either(bucket):
    for name in ("v[2]/a.tsv", "v2/a.tsv"):
        write_bytes(place(f"{bucket}/{name}"), b"text")

    assert matching(f"{bucket}/v[2]/*.tsv") == [place(f"{bucket}/v[2]/a.tsv")]
    remove(place(f"{bucket}/v[2]"))
    assert files_under(place(bucket)) == [place(f"{bucket}/v2/a.tsv")]


def test_a_run_reads_as_few_records_after_a_thousand_runs_as_after_ten(served, monkeypatch):
    workspace, path_type = served.workspace, type(served.folder)
    read_bytes, iterdir, reads = path_type.read_bytes, path_type.iterdir, []
    monkeypatch.setattr(path_type, "read_bytes", lambda path: reads.append(path.parent) or read_bytes(path))
    monkeypatch.setattr(path_type, "iterdir", lambda path: reads.extend([path] * 10_000) or iterdir(path))

    def reads_in_run(number):
        latest = read_records(workspace)[-1]
        for run in range(latest.run + 1, number - 1):
            text = (workspace.records / f"{latest.run:06d}.json").read_text()
            (workspace.records / f"{run:06d}.json").write_text(text.replace(f'"run": {latest.run}', f'"run": {run}'))
        local.run(served.job())
        reads.clear()
        assert local.run(served.job()).run == number
        return reads.count(workspace.records)

    local.run(served.job())
    assert reads_in_run(10) == reads_in_run(1_000) < 100
