"""What holds the corpus's text is its owner's alone, until the owner shares it."""

import os

import pytest

from components.release.delivery import deliver
from components.workspace.folders import Workspace


@pytest.fixture(autouse=True)
def usual_umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


def open_to(others, folder):
    """Returns the files that a user with these bits of the mode can read, once it has reached the folder."""
    if not folder.stat().st_mode & others & (0o011 if folder.is_dir() else 0o044):
        return []
    return [file for child in folder.iterdir() for file in open_to(others, child)] if folder.is_dir() else [folder]


def test_a_workspace_and_what_it_publishes_are_closed_and_a_mounted_folder_of_versions_is_not(served):
    workspace, published = Workspace(served.job("publish.to=out/m")), served.folder / "out"
    deliver(workspace)

    assert open_to(0o077, workspace.root) == open_to(0o077, published) == []
    for versions in (workspace.serving, published / "m/1"):
        assert sorted(open_to(0o007, versions)) == sorted(file for file in versions.rglob("*") if file.is_file())


def test_a_workspace_that_its_owner_has_shared_stays_so(served, generated):
    served.workspace.root.chmod(0o755)
    served.write("corpus/b.tsv", generated[400:500])
    served.run()

    assert served.workspace.version(2).graph in open_to(0o007, served.workspace.root)


@pytest.mark.parametrize(("before", "after"), [(0o755, 0o700), (0o775, 0o700), (0o2775, 0o2770), (0o750, 0o750)])
def test_a_folder_that_exists_is_closed_unless_it_was_made_for_a_group(project, before, after):
    (root := project.workspace.root).joinpath("state").mkdir(parents=True)
    root.chmod(before)

    project.plan()

    assert root.stat().st_mode & 0o7777 == after


def test_in_a_folder_with_the_users_own_files_only_ours_are_closed(project):
    project.folder.chmod(0o755)

    project.plan("workspace=.")

    readable = {file.name for file in open_to(0o007, project.folder)}
    assert readable == {"job.yaml", "a.tsv", "workspace.json", ".closed"}
