import atexit
import functools
import itertools
import shutil
import tempfile
import uuid
from dataclasses import replace
from pathlib import Path

import apache_beam as beam
import pytest

from components.corpus.parts import read_rows
from components.dataset.lineage import Lineage
from components.metrics.results import Evaluation, Measurements, SetResult
from components.metrics.scoring import Scores
from components.metrics.significance import Difference
from components.release.corrections import publish_corrections, publish_run
from components.release.manifests import candidate_choice, manifest_of
from components.release.plan import folders_of
from components.release.upkeep.prune import prune
from components.release.verdicts import conclude
from components.steps.evaluate.choices import Choices
from components.steps.ingest.parse import parse_new_inputs
from components.steps.ingest.select import select
from components.steps.memory.choose import chosen_memory
from components.steps.plan.planning import make_plan, record_unchanged
from components.steps.publish.record import draft_record
from components.steps.vocabulary.learn import learn_vocabulary
from components.workspace.folders import Workspace
from components.workspace.records import read_record
from model.bundle import ModelBundle
from model.tokenizer import Tokenizer
from model.transformer import Transformer
from model.weights import weights_of
from pipeline.config import load_job
from pipeline.demo.project import distinct_pairs, write_pairs
from serving.memory.entries import TranslationMemory
from serving.savedmodel.replacing import entries_of, with_memory
from serving.version import Manifest, VersionFolder
from tests.components.reading import inspection

CONFIG = "{name: m, languages: {source: zh, target: en}, data: {train: corpus, settle_seconds: 0}}"
SMALL = ["model={layers: 1, width: 16, feed_forward: 16, heads: 2}"]


def pairs_in(table):
    return set(zip(table["source"].to_pylist(), table["target"].to_pylist(), strict=True))


def served_memory(project):
    """The entries that the served SavedModel's own variables hold."""
    workspace = project.workspace
    return dict(zip(*entries_of(workspace.version(workspace.served_version())), strict=True))


def compared(ours, theirs, by_chance=False):
    p_better = 0.001 if ours > theirs + 1 else 0.5
    difference = theirs and Difference(ours, theirs, ours - theirs, (0, 0), p_better, 1 - p_better)
    return [SetResult("test", 500, ours, 0, comparison=difference or None, by_chance=by_chance)]


@functools.cache
def traced_for(is_fuzzy):
    """A real version of a tiny model with random weights, into which any memory can be put."""
    from serving.savedmodel.export import export_model

    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (folder / "job.yaml").write_text(CONFIG)
    job = load_job(folder / "job.yaml", SMALL)
    tokenizer = Tokenizer.joint(learn_vocabulary([*itertools.chain(*itertools.islice(distinct_pairs(), 200))], 700))
    model = ModelBundle(shape := job.model.shape(), tokenizer, weights_of(Transformer(shape, tokenizer.size)))
    manifest = Manifest("m", 1, job.languages, shape, 32, 700, replace(job.decoding, max_output_length=4))
    return export_model(model, manifest, folder / "version", memory=TranslationMemory([], [], {}, is_fuzzy))


class Project:
    """Runs Plan, Ingest and Publish on real files with real Beam. Nothing is trained, and the scores are given."""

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

    def run_whole(self, *overrides, passes=True):
        """Goes every way that a local run does, and returns the record."""
        plan = self.plan(*overrides)
        if plan.unchanged_because:
            record = record_unchanged(plan)
        elif not plan.builds_any_part:
            publish_corrections(plan, ends_run=True)
            record = read_record(plan.workspace, plan.run)
        else:
            self.carry_out(plan, passes)
            record = self.record
        prune(plan.workspace)
        return record

    def carry_out(self, plan, passes=True):
        """passes: True, False, or the parts whose scores are good."""
        assert not plan.unchanged_because
        plan = publish_corrections(plan, ends_run=False) if plan.corrects_memory else plan
        parse_new_inputs(plan, beam.Pipeline("FnApiRunner"))
        self.selection = select(plan)
        summary, rows = self.selection.summary, self.selection.train["row"].to_numpy()
        folders = folders_of(plan, plan.inputs.trainable)
        self.trained = pairs_in(read_rows(folders, ["source", "target"], rows)) if folders else set()
        self.held_out = pairs_in(self.selection.dev).union(*map(pairs_in, self.selection.tests))
        memory = chosen_memory(plan, self.selection) if plan.job.has_memory else None
        self.memory = dict(zip(memory.text.sources, memory.text.targets, strict=True)) if memory else {}

        good = passes if isinstance(passes, set) else {"weights", "decoding"} if passes else set()
        samples = [{"source": source, "reference": target} for source, target in sorted(self.held_out)[:1]]

        def compare(choice, other, by_graph=False):
            is_good = {"new": "weights" in good, "served": "decoding" in good or not other}.get(choice.weights, False)
            bleu = 35 if is_good else 25
            sets = compared(bleu, 30) if other or plan.base else [SetResult("test", 500, bleu, 0)]
            return Evaluation(Scores(bleu, 0, ""), sets, samples)

        whole = candidate_choice(plan, summary)
        candidate = self._write(plan, whole, memory)
        is_new = Choices(plan, self.selection, candidate, self.folder, lambda: None).memory_is_new
        gate = plan.job.gate if plan.base or good else replace(plan.job.gate, min_bleu=30)
        found = conclude(replace(plan, job=replace(plan.job, gate=gate)), summary, compare, is_new, None)
        chosen = candidate if found.publishes in (None, whole) else self._write(plan, found.publishes, memory)
        training, served = {"description": "Not trained."}, chosen if found.publishes else plan.served
        draft = draft_record(plan, summary, 0, training, Measurements({}, {}, is_new, 0), found, served)
        aside = candidate if found.keeps_candidate else None
        self.record = publish_run(plan, draft, chosen if found.publishes else None, aside)
        return summary

    def _write(self, plan, choice, memory):
        """Only a version with a memory has a real graph. Its weights are always the same, whatever its digest says."""
        summary, version = self.selection.summary, VersionFolder(self.folder / f"candidate-{uuid.uuid4().hex}")
        manifest, lineage = manifest_of(plan, summary, choice), self.selection.lineage
        if choice.weights == "served":
            lineage = Lineage.read(plan.served.pair_hashes)
        else:
            recipe = {"steps": 1} if summary.decision.train != "nothing" else {}
            manifest = replace(manifest, training=recipe, weights_digest=f"of-run-{plan.run}")
        if memory:
            traced = with_memory(traced_for(memory.text.is_fuzzy), memory.text, version.path).manifest()
            memory.hashes.write(version.memory_hashes)
            fields = ("format_version", "text_rules", "memory_use", "memory_entries")
            manifest = replace(manifest, **{name: getattr(traced, name) for name in fields})
        else:
            version.assets.mkdir(parents=True)
            for file in (version.graph, version.vocabulary, version.weights):
                file.write_bytes(b"." * 200_000)
            manifest = replace(manifest, memory_use="none", memory_entries=0)
        lineage.write(version.pair_hashes)
        version.write_manifest(replace(manifest, files=version.digests() if memory else {}))
        return version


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
