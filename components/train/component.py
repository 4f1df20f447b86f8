"""The TFX component."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import (
    RunPlan,
    SelectedPairs,
    StartingTable,
    TokenIds,
    TrainedWeights,
    VocabularyModel,
    folder,
    main_file,
)
from components.ingest.selection import Selection
from components.plan import planning
from components.tables import read_arrays, read_in_parts, read_table, write_arrays
from components.train.fit import fit
from serving.files import read_json, write_json


@component
def Train(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    vocabulary: InputArtifact[VocabularyModel],
    tokens: InputArtifact[TokenIds],
    weights: OutputArtifact[TrainedWeights],
    embeddings: InputArtifact[StartingTable] = None,
) -> None:
    work = Selection.read(folder(pairs)).summary.work
    train, dev = read_in_parts(folder(tokens) / "train.parquet"), read_table(folder(tokens) / "dev.parquet")
    start = read_arrays(folder(embeddings) / "weights.npz") if embeddings and main_file(embeddings).exists() else None
    trained, account = fit(planning.Plan.read(plan.uri), work, train, dev, main_file(vocabulary).read_bytes(), start)
    if start:
        account["embeddings"] = read_json(main_file(embeddings), dict)
    write_arrays(folder(weights) / "weights.npz", trained)
    write_json(main_file(weights), account)
