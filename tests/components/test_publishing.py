import random
import shutil
import subprocess
import sys
import time

import pytest

from components.release.commit import finish_commit
from components.release.delivery import NotServedError, deliver, verify
from components.release.overruling import rollback
from components.release.upkeep.prune import prune
from components.workspace.folders import Workspace
from components.workspace.records import read_records
from model.errors import InputError
from serving.files import children, files_under, place, write_bytes
from serving.version import versions_in

ENDLESS_PUBLISHING = """
import sys
from pathlib import Path
from components.release.overruling import rollback
from components.workspace.folders import Workspace
from pipeline.config import load_job
workspace = Workspace(load_job(Path("job.yaml")))
with workspace.locked():
    print("ready", flush=True)
    while True:
        rollback(workspace, to=1)
"""


def add_drop(project, generated, number, **options):
    project.write(f"corpus/drop-{number}.tsv", generated[400 + 10 * number : 410 + 10 * number])
    return project.run(**options)


def contents(folder):
    return {file.parts[len(folder.parts) :]: file.read_bytes() for file in files_under(folder)}


def test_a_kill_while_publishing_leaves_only_whole_versions_each_with_its_record(served, generated):
    add_drop(served, generated, 0)
    workspace, delays = served.workspace, random.Random(0)
    for _ in range(10):
        with subprocess.Popen([sys.executable, "-P", "-c", ENDLESS_PUBLISHING], stdout=subprocess.PIPE) as process:
            assert process.stdout.readline()  # So the last one's lock blocks nothing.
            time.sleep(delays.uniform(0.02, 0.1))
            process.kill()

        numbered = [child for child in children(workspace.serving) if child.name.isdecimal() and child.name != "2"]
        assert all(contents(child) == contents(workspace.version(1).path) for child in numbered)
    finish_commit(workspace)

    assert [record.version for record in read_records(workspace)] == list(range(1, workspace.served_version() + 1))


@pytest.mark.parametrize("first_passes", [True, False])
def test_two_runs_that_no_lock_separates_give_one_verdict(served, generated, first_passes):
    served.write("corpus/b.tsv", generated[400:410])
    first, second = served.plan(), served.plan()
    served.carry_out(first, first_passes)

    with pytest.raises(InputError, match="Run again"):
        served.carry_out(second)
    served.carry_out(first, first_passes)  # A retried task changes nothing.

    assert len(read_records(served.workspace)) == 2
    assert served.workspace.served_version() == 1 + first_passes


@pytest.mark.parametrize("remote", [False, True])
def test_publish_to_follows_publishing_rollback_and_pruning(served, generated, request, remote):
    to = place(f"{request.getfixturevalue('bucket')}/m" if remote else str(served.folder / "models/m"))
    served.overrides = [f"publish.to={to}", "keep.versions=2"]
    workspace = served.workspace
    for change in (
        lambda: add_drop(served, generated, 0),
        lambda: add_drop(served, generated, 1),
        lambda: rollback(workspace),
    ):
        change()
        prune(workspace)
        deliver(workspace)

        assert {number: contents(path) for number, path in versions_in(to).items()} == {
            number: contents(path) for number, path in versions_in(workspace.serving).items()
        }
    assert list(versions_in(to)) == [3, 4]


def test_publish_to_never_touches_another_models_versions(served):
    foreign = shutil.copytree(served.workspace.version(1).path, served.folder / "models/7")

    with pytest.raises(InputError, match="not published from this workspace"):
        deliver(Workspace(served.job("publish.to=models")))

    assert children(foreign.parent) == [foreign]


def test_in_an_object_store_a_half_copied_version_is_no_version_and_its_number_is_spent(project, generated, bucket):
    project.overrides = [f"workspace={bucket}/workspace"]
    project.run()
    workspace = project.workspace
    write_bytes(workspace.serving / ".highest", b"2")
    write_bytes(workspace.version(2).weights, b"cut off")
    assert workspace.served_version() == 1

    add_drop(project, generated, 0)
    prune(workspace)

    assert [child.name for child in children(workspace.serving)] == [".highest", "1", "3"]


def test_verify_waits_for_the_version_and_names_the_url_when_it_never_comes(served, webhook):
    webhook.status = 404
    settings = f"publish={{verify_url: '{webhook.url}/v1/models/m', verify_seconds: 1}}"

    with pytest.raises(NotServedError, match=r"/v1/models/m/versions/1:predict did not answer .*HTTP 404"):
        verify(Workspace(served.job(settings)))

    assert len(webhook.received) > 1
