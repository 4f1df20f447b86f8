"""The TFX component."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Model

from components.artifacts import RunPlan, SelectedPairs, TokenIds, TrainedWeights, VocabularyModel, folder, main_file
from components.export.candidate import export_candidate
from components.export.shortlisting import SAMPLED_PAIRS, learn_shortlist
from components.ingest.selection import Selection
from components.plan import planning
from components.tables import read_arrays, read_first
from model.batching import TokenPairs
from serving.files import read_json


@component
def Export(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    vocabulary: InputArtifact[VocabularyModel],
    weights: InputArtifact[TrainedWeights],
    model: OutputArtifact[Model],
    tokens: InputArtifact[TokenIds] = None,
) -> None:
    planned, trained, shortlist = planning.Plan.read(plan.uri), read_arrays(folder(weights) / "weights.npz"), None
    if tokens and planned.job.decoding.shortlist:
        train, dev = (read_first(folder(tokens) / f"{split}.parquet", SAMPLED_PAIRS) for split in ("train", "dev"))
        size = len(trained["embedding/table"])
        shortlist = learn_shortlist(TokenPairs.from_arrow(train), TokenPairs.from_arrow(dev), size)
    export_candidate(
        planned,
        Selection.read(folder(pairs)),
        trained,
        main_file(vocabulary).read_bytes(),
        read_json(main_file(weights), dict)["recipe"],
        folder(model),
        shortlist,
    )
