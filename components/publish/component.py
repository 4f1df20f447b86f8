"""The TFX component."""

from pathlib import Path

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Model, ModelBlessing, PushedModel

from components.artifacts import RunPlan, main_file
from components.gate.verdict import Verdict
from components.plan import planning
from components.publish.versions import publish_candidate
from serving.stored import read_json
from serving.version import VersionFolder


@component
def Publish(
    plan: InputArtifact[RunPlan],
    model: InputArtifact[Model],
    blessing: InputArtifact[ModelBlessing],
    pushed: OutputArtifact[PushedModel],
) -> None:
    planned, verdict = planning.Plan.read(plan.uri), read_json(main_file(blessing), Verdict)
    pushed.set_int_custom_property("pushed", int(verdict.publish))
    if verdict.publish:
        version = publish_candidate(planned.workspace, VersionFolder(Path(model.uri)), verdict.sets, planned.baseline)
        pushed.set_string_custom_property("pushed_version", str(version))
