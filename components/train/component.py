"""The TFX component."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import RunPlan, SelectedPairs, TokenIds, TrainedWeights, VocabularyModel, folder, main_file
from components.ingest.selection import Selection
from components.plan import planning
from components.tables import read_table, write_arrays
from components.train.fit import fit
from serving.files import write_json


@component
def Train(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    vocabulary: InputArtifact[VocabularyModel],
    tokens: InputArtifact[TokenIds],
    weights: OutputArtifact[TrainedWeights],
) -> None:
    work = Selection.read(folder(pairs)).summary.work
    train, dev = (read_table(folder(tokens) / f"{split}.parquet") for split in ("train", "dev"))
    trained, account = fit(planning.Plan.read(plan.uri), work, train, dev, main_file(vocabulary).read_bytes())
    write_arrays(folder(weights) / "weights.npz", trained)
    write_json(main_file(weights), account)
