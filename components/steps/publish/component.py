"""The TFX component."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Model, ModelBlessing, ModelEvaluation, PushedModel

from components.artifacts import RunPlan, SelectedPairs, SyntheticPairs, TokenIds, TrainedWeights, folder, main_file
from components.dataset.selection import Selection
from components.metrics.results import Evaluation, SyntheticResult, Verdict
from components.release.assembly import exported_pretrained, fallback_path, pretrained_export_path
from components.release.plan import Plan
from components.release.versions import keep_for_promotion, store_verdict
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
    """Publishes the candidate or keeps it aside, as the gate has decided.

    The run's record is stored together with the version, so that a kill can never leave one without the other.
    """
    planned, result = Plan.read(plan.uri), read_json(main_file(evaluation), Evaluation)
    draft = draft_record(
        planned,
        Selection.read(folder(pairs)).summary,
        tokens.get_int_custom_property("too_long"),
        read_json(main_file(weights), dict),
        result,
        read_json(main_file(blessing), Verdict),
    )
    if synthetic and (made := read_json(main_file(synthetic), dict[str, SyntheticResult])):
        draft = with_synthetic(draft, made, tokens.get_int_custom_property("synthetic"))
    chosen = VersionFolder(folder(model))
    if draft.fell_back:
        keep_for_promotion(planned.workspace, planned.run, chosen)
        fallback = VersionFolder(fallback_path(folder(evaluation)))
        chosen = fallback if result.fallback else exported_pretrained(planned, chosen, folder(evaluation))
    record = store_verdict(planned.workspace, draft, chosen)
    remove(fallback_path(folder(evaluation)))
    if planned.pretrained:  # The version holds these weights now, and they are too large to keep for each run.
        remove(folder(weights) / WEIGHTS_FILE)
        remove(pretrained_export_path(folder(evaluation)))
    if record.work != "export":  # An export leaves an unfinished training for the next run.
        remove(planned.workspace.checkpoints)
    pushed.set_int_custom_property("pushed", int(record.status == "published"))
    pushed.set_int_custom_property("new_pairs_kept", tokens.get_int_custom_property("new_pairs_kept"))
    pushed.set_string_custom_property("served_version", str(record.version))
