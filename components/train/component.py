"""The TFX component."""

from pathlib import Path

import pyarrow.parquet as pq
from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import RunPlan, SelectedPairs, TokenIds, TrainedWeights, VocabularyModel, main_file
from components.ingest.selection import Selection
from components.plan import planning
from components.train.fit import fit
from model.weights import save_weights
from serving.stored import write_json


@component
def Train(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    vocabulary: InputArtifact[VocabularyModel],
    tokens: InputArtifact[TokenIds],
    weights: OutputArtifact[TrainedWeights],
) -> None:
    work = Selection.read(Path(pairs.uri)).summary.work
    train, dev = (pq.read_table(Path(tokens.uri, f"{split}.parquet")) for split in ("train", "dev"))
    trained, account = fit(planning.Plan.read(plan.uri), work, train, dev, vocabulary.get_int_custom_property("size"))
    save_weights(trained, Path(weights.uri, "weights.npz"))
    write_json(main_file(weights), account)
