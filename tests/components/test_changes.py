"""No change hides another: each is applied, or the run says that it is pending and why."""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from components.corpus.hashing import pair_hash
from components.corpus.readers import Pair
from components.dataset.lineage import Lineage
from components.release.overruling import rollback
from components.steps.plan.planning import record_unchanged
from components.workspace.decisions import Decision
from pipeline import local
from tests.components.conftest import Project

CHANGES = ("drop", "exclude", "delete", "reweight", "dropout", "glossary", "gate", "rollback")


def hashes(pairs):
    return {pair_hash(Pair(*pair)) for pair in pairs}


class Team:
    """Changes a project, and keeps its own account of what the served version should be."""

    def __init__(self, folder, generated):
        self.project, self._further = Project(folder), iter(generated[100:])
        self.files = {"corpus/a.tsv": generated[:100], "heavy/none.tsv": [], "unwanted.tsv": []}
        self.dropout, self.terms, self.tolerance = 0.1, {"茶": "tea"}, 1
        self.weights = {}  # By run: what the weights of its candidate were really trained on.

    def change(self, kind):
        corpus = self.files["corpus/a.tsv"]
        match kind:
            case "drop":
                corpus += [next(self._further) for _ in range(7)]
            case "exclude":
                self.files["unwanted.tsv"] += corpus[len(self.files["unwanted.tsv"]) :][:2]
            case "delete":
                del corpus[40:42]
            case "reweight":
                self.files["heavy/none.tsv"] += [corpus.pop(50), corpus.pop(50)]
            case "dropout":
                self.dropout += 0.01
            case "glossary":
                self.terms = {"茶": self.terms["茶"] + "s"}
            case "gate":
                self.tolerance += 1
            case "rollback" if self.served().parent:
                rollback(self.project.workspace)

    def served(self):
        workspace = self.project.workspace
        return workspace.version(workspace.served_version()).manifest()

    def run(self, passes):
        project = self.project
        for name, pairs in {**self.files, "terms.tsv": self.terms.items()}.items():
            project.write(name, pairs)
        paths = {name: str(project.folder / name) for name in ("corpus", "heavy", "unwanted.tsv", "terms.tsv")}
        settings = {
            "data.train": [paths["corpus"], {"path": paths["heavy"], "weight": 3}],
            "data.exclude": paths["unwanted.tsv"],
            "decoding.glossary": paths["terms.tsv"],
            "training.dropout": self.dropout,
            "gate.tolerance": self.tolerance,
        }
        plan = project.plan(*(f"{key}={json.dumps(value)}" for key, value in settings.items()))
        if plan.unchanged_because:
            return record_unchanged(plan)
        before = self.weights[self.served().run] if plan.served else None
        decision = project.carry_out(plan, passes).decision
        trained, heavy = hashes(project.trained), hashes(self.files["heavy/none.tsv"])
        if decision.start == "new":
            self.weights[plan.run] = {"seen": trained, "heavy": trained & heavy, "dropout": self.dropout}
        elif decision.train == "nothing":
            self.weights[plan.run] = before
        else:
            added = trained - before["seen"]
            self.weights[plan.run] = before | {"seen": before["seen"] | added, "heavy": before["heavy"] | added & heavy}
        return project.record

    def unapplied(self):
        weights, heavy = self.weights[self.served().run], hashes(self.files["heavy/none.tsv"])
        wanted = (hashes(self.files["corpus/a.tsv"]) | heavy) - hashes(self.files["unwanted.tsv"])
        missing = {
            "new_pairs": (wanted & hashes(self.project.trained)) - weights["seen"],
            "removed_pairs": weights["seen"] - wanted,
            "weights": (weights["seen"] & heavy & wanted) - weights["heavy"],
            "training": weights["dropout"] != self.dropout,
            "decoding": self.served().glossary != self.terms,
        }
        return {kind for kind, is_missing in missing.items() if is_missing}


@pytest.mark.slow
@settings(max_examples=12)
@given(st.lists(st.tuples(st.sets(st.sampled_from(CHANGES), max_size=3), st.booleans()), min_size=2, max_size=5))
@example([({"drop", "exclude"}, True), ({"drop", "dropout"}, True)])
@example([({"drop", "glossary"}, False), ({"drop"}, True), (set(), True)])
def test_after_any_sequence_each_change_is_applied_or_pending_with_a_reason(generated, runs):
    with tempfile.TemporaryDirectory() as folder:
        team = Team(Path(folder), generated)
        team.run(passes=True)
        for changes, passes in runs:
            for kind in sorted(changes):
                team.change(kind)

            record = team.run(passes)

            assert {pending.change for pending in record.pending} == team.unapplied()
            assert all(pending.reason for pending in record.pending)

        # Nothing stays pending for good: once the gate agrees, another drop and glossary take it all along.
        team.change("drop")
        team.change("glossary")
        statuses = [team.run(passes=True).status for _ in range(3)]
        assert (statuses[-1], team.unapplied()) == ("unchanged", set())


def test_an_exclusion_that_comes_with_a_new_pair_leaves_the_weights(served, generated):
    served.write("unwanted.tsv", unwanted := sorted(served.trained)[:3])
    served.write("corpus/b.tsv", generated[400:401])

    assert served.run("data.exclude=unwanted.tsv").decision == Decision("new", "everything", "no_regression")

    seen = Lineage.read(served.workspace.version(2).pair_hashes).seen_pairs
    assert not hashes(unwanted) & set(seen.tolist())


def test_a_glossary_that_comes_with_a_rejected_drop_is_served_by_the_same_run(served, generated):
    served.write("terms.tsv", [("茶", "tea")])
    served.overrides = ["decoding.glossary=terms.tsv"]
    served.write("corpus/b.tsv", generated[400:405])

    served.run(passes={"decoding"})

    assert (served.record.status, served.record.kept_weights) == ("published", True)
    assert [pending.change for pending in served.record.pending] == ["new_pairs"]
    assert served.workspace.version(2).manifest().glossary == {"茶": "tea"}
    served.write("corpus/c.tsv", generated[405:410])
    assert (served.run().decision.train, served.record.new_pairs) == ("new_with_replay", 10)
    assert local.run(served.job()).pending == []


def test_corpus_weights_count_by_pair_and_not_by_position(project, generated):
    project.write("corpus/b.tsv", generated[400:410])
    project.write("heavy/c.tsv", generated[410:420])
    project.overrides = ["data.train=[corpus, {path: heavy, weight: 5}]"]
    project.run()
    assert project.plan("data.train=[{path: heavy, weight: 5}, corpus]").unchanged_because

    project.write("heavy/d.tsv", generated[420:425])
    assert project.run().decision.train == "new_with_replay"

    shutil.move(project.folder / "corpus/b.tsv", project.folder / "heavy")
    assert project.run().decision == Decision("new", "everything", "improvement")


@pytest.mark.parametrize(("size", "drops"), [(19, 12), (1, 21)])
def test_small_drops_are_held_out_at_the_usual_rate(served, generated, size, drops):
    for drop in range(drops):
        served.write("corpus/b.tsv", generated[400 : 400 + size * (drop + 1)])
        summary = served.run(passes=False)

    assert [test_set.name for test_set in summary.test_sets] == ["held-out new", "held-out earlier"]
    assert len(served.selection.tests[0]) == size * drops // 20
    assert summary.new_pairs == size * drops - 2 * (size * drops // 20)


def test_small_drops_are_held_out_although_each_brings_other_translations_of_known_sources(served, generated):
    known = sorted(served.trained)
    for drop in range(3):
        others = [(source, f"Well. {target}") for source, target in known[3 * drop : 3 * drop + 3]]
        served.write(f"corpus/{drop}.tsv", [*generated[400 + 19 * drop : 419 + 19 * drop], *others])
        served.run(passes=False)

    assert [len(test_set) for test_set in served.selection.tests] == [2, 20]


def test_a_rollback_of_a_glossary_that_was_applied_on_its_own_stands(served, generated):
    served.write("terms.tsv", [("茶", "tea")])
    served.overrides = ["decoding.glossary=terms.tsv"]
    served.write("corpus/b.tsv", generated[400:405])
    served.run(passes={"decoding"})
    (served.folder / "corpus/b.tsv").unlink()
    served.run_whole()

    rollback(served.workspace)

    record = local.run(served.job())
    assert (record.status, [pending.change for pending in record.pending]) == ("unchanged", ["decoding"])
    assert "rollback" in record.pending[0].reason


def test_a_cleaning_setting_gets_the_work_that_its_effect_on_the_pairs_needs(project, generated):
    project.write("corpus/b.tsv", [(f"Same {word}", f"Same {word}") for word in ("one", "two")])
    project.run()

    assert project.run("cleaning.max_ratio=9").decision.train == "nothing"
    assert project.run("cleaning.untranslated=false").decision.train == "new_with_replay"
    project.write("corpus/c.tsv", generated[400:401])
    assert (project.run().decision, project.record.pending) == (Decision("new", "everything", "no_regression"), [])


def with_code(pairs, code):
    return [(f"{source} XJ-{code}", f"{target} XJ-{code}") for source, target in pairs]


def without_code(pairs):
    return {source.partition(" XJ")[0] for source, _ in pairs}


def test_twins_go_to_one_split_and_later_ones_are_dropped_and_counted(project, generated):
    project.write("corpus/a.tsv", with_code(generated[:200], 1) + with_code(generated[:200], 2))
    assert project.run().pairs == {"train": 360, "dev": 20, "test": 20}
    held_out = project.held_out

    project.write("corpus/b.tsv", with_code(generated[:200], 3))
    summary = project.run()

    assert (project.held_out, summary.dropped["held_out_twin"]) == (held_out, 20)
    assert not without_code(project.trained) & without_code(held_out)


def test_a_twin_of_a_users_test_pair_is_not_trained_on(project, generated):
    project.write("corpus/b.tsv", with_code(generated[400:405], 1))
    project.write("test.tsv", with_code(generated[400:405], 2))

    assert project.run("data.test=test.tsv").dropped["held_out_twin"] == 5


def test_a_corpus_of_a_few_templates_still_gets_a_test_set(project, generated):
    project.write("corpus/a.tsv", [pair for code in range(50) for pair in with_code(generated[:6], code)])

    assert project.run().pairs == {"train": 200, "dev": 50, "test": 50}
    assert len(np.unique(project.selection.tests[0]["masked_key"])) == 1
