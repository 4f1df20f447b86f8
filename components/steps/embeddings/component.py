"""The TFX component. It is in the graph only where the configuration asks for it."""

import logging

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import RunPlan, SelectedPairs, StartingTable, TokenIds, VocabularyModel, folder, main_file
from components.dataset.selection import Selection
from components.models.starting_table import table_for_run
from components.release.plan import Plan
from components.tables import write_arrays
from model.tokenizer import Tokenizer
from serving.files import write_json

log = logging.getLogger("transloom")


@component
def Embeddings(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    vocabulary: InputArtifact[VocabularyModel],
    tokens: InputArtifact[TokenIds],
    embeddings: OutputArtifact[StartingTable],
) -> None:
    """Writes the starting embedding table, unless the run starts from the served version's weights."""
    job, selection = Plan.read(plan.uri).job, Selection.read(folder(pairs))
    if selection.summary.decision.start == "served":
        log.info("Kept from the served version")
        return
    table, summary = table_for_run(job, selection, Tokenizer.read(folder(vocabulary)), folder(tokens) / "train.parquet")
    write_arrays(folder(embeddings) / "weights.npz", table)
    write_json(main_file(embeddings), summary)
