"""The TFX component."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Model

from components.artifacts import (
    MemoryEntries,
    RunPlan,
    SelectedPairs,
    TokenIds,
    TrainedWeights,
    VocabularyModel,
    folder,
)
from components.dataset.selection import Selection
from components.release.assembly import write_version, write_with_weights_of
from components.release.manifests import candidate_choice, manifest_of
from components.release.memory import VersionMemory
from components.release.plan import Plan
from components.release.starting import model_to_export
from components.steps.export.habits import with_habits
from components.steps.export.shortlisting import SAMPLED_PAIRS, learn_shortlist
from components.tables import read_first
from model.data.batching import TokenPairs
from model.tokenizer import Tokenizer


@component
def Export(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    vocabulary: InputArtifact[VocabularyModel],
    weights: InputArtifact[TrainedWeights],
    tokens: InputArtifact[TokenIds],
    model: OutputArtifact[Model],
    memory: InputArtifact[MemoryEntries] = None,
) -> None:
    """Writes the candidate's version folder, which has every part that the run builds.

    `weights` holds the model if the run has trained one, or its adapters.
    """
    planned, selection, path = Plan.read(plan.uri), Selection.read(folder(pairs)), folder(model)
    choice, base, shortlist = candidate_choice(planned, selection.summary), planned.base, None
    manifest = manifest_of(planned, selection.summary, choice)
    entries = VersionMemory.read(folder(memory)) if memory else None
    graphs = planned.workspace.graphs
    kept = base if choice.weights == "served" else None
    # A list learnt from the team's pairs would take a pretrained model's general vocabulary away. And a new list for
    # the served weights would change the output for a second reason.
    has_list = kept and kept.manifest().decoding.shortlist
    if manifest.decoding.shortlist and not planned.pretrained and not has_list:
        train, dev = (read_first(folder(tokens) / f"{split}.parquet", SAMPLED_PAIRS) for split in ("train", "dev"))
        size = Tokenizer.read(folder(vocabulary)).size
        shortlist = learn_shortlist(TokenPairs.from_arrow(train), TokenPairs.from_arrow(dev), size)
    if kept:
        write_with_weights_of(kept, manifest, entries, path, shortlist, selection.dev, graphs)
        return
    trained = model_to_export(planned, selection.summary.decision, folder(weights))
    if planned.pretrained and selection.summary.decision.train != "nothing":
        trained = with_habits(trained, planned, selection)
    write_version(trained, selection.lineage, manifest, entries, path, shortlist, selection.dev, graphs)
