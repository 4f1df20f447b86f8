"""Corrections and removals that are published without a run, also beside one."""

import json
import subprocess
import sys

import pytest

from components.dataset.held import HeldPair, write_held
from components.release import commit
from components.release.amending import amend
from components.release.overruling import promote, rollback
from components.release.stamps import Stamp
from components.release.upkeep.monitoring import health
from components.release.upkeep.prune import prune
from components.workspace.correction_files import CorrectionFiles
from components.workspace.folders import Workspace
from components.workspace.records import read_records
from pipeline import local
from pipeline.config import load_job
from pipeline.correcting import EXCLUDED, StoredCorrections
from serving.corrections import Correction, Lacking
from serving.files import children, write_bytes
from serving.savedmodel.replacing import entries_of
from serving.version import versions_in
from tests.components.conftest import SMALL, served_memory
from tests.pipeline.store_workspace import unpack


@pytest.fixture
def new_team(project):
    (project.folder / "corrections").mkdir()
    project.overrides = [*SMALL, "memory.exact=true", "data.corrections=corrections", "keep.versions=2"]
    return project


@pytest.fixture
def team(new_team):
    new_team.run()
    return new_team


def stored(team):
    return StoredCorrections(CorrectionFiles.required(team.workspace), team.folder / "job.yaml")


def correct(team, *pairs, removals=()):
    stored(team).store([Correction(*pair) for pair in pairs], removals)
    return amend(team.workspace)


def served(team):
    return team.workspace.version(team.workspace.served_version())


def lacking(team):
    return stored(team).lacking_in(stored(team).contents_of(served(team)))


def test_the_latest_wins_back_and_forth_and_against_other_files(team):
    team.write("corrections/z.tsv", [("应用", "Apply")])
    team.run_whole()
    for target in ("Use", "Apply", "Use"):
        stored(team).store([Correction("应用", target)])
        assert lacking(team) == Lacking([Correction("应用", target)], [])
        amend(team.workspace)
        assert (served_memory(team)["应用"], lacking(team)) == (target, Lacking([], []))
    assert not amend(team.workspace).is_new
    assert team.run_whole().reason == "Nothing has changed since run 2."

    team.write("corrections/a.tsv", [("应用", "Employ")])
    team.run_whole()

    assert (served_memory(team)["应用"], lacking(team)) == ("Employ", Lacking([], []))


def test_a_stream_of_them_fills_no_disk_and_spares_the_rollback_and_the_verdicts(team, generated):
    team.write("corpus/b.tsv", generated[400:420])
    team.run_whole()
    team.write("corpus/c.tsv", generated[420:440])
    rejected = team.run_whole(passes=False)
    for number in range(4):
        correct(team, (f"第 {number} 句", f"Sentence {number}"))

    workspace = team.workspace
    assert list(versions_in(workspace.serving)) == [1, 2, 3, 6, 7]
    assert (len(children(workspace.snapshots)), children(workspace.staged), len(read_records(workspace))) == (1, [], 3)
    assert health(workspace, read_records(workspace))["served_age_seconds"] is not None
    assert team.run_whole().status == "unchanged"
    rollback(workspace)
    assert (served(team).weights_digest(), len(served_memory(team))) == ("of-run-1", 444)
    assert (lacking(team), Stamp.of(served(team)).amends) == (Lacking([], []), 0)
    promote(workspace, rejected.run, "")
    assert (served(team).weights_digest(), served_memory(team)["第 3 句"]) == ("of-run-3", "Sentence 3")


@pytest.mark.parametrize("passes", [True, False])
def test_a_training_keeps_what_is_published_beside_it(team, generated, passes):
    correct(team, ("早", "Morning"))
    team.write("corpus/b.tsv", generated[400:420])
    with team.workspace.running():
        plan = team.plan()
        correct(team, ("你好", "Hi"), removals=[generated[0]])
        team.write("corrections/a.tsv", [("你好", "Hello")])
        for number in range(2):
            correct(team, (f"第 {number} 句", f"Sentence {number}"))
        assert served_memory(team)["你好"] == "Hello"
        team.carry_out(plan, passes)

    corrections = {"早": "Morning", "你好": "Hello", "第 0 句": "Sentence 0", "第 1 句": "Sentence 1"}
    assert served_memory(team) == dict(generated[1:420]) | corrections
    assert served(team).weights_digest() == ("of-run-2" if passes else "of-run-1")
    assert (team.record.run, team.record.version, team.record.memory) == (2, 6, {"entries": 423})
    assert lacking(team) == Lacking([], [])


def test_the_first_version_has_those_that_came_during_its_training(new_team):
    assert correct(new_team, ("早", "Morning")).version is None
    plan = new_team.plan()
    assert correct(new_team, ("你好", "Hello")).version is None

    new_team.carry_out(plan)

    assert served_memory(new_team).items() >= {("早", "Morning"), ("你好", "Hello")}


def test_an_orchestrators_lease_and_another_process_that_runs_do_not_stop_them(team):
    hold = "import sys, filelock; lock = filelock.FileLock(sys.argv[1]); lock.acquire(); print(flush=True); input()"
    team.workspace.lease_for_run("attempt", "Airflow", starts_run=True)
    command = [sys.executable, "-c", hold, team.workspace.on_this_machine / "lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        amended = correct(team, ("你好", "Hello"))
        run.communicate(b"\n")

    assert (amended.version, served_memory(team)["你好"]) == (2, "Hello")


def test_an_unfinished_training_goes_on_with_the_plan_that_its_checkpoint_is_named_after(team, generated):
    correct(team, ("早", "Morning"))
    team.write("corpus/b.tsv", generated[400:420])
    killed = team.plan()
    write_bytes(team.workspace.checkpoints / "key.npz", b"")
    for number in range(3):
        correct(team, (f"第 {number} 句", f"Sentence {number}"))
    stored(team).store([Correction("你好", "Hello")])
    prune(team.workspace)

    plan = team.plan()

    assert (plan.baseline, repr(plan.fingerprint)) == (killed.baseline, repr(killed.fingerprint))
    assert served_memory(team)["你好"] == "Hello"
    team.carry_out(plan)
    assert (served(team).weights_digest(), len(served_memory(team))) == ("of-run-2", 425)


def test_a_removal_hides_its_entry_and_a_correction_brings_it_back(team, generated):
    stored(team).store(removals=[generated[3]])
    assert [list(served_memory(team).items())[entry] for entry in lacking(team).removed] == [generated[3]]
    amend(team.workspace)
    assert generated[3][0] not in served_memory(team)

    correct(team, generated[3])

    assert served_memory(team) == dict(generated[:400])


def test_neither_a_held_nor_an_excluded_correction_is_served(team):
    team.write("excluded.tsv", [("密", "secret")])
    team.overrides.append("data.exclude=excluded.tsv")
    amend(team.workspace)

    held = stored(team).store([Correction("密", "secret"), Correction("打开 %s", "Open")])

    assert (held[0], bool(held[1]), lacking(team)) == (EXCLUDED, True, Lacking([], []))
    amend(team.workspace)
    assert not served_memory(team).keys() & {"密", "打开 %s"}


def test_a_new_or_missing_training_file_changes_nothing(team, generated):
    (team.folder / "corpus/a.tsv").unlink()
    team.write("corpus/b.tsv", generated[400:420])

    correct(team, ("你好", "Hello"))

    assert served_memory(team) == dict([*generated[:400], ("你好", "Hello")])


def test_the_next_command_finishes_one_that_was_killed(team, monkeypatch):
    def killed(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(commit, "put_version", killed)
        with pytest.raises(KeyboardInterrupt):
            correct(team, ("你好", "Hello"))
    assert team.workspace.served_version() == 1

    assert (team.run_whole().status, served_memory(team)["你好"]) == ("unchanged", "Hello")


def test_a_held_pair_that_is_approved_is_served_and_no_longer_counted(team):
    pairs = [("早", "Morning"), ("晚", "Evening")]
    team.write("corpus/b.tsv", pairs)
    team.run_whole()
    write_held(team.workspace, [HeldPair(*pair, "b.tsv", 1, "It seems wrong.") for pair in pairs])

    correct(team, pairs[0])

    assert (team.run_whole().held, served_memory(team)["早"]) == ({"b.tsv": 1}, "Morning")


@pytest.mark.slow
@pytest.mark.parametrize("format_version", [2, 3])
def test_an_earlier_releases_workspace_is_corrected_without_a_run(tmp_path, transloom, format_version):
    workspace = Workspace(job := load_job(config := unpack(format_version, tmp_path)))
    (tmp_path / "fixes").mkdir()
    listed = (
        f"data.corrections={json.dumps([*(entry.path for entry in job.data.corrections), str(tmp_path / 'fixes')])}"
    )
    before = workspace.version(workspace.served_version())

    transloom("correct", config, "早", "Morning", "--set", listed, forked=False)

    after = workspace.version(workspace.served_version())
    assert {*zip(*entries_of(after), strict=True)} >= {*zip(*entries_of(before), strict=True), ("早", "Morning")}
    assert after.weights_digest() == before.weights_digest()
    assert local.run(load_job(config, [listed])).status == "unchanged"
