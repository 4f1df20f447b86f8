import uuid

import apache_beam as beam
import pytest

from components.corpus.parts import read_rows
from components.ingest.parse import parse_new_inputs
from components.ingest.select import folders_of, select
from components.plan.planning import make_plan
from components.publish.versions import conclude
from components.records import Record
from components.workspace import Workspace
from pipeline.config import load_job
from pipeline.demo.project import write_pairs
from serving.version import Manifest, VersionFolder

CONFIG = "{name: m, languages: {source: zh, target: en}, data: {train: corpus, settle_seconds: 0}}"


def pairs_in(table):
    return set(zip(table["source"].to_pylist(), table["target"].to_pylist(), strict=True))


class Project:
    """Runs Plan, Ingest and Publish on real files with real Beam. Nothing is trained: a version is only its data."""

    def __init__(self, folder):
        self.folder = folder
        self.overrides = []
        (folder / "job.yaml").write_text(CONFIG)

    def write(self, name, pairs):
        write_pairs(self.folder / name, pairs)

    def job(self, *overrides):
        return load_job(self.folder / "job.yaml", [*self.overrides, *overrides])

    @property
    def workspace(self):
        return Workspace(self.job())

    def plan(self, *overrides, **options):
        return make_plan(self.job(*overrides), uuid.uuid4().hex, **options)

    def run(self, *overrides, passes=True, **options):
        return self.carry_out(self.plan(*overrides, **options), passes)

    def carry_out(self, plan, passes=True):
        assert not plan.unchanged_because
        parse_new_inputs(plan, beam.Pipeline("FnApiRunner"))
        self.selection, job = select(plan), plan.job
        rows = self.selection.train["row"].to_numpy()
        self.trained = pairs_in(read_rows(folders_of(plan, plan.inputs.train), ["source", "target"], rows))
        self.held_out = pairs_in(self.selection.dev).union(*map(pairs_in, self.selection.tests))

        candidate = VersionFolder(self.folder / f"candidate-{plan.attempt}")
        fixed = (job.languages, job.model.shape(), job.model.max_length, job.vocabulary_ceiling, job.decoding)
        candidate.write_manifest(Manifest("m", plan.run, *fixed, parent=plan.baseline, fingerprint=plan.fingerprint))
        self.selection.learnt.write(candidate.pair_hashes)
        for file in (candidate.graph, candidate.vocabulary, candidate.weights):
            file.write_bytes(b"." * 200_000)
        samples = [{"source": source, "reference": target} for source, target in sorted(self.held_out)[:1]]
        details = {
            "attempt": plan.attempt,
            "parent": plan.baseline,
            "fingerprint": plan.fingerprint,
            "samples": samples,
        }
        conclude(
            plan.workspace, Record(plan.run, "published" if passes else "rejected", "", None, **details), candidate
        )
        return self.selection.summary


@pytest.fixture
def project(tmp_path, generated, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = Project(tmp_path)
    project.write("corpus/a.tsv", generated[:400])
    return project


@pytest.fixture
def served(project):
    project.run()
    return project
