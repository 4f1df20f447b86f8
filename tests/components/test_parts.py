"""Weights, decoding and memory each go their own way through runs, rollbacks, promotions and pruning."""

import shutil

import pytest

from components.release.corrections import publish_corrections
from components.release.delivery import deliver
from components.release.overruling import promote, rollback
from components.release.upkeep.erase import holding_removed_text
from components.release.upkeep.monitoring import unfinished_since
from components.workspace.records import public_fields, read_records
from model.errors import InputError
from pipeline import local
from serving.savedmodel.replacing import entries_of
from serving.version import VersionFolder, versions_in
from tests.components.conftest import SMALL, served_memory


@pytest.fixture
def team(project):
    (project.folder / "corrections").mkdir()
    project.write("terms.tsv", [("茶", "tea")])
    project.overrides = [*SMALL, "memory.exact=true", "data.corrections=corrections", "decoding.glossary=terms.tsv"]
    project.run()
    return project


def served(team):
    return team.workspace.version(team.workspace.served_version()).manifest()


def outcomes(record):
    return [verdict.outcome for verdict in record.parts.values()]


def correct(team, number):
    team.write(f"corrections/{number}.tsv", [(f"第 {'一' * number} 句", f"Sentence {'I' * number}")])
    return team.run_whole()


def test_corrections_prune_neither_the_weights_for_a_rollback_nor_a_candidate(team, generated):
    team.overrides.append("keep={versions: 2, runs: 2}")
    team.write("corpus/b.tsv", generated[400:420])
    team.run_whole()
    team.write("corpus/c.tsv", generated[420:440])
    rejected = team.run_whole(passes=False)
    for number in range(1, 6):
        correct(team, number)

    assert list(versions_in(team.workspace.serving)) == [1, 7, 8]
    rollback(team.workspace)
    assert (served(team).weights_digest, len(served_memory(team))) == ("of-run-1", 445)
    promote(team.workspace, rejected.run, "")
    assert (served(team).weights_digest, len(served_memory(team))) == ("of-run-3", 445)


def test_a_promotion_keeps_later_corrections_and_a_later_glossary(team, generated):
    team.write("corpus/b.tsv", generated[400:420])
    rejected = team.run_whole(passes=False)
    team.write("terms.tsv", [("茶", "green tea")])
    team.run_whole()
    correct(team, 1)

    promoted = promote(team.workspace, rejected.run, "")

    assert (served(team).weights_digest, served(team).glossary) == ("of-run-2", {"茶": "green tea"})
    assert served_memory(team)["第 一 句"] == "Sentence I"
    assert (outcomes(promoted), promoted.corrections) == (
        ["passed", "unchanged", "unchanged"],
        {"given": 1, "served": 1},
    )
    assert (team.run_whole().status, team.run_whole().pending) == ("unchanged", [])


def test_a_rejected_glossary_blocks_no_correction_and_is_not_tried_again(team):
    team.write("terms.tsv", [("茶", "coffee")])
    assert outcomes(team.run_whole(passes=False)) == ["unchanged", "rejected", "unchanged"]
    team.write("corrections/a.tsv", [("你好", "Hello")])

    record = local.run(team.job())

    assert (record.status, outcomes(record)) == ("published", ["unchanged", "rejected", "passed"])
    assert (served_memory(team)["你好"], served(team).glossary) == ("Hello", {"茶": "tea"})
    assert [pending.change for pending in record.pending] == ["decoding"]
    assert {*public_fields(team.workspace, record)["parts"]["memory"]} == {"key", "outcome", "reason"}


def test_a_removal_and_a_correction_are_served_and_delivered_before_the_training(team, generated):
    gone = min(team.trained)
    team.write("corpus/a.tsv", [pair for pair in generated[:420] if pair != gone])
    team.write("corrections/a.tsv", [("你好", "Hello")])
    team.overrides.append("publish.to=models")

    publish_corrections(team.plan(), ends_run=False)  # And the training is killed.

    delivered = dict(zip(*entries_of(VersionFolder(team.folder / "models/2")), strict=True))
    assert delivered == served_memory(team) == dict({*generated[:400], ("你好", "Hello")} - {gone})
    assert unfinished_since(team.workspace, read_records(team.workspace))
    assert (team.run().decision.work, outcomes(team.record)) == ("retrain", ["passed", "unchanged", "passed"])


def test_a_pair_that_is_put_back_after_a_killed_run_is_served_again(team, generated):
    team.write("corpus/a.tsv", generated[1:400])
    publish_corrections(team.plan(), ends_run=False)
    team.write("corpus/a.tsv", generated[:400])

    assert team.run_whole().work == "export"
    assert served_memory(team) == dict(generated[:400])


def test_a_rollback_serves_no_removed_text_and_loses_no_correction(team, generated):
    private = min(team.trained)
    team.write("corpus/a.tsv", kept := [pair for pair in generated[:400] if pair != private])
    team.overrides.append("publish.to=models")
    team.run_whole()
    correct(team, 1)

    record = rollback(team.workspace)
    deliver(team.workspace)

    expected = dict([*kept, ("第 一 句", "Sentence I")])
    assert (served(team).weights_digest, served_memory(team)) == ("of-run-1", expected)
    assert set(entries_of(VersionFolder(team.folder / f"models/{record.version}"))[0]) == {*expected}
    assert [pending.change for pending in record.pending] == ["removed_pairs"]
    assert [folder.path.name for folder in holding_removed_text(team.workspace)] == ["1"]
    assert team.run_whole().pending == record.pending


def test_a_rejected_training_keeps_no_translation_out_of_the_memory(team, generated):
    team.write("corpus/b.tsv", generated[400:2_034])

    record = team.run_whole(passes=False)

    assert (record.status, record.kept_weights) == ("published", True)
    assert outcomes(record) == ["rejected", "unchanged", "passed"]
    assert (served(team).weights_digest, served_memory(team)) == ("of-run-1", dict(generated[:2_034]))
    with pytest.raises(InputError, match="no parent with other weights or decoding"):
        rollback(team.workspace)


def test_the_latest_correction_wins_however_often_an_earlier_one_was_given(team):
    answers = []
    for rows in ("aa", "aau", "aaua", "ua", "uau", "ua"):
        team.write("corrections/a.tsv", [("应用", {"a": "Apply", "u": "Use"}[row]) for row in rows])
        team.run_whole()
        answers.append(served_memory(team)["应用"])

    assert answers == ["Apply", "Use", "Apply", "Apply", "Use", "Apply"]


def test_deleting_a_correction_brings_back_the_pair_that_it_had_overruled(team, generated):
    source, target = generated[0]
    team.write("corrections/a.tsv", [(source, "Otherwise.")])
    team.run_whole()
    (team.folder / "corrections/a.tsv").unlink()

    assert team.run_whole().pending == []
    assert served_memory(team)[source] == target


def test_manual_publishing_holds_a_drop_but_no_correction(team, generated):
    team.overrides.append("gate.publish=manual")
    team.write("corpus/b.tsv", generated[400:420])
    held = team.run_whole()
    assert (held.status, held.awaits_approval, outcomes(held)) == ("rejected", True, ["held", "unchanged", "held"])
    assert (correct(team, 1).status, len(served_memory(team))) == ("published", 401)

    assert promote(team.workspace, held.run, "").pending == []

    assert (served(team).weights_digest, len(served_memory(team))) == ("of-run-2", 421)
    assert team.run_whole().status == "unchanged"


def test_manual_publishing_holds_the_first_version_too(project):
    project.run("gate.publish=manual")

    assert (project.record.status, project.record.version) == ("rejected", None)
    assert project.plan("gate.publish=manual").unchanged_because
    assert promote(project.workspace, 1, "").version == 1
    assert project.run_whole("gate.publish=manual").pending == []


def test_a_held_memory_is_promoted_alone_as_it_was_held_but_for_pairs_deleted_since(team, generated):
    team.overrides.append("gate.publish=manual")
    revised = (generated[0].chinese, "Revised.")
    team.write("corpus/b.tsv", [revised, *generated[400:420]])
    held = team.run_whole(passes=False)
    team.write("corpus/b.tsv", [revised, *generated[400:419]])
    with pytest.raises(InputError, match="only these parts to promote: weights, memory"):
        promote(team.workspace, held.run, "", ["decoding"])

    promote(team.workspace, held.run, "", ["memory"])

    assert (served(team).weights_digest, served_memory(team)) == ("of-run-1", dict([*generated[:419], revised]))


def test_a_held_part_is_built_again_if_its_candidate_is_gone(team, generated):
    team.overrides.append("gate.publish=manual")
    team.write("corpus/b.tsv", generated[400:420])
    shutil.rmtree(team.workspace.candidates / str(team.run_whole().run))

    assert team.run_whole().parts_to_promote == ["weights", "memory"]


def test_after_a_rollback_from_a_damaged_version_the_next_run_mends_the_memory(team, generated):
    team.write("corpus/b.tsv", generated[400:420])
    team.workspace.version(team.run_whole().version).graph.write_bytes(b"cut off")

    assert [pending.change for pending in rollback(team.workspace, 1).pending] == ["new_pairs", "memory"]
    assert (team.run_whole().work, len(served_memory(team))) == ("export", 420)
    assert correct(team, 1).bleu is not None


def test_a_rejected_fresh_start_with_another_shape_blocks_no_correction(team):
    team.overrides.append("model.width=32")
    team.run(passes=False, fresh=True)

    assert correct(team, 1).corrections == {"given": 1, "served": 1}


def test_corrections_that_go_through_the_whole_graph_leave_no_candidate(team):
    team.write("corrections/a.tsv", [("你好", "Hello")])

    team.run()

    assert (team.record.status, team.record.parent, team.record.version) == ("published", 1, 2)
    assert not team.workspace.candidates.exists()


def test_a_pair_that_arrived_under_a_correction_is_served_once_that_is_deleted(team):
    team.write("corrections/a.tsv", [("你好", "Hello")])
    team.run_whole()
    team.write("corpus/b.tsv", [("你好", "Good day")])
    team.run_whole()
    (team.folder / "corrections/a.tsv").unlink()

    team.run_whole()

    assert served_memory(team)["你好"] == "Good day"


def test_the_last_correction_can_be_deleted_from_a_memory_of_corrections_alone(project):
    project.write("fixes/a.tsv", [("你好", "Hello")])
    project.overrides = ["data.corrections=fixes"]
    project.run()
    (project.folder / "fixes/a.tsv").unlink()

    assert (project.run_whole().memory, served_memory(project)) == ({"entries": 0}, {})
