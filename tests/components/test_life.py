"""A workspace's life under any sequence of events, against an account of what it should serve."""

import itertools
import shutil
import tempfile
from contextlib import chdir, suppress
from pathlib import Path
from unittest import mock

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from components.corpus.hashing import pair_hash
from components.corpus.readers import Pair
from components.dataset.lineage import Lineage
from components.release import commit
from components.release.overruling import earlier_version, promote, rollback
from components.release.upkeep.prune import prune
from components.workspace.records import SETTLED, latest_record
from pipeline.demo.project import distinct_pairs
from serving.files import children
from serving.version import versions_in
from tests.components.conftest import SMALL, Project, served_memory

KEPT = 2
scores = st.sets(st.sampled_from(["weights", "decoding"]))  # The parts that would pass.


class KilledError(Exception):
    pass


def hashes(pairs):
    return {pair_hash(Pair(*pair)) for pair in pairs}


class Life(RuleBasedStateMachine):
    """Each change of the files is followed by a run, which may be killed."""

    @initialize()
    def first_day(self):
        self.project, self.further = Project(Path(tempfile.mkdtemp())), distinct_pairs()
        self.inside = chdir(self.project.folder)
        self.inside.__enter__()
        self.project.overrides = [*SMALL, "memory.exact=true", "data.corrections=fixes.tsv"]
        self.project.overrides += ["decoding.glossary=terms.tsv", f"keep.versions={KEPT}"]
        self.corpus, self.corrections, self.term = list(itertools.islice(self.further, 100)), [], "tea"
        self.removed, self.weights, self.is_cut_short = set(), [], False
        self.run({"weights"})

    def teardown(self):
        self.inside.__exit__()
        shutil.rmtree(self.project.folder)

    def run(self, passing):
        files = {"corpus/a.tsv": self.corpus, "fixes.tsv": self.corrections, "terms.tsv": [("茶", self.term)]}
        for name, pairs in files.items():
            self.project.write(name, pairs)
        self.project.run_whole(passes=passing)
        self.is_cut_short = False

    @rule(passing=scores)
    def drop(self, passing):
        self.corpus += itertools.islice(self.further, 7)
        self.run(passing)

    @rule(passing=scores, row=st.integers(0, 50))
    def removal(self, passing, row):
        self.removed.add(self.corpus.pop(row))
        self.run(passing)

    @rule(row=st.integers(60, 62), wording=st.sampled_from(["This way.", "That way."]))
    def correction(self, row, wording):
        self.corrections.append((self.corpus[row].chinese, wording))
        self.run(set())

    @precondition(lambda self: self.corrections)
    @rule()
    def withdrawn_correction(self):
        source = self.corrections[0][0]
        self.removed |= {pair for pair in self.corrections if pair[0] == source}
        self.corrections = [pair for pair in self.corrections if pair[0] != source]
        self.run(set())

    @rule(passing=scores)
    def glossary(self, passing):
        self.term += "s"
        self.run(passing)

    @rule(before=st.sampled_from(["put_version", "write_record", "remove"]), row=st.integers(0, 50))
    def kill(self, before, row):
        """A run with a drop, a removal and a correction dies inside its second publication."""
        self.corpus += itertools.islice(self.further, 7)
        self.removed.add(self.corpus.pop(row))
        self.corrections.append((next(self.further).chinese, "In time."))
        real, first = getattr(commit, before), self.project.workspace.served_version()

        def dying(*arguments, **keywords):
            if (record := latest_record(self.project.workspace, SETTLED)).version > first and not record.is_final:
                raise KilledError
            return real(*arguments, **keywords)

        with mock.patch.object(commit, before, dying), suppress(KilledError):
            self.run({"weights"})
        self.is_cut_short = True

    @rule()
    def roll_back(self):
        workspace = self.project.workspace
        commit.finish_commit(workspace)
        self.note_weights()
        if earlier_version(workspace, workspace.served_version()) in versions_in(workspace.serving):
            rollback(workspace)

    @precondition(lambda self: children(self.project.workspace.candidates))
    @rule(oldest=st.booleans())
    def promotion(self, oldest):
        commit.finish_commit(workspace := self.project.workspace)
        self.note_weights()
        promote(workspace, (min if oldest else max)(int(child.name) for child in children(workspace.candidates)), "")

    @rule()
    def pruning(self):
        commit.finish_commit(self.project.workspace)
        prune(self.project.workspace)

    def note_weights(self):
        workspace = self.project.workspace
        served = workspace.version(workspace.served_version()).weights_digest()
        self.weights = [*(digest for digest in self.weights if digest != served), served]

    @invariant()
    def corrections_are_served_and_removed_text_is_not(self):
        memory = served_memory(self.project)
        assert dict(self.corrections).items() <= memory.items()
        assert not (self.removed - {*self.corrections}) & {*memory.items()}

    @invariant()
    def the_last_distinct_weights_can_be_restored(self):
        self.note_weights()
        workspace = self.project.workspace
        kept = [workspace.version(number) for number in versions_in(workspace.serving)]
        assert {*self.weights[-KEPT:]} <= {version.weights_digest() for version in kept if version.is_whole()}

    @invariant()
    def pending_is_what_is_not_served(self):
        workspace = self.project.workspace
        record, served = latest_record(workspace, SETTLED), workspace.version(workspace.served_version())
        lineage, pending = Lineage.read(served.pair_hashes), {change.change for change in record.pending}
        corrected = {source for source, _ in self.corrections}
        missing = {
            "new_pairs": (hashes(self.project.trained) & hashes(self.corpus)) - {*lineage.train.tolist()},
            "removed_pairs": {*lineage.seen_pairs.tolist()} - hashes([*self.corpus, *self.corrections]),
            "decoding": served.manifest().glossary != {"茶": self.term},
            "memory": {pair for pair in self.corpus if pair[0] not in corrected}
            - {*served_memory(self.project).items()},
        }
        unserved = {kind for kind, is_missing in missing.items() if is_missing}
        if not self.is_cut_short:
            assert pending == unserved
        elif record.version == workspace.served_version():  # Only Ingest can count the new pairs.
            assert pending - {"new_pairs"} == unserved - {"new_pairs"}


TestLife = Life.TestCase
TestLife.settings = settings(max_examples=5, stateful_step_count=12, suppress_health_check=list(HealthCheck))
