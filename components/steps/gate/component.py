"""The TFX component."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import ModelBlessing, ModelEvaluation

from components.artifacts import RunPlan, SelectedPairs, folder, main_file
from components.dataset.selection import Selection
from components.metrics.results import Measurements
from components.release.plan import Plan
from components.release.verdicts import conclude
from serving.files import read_json, write_json


@component
def Gate(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    evaluation: InputArtifact[ModelEvaluation],
    blessing: OutputArtifact[ModelBlessing],
) -> None:
    """Gives each part its verdict from Evaluate's measurements. The blessing says whether anything is published."""
    planned, summary = Plan.read(plan.uri), Selection.read(folder(pairs)).summary
    measured = read_json(main_file(evaluation), Measurements)
    found = conclude(planned, summary, measured.comparison, measured.memory_is_new, measured.baselines["copy"])
    write_json(main_file(blessing), found)
    blessing.set_int_custom_property("blessed", int(bool(found.publishes or planned.published_first)))
