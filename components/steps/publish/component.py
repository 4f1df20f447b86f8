"""The TFX component."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Model, ModelBlessing, ModelEvaluation, PushedModel

from components.artifacts import (
    CHOSEN_VERSION,
    RunPlan,
    SelectedPairs,
    SyntheticPairs,
    TokenIds,
    TrainedWeights,
    folder,
    main_file,
)
from components.dataset.selection import Selection
from components.metrics.results import Measurements, SyntheticResult, comparison_name
from components.release.corrections import publish_run
from components.release.plan import Plan
from components.release.verdicts import Conclusion
from components.steps.publish.record import draft_record, with_synthetic
from model.weights import WEIGHTS_FILE
from serving.files import read_json, remove
from serving.version import VersionFolder


@component
def Publish(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    tokens: InputArtifact[TokenIds],
    weights: InputArtifact[TrainedWeights],
    model: InputArtifact[Model],
    evaluation: InputArtifact[ModelEvaluation],
    blessing: InputArtifact[ModelBlessing],
    pushed: OutputArtifact[PushedModel],
    synthetic: InputArtifact[SyntheticPairs] = None,
) -> None:
    """Publishes the parts that have passed, and keeps a candidate with any others for `promote`.

    The run's record is stored together with the version, so that a kill can never leave one without the other.
    """
    planned, summary = Plan.read(plan.uri), Selection.read(folder(pairs)).summary
    found, candidate = read_json(main_file(blessing), Conclusion), VersionFolder(folder(model))
    chosen = VersionFolder(folder(evaluation) / CHOSEN_VERSION)
    version = (chosen if chosen.graph.exists() else candidate) if found.publishes else None
    draft = draft_record(
        planned,
        summary,
        tokens.get_int_custom_property("too_long"),
        read_json(main_file(weights), dict),
        read_json(main_file(evaluation), Measurements),
        found,
        version or planned.served,
    )
    if synthetic and (made := read_json(main_file(synthetic), dict[str, SyntheticResult])):
        draft = with_synthetic(draft, made, tokens.get_int_custom_property("synthetic"))
    record = publish_run(planned, draft, version, candidate if found.keeps_candidate else None)
    if planned.pretrained:  # The version holds these weights now, and they are too large to keep for each run.
        remove(folder(weights) / WEIGHTS_FILE)
    if record.work != "export":  # Any other run leaves an unfinished training for the next one.
        remove(planned.workspace.checkpoints)
    pushed.set_string_custom_property("comparison", comparison_name(*found.shown))
    pushed.set_int_custom_property("pushed", int(record.status == "published"))
    pushed.set_string_custom_property("served_version", str(record.version))
