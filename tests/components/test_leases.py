"""Several writers of one name: commands, machines and an orchestrator's tasks."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from datetime import timedelta

import pytest

from components.release import commit
from components.release.overruling import rollback
from components.workspace import lease
from components.workspace.folders import Workspace
from components.workspace.records import read_records
from model.errors import InputError
from pipeline import local
from serving.files import create_exclusively, place
from serving.version import versions_in


@pytest.fixture
def machines(project, bucket, monkeypatch, tmp_path):
    """One workspace in an object store, as two machines see it. They share no file lock."""
    project.overrides, seen = [f"workspace={bucket}/workspace"], []
    for name in ("one", "other"):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / name))
        seen.append(Workspace(project.job()))
    return seen


def test_no_command_writes_between_the_tasks_of_an_orchestrators_run(served):
    workspace = served.workspace
    workspace.lease_for_run("first", "Airflow", starts_run=True)

    with pytest.raises(InputError, match=r"The Airflow run first is at work on m\. Wait for it.*delete .*leases"):
        local.run(served.job())
    with pytest.raises(InputError, match="The Airflow run first"):
        workspace.lease_for_run("other", "Kubeflow", starts_run=True)

    workspace.lease_for_run("second", "Airflow", starts_run=True)  # Its scheduler has given up the first.
    with pytest.raises(InputError, match="The Airflow run second"):
        workspace.lease_for_run("first", "Airflow", starts_run=False)
    workspace.lease_for_run("second", "Airflow", starts_run=False).release()
    assert local.run(served.job()).status == "unchanged"


def test_a_command_excludes_other_machines_until_it_ends_or_its_lease_expires(machines, monkeypatch):
    one, other = machines
    with one.locked(), pytest.raises(InputError, match=r"Another command, on .*, is at work"):
        other.locked().__enter__()
    with other.locked():
        assert lease.current(one.leases)

    lease.acquire(one.leases, lease.of_a_command(one._machine), one._machine)  # As a killed command leaves it.
    with one.locked():
        monkeypatch.setattr(lease, "COMMAND_TERM", timedelta(0))
    lease.acquire(one.leases, lease.of_a_command(one._machine), one._machine)
    with other.locked():
        assert len(list(one.leases.iterdir())) == 1


def test_a_holder_whose_lease_was_broken_cannot_end_the_next_one(project):
    workspace = project.workspace
    workspace.lease_for_run("earlier", "Airflow", starts_run=True)
    broken = workspace.lease_for_run("stopped", "Airflow", starts_run=True)
    broken.path.unlink()
    workspace.lease_for_run("next", "Kubeflow", starts_run=True)

    broken.release()

    assert lease.current(workspace.leases).lease.holder == "next"


@pytest.mark.parametrize("remote", [False, True])
def test_only_one_of_many_creates_a_file(request, tmp_path, remote):
    path = place(request.getfixturevalue("bucket")) / "claim" if remote else tmp_path / "claim"

    with ThreadPoolExecutor(1 if remote else 8) as threads:  # The test's S3 server is not atomic between threads.
        created = list(threads.map(lambda number: create_exclusively(path, b"%d" % number), range(8)))

    assert (sum(created), path.read_bytes()) == (1, b"%d" % created.index(True))


@pytest.mark.parametrize("during", ["copy_folder", "put_version"])
@pytest.mark.slow
def test_a_second_machine_that_publishes_during_an_upload_never_loses_a_version_or_its_record(
    project, machines, generated, monkeypatch, during
):
    one, other = machines
    for number in range(3):
        project.write("corpus/a.tsv", generated[: 400 + number])
        project.run()
    upload = getattr(commit, during)

    def interrupted(*arguments, **options):
        monkeypatch.setattr(commit, during, upload)
        rollback(other, to=1)
        upload(*arguments, **options)

    monkeypatch.setattr(commit, during, interrupted)
    with pytest.raises(InputError, match="Run again") if during == "copy_folder" else nullcontext():
        rollback(one, to=2)

    # Before its claim the first machine loses. After it, the second finishes that commit and then makes its own.
    restored = [1] if during == "copy_folder" else [2, 1]
    assert [one.version(number).manifest().run for number in versions_in(one.serving)] == [1, 2, 3, *restored]
    assert [record.version for record in read_records(one)] == list(versions_in(one.serving))
    assert all(one.version(number).is_whole() for number in versions_in(one.serving))
