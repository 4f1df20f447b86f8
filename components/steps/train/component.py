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
from components.steps.train.fit import train_model
from components.store.models import starting_model
from components.store.plan import Plan
from components.store.selection import Selection
from components.tables import read_arrays, read_in_parts, read_table
from model.tokenizer import Tokenizer
from serving.files import read_json, write_json, written_locally


@component
def Train(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    vocabulary: InputArtifact[VocabularyModel],
    tokens: InputArtifact[TokenIds],
    weights: OutputArtifact[TrainedWeights],
    embeddings: InputArtifact[StartingTable] = None,
) -> None:
    """Leaves the whole trained model in `weights`, with a summary of the training."""
    planned, decision = Plan.read(plan.uri), Selection.read(folder(pairs)).summary.decision
    train, dev = read_in_parts(folder(tokens) / "train.parquet"), read_table(folder(tokens) / "dev.parquet")
    table = read_arrays(folder(embeddings) / "weights.npz") if embeddings and main_file(embeddings).exists() else None
    start = starting_model(planned, decision, Tokenizer.read(folder(vocabulary)), table)
    trained, summary = train_model(planned, decision, start, train, dev)
    if table:
        summary["embeddings"] = read_json(main_file(embeddings), dict)
    if decision.train != "nothing" or not planned.pretrained:  # A large model that is unchanged is not copied.
        with written_locally(folder(weights)) as local:
            trained.write(local)
    write_json(main_file(weights), summary)
