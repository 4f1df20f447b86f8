"""Real retrainings, each on a moved copy of the first run's workspace."""

import html
import json
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import apache_beam as beam
import pytest
from tfx.dsl.component.experimental.annotations import InputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import PushedModel

from components.dataset.intake import read_inputs
from components.steps.ingest.parse import parse_new_inputs
from components.steps.ingest.select import select
from components.steps.plan import planning
from components.steps.plan.planning import make_plan
from components.workspace.folders import Workspace
from components.workspace.records import Record, read_records, write_record
from pipeline import api, local
from pipeline.config import load_job
from pipeline.demo.project import write_pairs
from serving.client import translate
from serving.engines.session import LoadedModel
from tests.pipeline.conftest import copied_config


@component
def NoteVersion(pushed: InputArtifact[PushedModel], path: Parameter[str]) -> None:
    Path(path).write_text(pushed.get_string_custom_property("served_version"))


def answers(folder, pairs):
    return list(translate(LoadedModel(Path(folder), warm_up=False), [source for source, _ in pairs]))


def test_new_material_is_learnt_and_published_and_can_be_rolled_back(config, material, transloom):
    job = load_job(config)
    workspace = Workspace(job)
    write_pairs(config.parent / "corpus/questions.tsv", material.questions[20:])

    record = local.run(job)

    old, new = record.sets
    assert (record.status, record.work, record.version, record.parent) == ("published", "finetune", 2, 1)
    assert (new.comparison.difference > 10, record.held) == (True, {})
    assert old.comparison.difference > -1
    assert any("vocabulary no longer fits" in warning for warning in record.warnings)
    assert workspace.version(2).vocabulary.read_bytes() == workspace.version(1).vocabulary.read_bytes()
    assert len(workspace.version(2).manifest().data_digests) == 2
    assert workspace.version(2).manifest().best_bleu == pytest.approx(
        {old.digest: max(old.bleu, old.comparison.baseline)}
    )
    assert all(answer.endswith("?") for answer in answers(workspace.version(2).path, material.questions[:20]))

    transloom("rollback", config)
    assert "<h1>Version 2 was rolled back</h1>" in (workspace.reports / "000002.html").read_text()
    (config.parent / "corpus/questions.tsv").unlink()
    assert local.run(job).status == "unchanged"

    history = json.loads(transloom("history", config, "--json").stdout)
    assert [run["status"] for run in history["runs"]] == ["published", "published", "rolled_back", "unchanged"]
    assert [version["removed_pairs_seen"] for version in history["versions"]] == [0, record.new_pairs, 0]
    assert f"Version 2 trained on {record.new_pairs:,} pairs that" in transloom("history", config).stdout
    assert workspace.version(3).weights.read_bytes() == workspace.version(1).weights.read_bytes()


@pytest.mark.slow
def test_a_worse_candidate_is_rejected_kept_and_can_be_promoted(config, material, transloom):
    workspace = Workspace(load_job(config))
    before = answers(workspace.version(1).path, material.test)
    # A batch is shared out by tokens, so short wrong translations outnumber the replayed right ones.
    cut_short = [(pair.chinese, f"{pair.english.split()[0]}.") for pair in material.train]
    write_pairs(config.parent / "corpus/bad.tsv", cut_short)
    write_pairs(config.parent / "later.tsv", material.train[:100] + material.questions[:30])

    overrides = [
        "data.test=[test.tsv, later.tsv]",
        "training.finetune_steps=60",
        "cleaning={misaligned: false, doubtful: false}",
    ]
    done = transloom("run", "job.yaml", *(f"--set={override}" for override in overrides), "--json", cwd=config.parent)

    result = json.loads(done.stdout)
    assert (result["status"], result["version"]) == ("rejected", 1)
    assert "test.tsv lost" in result["reason"]
    assert 80 < result["sets"][1]["left_out"] <= 100  # Some of the hundred were held out for dev.
    assert "Drift in target_length" in done.stderr
    assert answers(result["model_dir"], material.test) == before != answers(result["candidate_dir"], material.test)

    report = Path(result["report"]).read_text()
    assert all(
        part in report for part in ("Rejected: version 1 stays", "<del>", "Drift in target_length", "earlier pairs")
    )

    transloom("promote", config, "--run", result["run"], "--reason", "Only a trial")

    assert f"transloom promote {shlex.quote(str(config))} --run 2" in html.unescape(report)
    assert "<h1>Promoted by hand to version 2</h1>" in Path(result["report"]).read_text()
    assert workspace.served_version() == 2
    assert "Only a trial" in transloom("history", config).stdout


def test_a_drop_that_has_slipped_is_named_and_makes_no_version(config, material):
    slipped = zip(material.questions, material.questions[1:], strict=False)
    write_pairs(config.parent / "corpus/bad.tsv", [(a.chinese, b.english) for a, b in slipped])

    record = local.run(load_job(config))

    assert (record.status, record.version, record.new_pairs) == ("rejected", 1, 0)
    assert "bad.tsv: misaligned from about line 1 " in record.warnings[0]


@pytest.fixture(scope="module")
def new_decoding(first_run, transloom, tmp_path_factory):
    """A glossary and another beam size. The first try fails in Tokenize, and the second has an added step."""
    config = copied_config(first_run, tmp_path_factory.mktemp("decoding"))
    (config.parent / "terms.tsv").write_text("量子场论\tquantum field theory\n")
    overrides = [f"decoding.glossary={config.parent / 'terms.tsv'}", "decoding.beam_size=2"]
    job = load_job(config, overrides)
    workspace = Workspace(job)
    story = SimpleNamespace(folder=config.parent, job=job, workspace=workspace, plans=[])
    story.weights = workspace.version(1).weights.read_bytes()

    shutil.rmtree(workspace.tokens)
    workspace.tokens.write_text("A file, where Tokenize needs a folder.")
    story.failed = transloom("run", config, *(f"--set={override}" for override in overrides), "--json", code=1)
    story.log = Path(story.failed.stderr.split("is in ")[-1].strip()).read_text()
    story.after_failing = read_records(workspace)[-1].status, workspace.served_version()
    workspace.tokens.unlink()

    def more_steps(steps):
        return [NoteVersion(pushed=steps["Publish"].outputs["pushed"], path=str(config.parent / "noted"))]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planning, "read_inputs", lambda *arguments: story.plans.append(1) or read_inputs(*arguments))
        story.record = api.run(job, extend=more_steps).record
    return story


def test_a_failed_step_skips_the_rest_exits_non_zero_and_is_tried_again(new_decoding):
    failed, again, workspace = new_decoding.failed, new_decoding.record, new_decoding.workspace

    assert failed.stdout == ""
    assert "Tokenize" in failed.stderr.splitlines()
    assert "Train" not in failed.stderr.splitlines()
    assert "Traceback" in new_decoding.log
    assert new_decoding.after_failing == ("failed", 1)
    assert (again.status, again.work, again.version) == ("published", "export", 2)
    assert workspace.version(2).manifest().decoding.beam_size == 2
    assert workspace.version(2).weights.read_bytes() == new_decoding.weights


def test_a_run_plans_once_and_carries_out_an_added_step(new_decoding):
    assert (new_decoding.folder / "noted").read_text() == "2"
    assert len(new_decoding.plans) == 1


def test_a_glossary_makes_a_version_without_training(new_decoding):
    (answer,) = answers(new_decoding.workspace.version(2).path, [("我爱量子场论。我爱%s。", "")])

    assert (new_decoding.record.status, new_decoding.record.work) == ("published", "export")
    # The toy has never seen either, so where it puts them varies with the processor that trained it.
    assert [("quantum field theory" in one, "%s" in one) for one in answer.split(". ")] == [
        (True, False),
        (False, True),
    ]
    assert local.run(new_decoding.job).status == "unchanged"
    (new_decoding.folder / "terms.tsv").write_text("量子场论\tQFT\n")
    assert make_plan(new_decoding.job, "attempt").changed == ["decoding"]


@pytest.mark.slow
def test_twelve_drops_of_nineteen_pairs_from_a_new_domain_end_with_a_published_version(config, material):
    """The first eleven only go through Plan and Ingest, to save eleven trainings."""
    # A half-learnt domain gains too little to show on eleven pairs, and rounding would decide the gate.
    job = load_job(config, ["training.finetune_steps=400"])
    for drop in range(12):
        write_pairs(config.parent / f"corpus/drop-{drop}.tsv", material.questions[19 * drop : 19 * (drop + 1)])
        if drop < 11:
            parse_new_inputs(plan := make_plan(job, "attempt"), beam.Pipeline("FnApiRunner"))
            select(plan)
            write_record(plan.workspace, Record(plan.run, "failed", "Not trained.", 1))

    record = local.run(job)

    assert (record.status, record.sets[1].name, record.sets[1].pairs) == ("published", "held-out new", 11)
