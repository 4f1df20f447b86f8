"""The TFX component."""

from dataclasses import replace

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import ModelBlessing, ModelEvaluation

from components.artifacts import RunPlan, SelectedPairs, folder, main_file
from components.evaluate.evaluation import Evaluation
from components.gate.verdict import NOTHING_TO_LEARN, decide
from components.ingest.selection import Selection
from components.ingest.work import Work, must_improve
from components.plan import planning
from serving.files import read_json, write_json


@component
def Gate(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    evaluation: InputArtifact[ModelEvaluation],
    blessing: OutputArtifact[ModelBlessing],
) -> None:
    planned, summary = planning.Plan.read(plan.uri), Selection.read(folder(pairs)).summary
    result = read_json(main_file(evaluation), Evaluation)
    strict = must_improve(summary.work, summary.removed_pairs > 0)
    verdict = decide(result.sets, result.scores.bleu, planned.job.gate, planned.baseline is not None, strict)
    if summary.work == Work.EXPORT and planned.changed == ["train"]:
        verdict = replace(verdict, publish=False, reason=NOTHING_TO_LEARN)
    write_json(main_file(blessing), verdict)
    blessing.set_int_custom_property("blessed", int(verdict.publish))
