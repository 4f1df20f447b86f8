import uuid
from dataclasses import replace

import apache_beam as beam
import pytest

from components.corpus.parts import read_rows
from components.metrics.results import Evaluation, Verdict
from components.metrics.scoring import Scores
from components.release.manifests import candidate_manifest
from components.release.memory import chosen_memory
from components.release.plan import folders_of
from components.release.versions import store_verdict
from components.steps.ingest.parse import parse_new_inputs
from components.steps.ingest.select import select
from components.steps.plan.planning import make_plan
from components.steps.publish.record import draft_record
from components.workspace.folders import Workspace
from pipeline.config import load_job
from pipeline.demo.project import write_pairs
from serving.version import VersionFolder
from tests.components.reading import inspection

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
        self.selection = select(plan)
        rows = self.selection.train["row"].to_numpy()
        folders = folders_of(plan, plan.inputs.trainable)
        self.trained = pairs_in(read_rows(folders, ["source", "target"], rows)) if folders else set()
        self.held_out = pairs_in(self.selection.dev).union(*map(pairs_in, self.selection.tests))

        summary, candidate = self.selection.summary, VersionFolder(self.folder / f"candidate-{plan.attempt}")
        recipe = {"steps": 1} if summary.decision.train != "nothing" else {}
        if plan.served and summary.decision.work == "export":
            recipe = plan.served.manifest().training
        memory = chosen_memory(plan, self.selection, takes_new_pairs=not plan.export_only)
        self.memory = dict(zip(memory.text.sources, memory.text.targets, strict=True))
        manifest = candidate_manifest(plan, summary.decision)
        candidate.write_manifest(replace(manifest, training=recipe, memory_entries=len(self.memory)))
        if self.memory:
            memory.hashes.write(candidate.memory_hashes)
        self.selection.lineage.write(candidate.pair_hashes)
        for file in (candidate.graph, candidate.vocabulary, candidate.weights):
            file.write_bytes(b"." * 200_000)
        samples = [{"source": source, "reference": target} for source, target in sorted(self.held_out)[:1]]
        evaluation, verdict = Evaluation(Scores(0, 0, ""), [], samples, 0), Verdict(bool(passes), "", [])
        draft = draft_record(plan, summary, 0, {"description": "Not trained."}, evaluation, verdict)
        self.record = store_verdict(plan.workspace, draft, candidate)
        return self.selection.summary


@pytest.fixture
def project(tmp_path, generated, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = Project(tmp_path)
    project.write("corpus/a.tsv", generated[:400])
    return project


@pytest.fixture
def inspected(tmp_path_factory):
    return lambda *arguments, **entry: inspection(tmp_path_factory.mktemp("files"), *arguments, **entry)


@pytest.fixture
def served(project):
    project.run()
    return project
