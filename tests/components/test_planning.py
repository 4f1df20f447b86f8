"""What is new, what is held out and what work is chosen, over a workspace's life."""

import random

import numpy as np
import pytest

from components.corpus.hashing import source_key
from components.release.overruling import promote, rollback
from components.workspace.folders import Workspace
from model.errors import InputError


def test_every_row_is_trained_on_or_counted(project, generated):
    source, target = generated[0]
    project.write("test.tsv", [(f" {source}!", target), ("only a source", "")])
    project.write("corpus/b.tsv", [generated[1], ("", "x"), ("", ""), ("长" * 5_000, "long")])

    summary = project.run("data.test=test.tsv")

    assert summary.dropped == {"empty": 2, "too_long": 1, "duplicate": 1, "held_out": 1 + 19}
    assert summary.pairs == {"train": 404 - 24, "dev": 19, "test": 2}
    assert generated[0] not in project.trained


def test_held_out_pairs_are_five_percent_and_at_most_a_thousand(project):
    assert project.run().pairs == {"train": 360, "dev": 20, "test": 20}

    project.write("corpus/b.tsv", [(f"s{number}", f"t{number}") for number in range(25_000)])
    assert project.run().pairs == {"train": 23_360, "dev": 1_020, "test": 1_020}

    project.write("corpus/c.tsv", [(f"c{number}", f"t{number}") for number in range(100)])
    project.run()
    assert [len(test) for test in project.selection.tests] == [5, 1_000]


def test_a_held_out_source_is_never_trained_on_in_any_later_spelling(served, generated):
    held_out = set(served.held_out)
    for drop in range(5):
        variants = [(f"{source}{'！' * (drop + 1)}", f"Variant {drop}") for source, _ in held_out]
        served.write(f"corpus/drop-{drop}.tsv", [*generated[400 + 40 * drop : 440 + 40 * drop], *variants])
        served.run(passes=drop % 2)
        held_out |= served.held_out

        assert not {source_key(source) for source, _ in served.trained} & {source_key(source) for source, _ in held_out}


def test_later_runs_hold_out_new_material_even_beside_the_users_sets(project, generated):
    project.write("test.tsv", generated[-50:])
    own = ("data.test=test.tsv", "data.dev=test.tsv")
    assert project.run(*own).pairs == {"train": 400, "dev": 50, "test": 50}

    project.write("corpus/b.tsv", generated[400:600])

    assert [test_set.name for test_set in project.run(*own).test_sets] == ["test.tsv", "held-out new"]


def test_a_reexported_memory_is_unchanged_and_only_its_new_pairs_are_new(served, generated):
    (served.folder / "corpus/a.tsv").unlink()
    served.write("corpus/renamed.tsv", random.Random(0).sample(generated[:400], 400))
    assert served.plan().unchanged_because

    served.write("corpus/renamed.tsv", generated[:404][::-1])
    summary = served.run()

    assert (summary.decision.work, summary.new_pairs, summary.removed_pairs) == ("finetune", 4, 0)


def test_a_rejected_drop_is_unchanged_until_it_is_tried_again_with_the_next(served, generated):
    served.write("corpus/b.tsv", generated[400:410])
    served.run(passes=False)
    assert served.plan().unchanged_because

    served.write("corpus/c.tsv", generated[410:415])
    served.write("corpus/d.tsv", generated[415:420])

    assert served.run().new_pairs == 20 - 2  # Together they are enough for a dev pair and a test pair.


def test_taking_a_rejected_drop_away_needs_no_work(served, generated):
    served.write("corpus/b.tsv", generated[400:410])
    served.run(passes=False)
    (served.folder / "corpus/b.tsv").unlink()

    assert "version 1" in served.plan().unchanged_because


@pytest.mark.parametrize(
    ("override", "work", "strict"),
    [
        ("training.dropout=0.2", "retrain", True),
        ("data.train={path: corpus, weight: 2}", "retrain", True),
        ("decoding.beam_size=2", "export", False),
        ("gate.tolerance=2", "export", False),
        ("data.exclude=unwanted.tsv", "retrain", False),
    ],
)
def test_a_changed_setting_gets_the_work_that_it_needs(served, override, work, strict):
    served.write("unwanted.tsv", sorted(served.trained)[:3])

    summary = served.run(override)

    assert (summary.decision.work, summary.decision.require == "improvement") == (work, strict)


def test_a_decoding_change_trains_nothing_even_while_a_drop_is_pending(served, generated):
    served.write("corpus/b.tsv", generated[400:410])
    served.run(passes=False)
    assert served.run("decoding.beam_size=2").decision.work == "export"

    served.write("corpus/c.tsv", generated[410:415])

    assert served.run("decoding.beam_size=2").new_pairs == 15


@pytest.mark.parametrize("override", ["model.width=64", "languages.target=de", "vocabulary.size=900"])
def test_another_shape_or_language_needs_fresh(served, override):
    with pytest.raises(InputError, match=f"{override.partition('=')[0]} went from .*--fresh"):
        served.plan(override)
    assert served.run(override, fresh=True).decision.work == "fresh"


def test_excluded_pairs_leave_training_and_the_held_out_sets(served):
    unwanted = {min(served.trained), min(served.held_out)}
    served.write("unwanted.tsv", unwanted)

    summary = served.run("data.exclude=unwanted.tsv")

    assert (summary.dropped["excluded"], summary.removed_pairs) == (2, 1)
    assert not unwanted & (served.trained | served.held_out)
    assert np.array_equal(served.selection.lineage.seen_pairs, served.selection.lineage.train)


@pytest.mark.parametrize(("conflicts", "keeps_earlier"), [("both", True), ("latest", False)])
def test_a_later_translation_can_replace_the_earlier_one(served, conflicts, keeps_earlier):
    earlier = min(served.trained)
    served.write("corpus/0-sorts-first.tsv", [later := (earlier[0], "A correction.")])

    served.run(f"data.conflicts={conflicts}")

    assert later in served.trained
    assert (earlier in served.trained) == keeps_earlier


def test_two_rollbacks_go_two_steps_back_and_the_restored_version_is_the_baseline(served, generated):
    for drop in (0, 1):
        served.write(f"corpus/drop-{drop}.tsv", generated[400 + 10 * drop : 410 + 10 * drop])
        served.run()
    workspace = Workspace(served.job())

    versions = [rollback(workspace).version for _ in range(2)]

    assert [(version, workspace.version(version).manifest().run) for version in versions] == [(4, 2), (5, 1)]
    assert served.plan().unchanged_because
    with pytest.raises(InputError, match="no parent"):
        rollback(workspace)
    served.write("corpus/next.tsv", generated[420:421])
    assert served.run().new_pairs == 21 - 2


def test_only_a_rejected_run_can_be_promoted(served, generated):
    served.write("corpus/b.tsv", generated[400:410])
    served.run(passes=False)
    workspace = Workspace(served.job())

    with pytest.raises(InputError, match="The runs that have one: 2"):
        promote(workspace, 1, "")
    record = promote(workspace, 2, "Legal needs it")

    assert (record.version, workspace.version(2).manifest().run) == (2, 2)
    assert "Legal needs it" in record.reason
    assert served.plan().unchanged_because


def test_a_deleted_version_is_made_again_under_a_new_number(served):
    workspace = Workspace(served.job())
    workspace.version(1).path.rename(served.folder / "gone")

    served.run()

    assert workspace.served_version() == 2


def test_a_corpus_too_small_to_hold_out_from_is_told_and_loses_no_chance(project, generated):
    project.write("corpus/a.tsv", generated[:15])
    with pytest.raises(InputError, match=r"set data\.test"):
        project.run()

    project.write("corpus/a.tsv", generated[:25])

    assert project.run().pairs["test"] == 1


def test_a_newer_workspace_is_refused_untouched(served):
    (served.folder / "workspace/workspace.json").write_text('{"format_version": 99}')

    with pytest.raises(InputError, match="has format 99"):
        served.plan()


def test_two_commands_on_one_name_exclude_each_other(project):
    with Workspace(project.job()).locked(), Workspace(project.job("name=other")).locked():
        second = Workspace(project.job()).locked()
        with pytest.raises(InputError, match="Another command"):
            second.__enter__()
