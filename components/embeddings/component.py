"""The TFX component. It is in the graph only where the configuration asks for it."""

import logging

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import RunPlan, SelectedPairs, StartingTable, TokenIds, VocabularyModel, folder, main_file
from components.embeddings.table import starting_table
from components.ingest.selection import Selection
from components.ingest.work import Work
from components.plan import planning
from components.tables import read_in_parts, write_arrays
from model.weights import EMBEDDINGS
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
    job, selection = planning.Plan.read(plan.uri).job, Selection.read(folder(pairs))
    if selection.summary.work not in (Work.FRESH, Work.RETRAIN):
        log.info("Kept from the served version")
        return
    sides = (table[side] for table in (selection.dev, *selection.tests) for side in ("source", "target"))
    table, account = starting_table(
        job,
        main_file(vocabulary).read_bytes(),
        lambda: read_in_parts(folder(tokens) / "train.parquet"),
        [text for side in sides for text in side.to_pylist()],
    )
    write_arrays(folder(embeddings) / "weights.npz", {EMBEDDINGS: table})
    write_json(main_file(embeddings), account)
    share = account["covered"] / account["pieces"]
    log.info("{source} covers {covered:,} of the {pieces:,} pieces ({share:.0%})".format(**account, share=share))
    if left_out := account.get("held_out_lines"):
        log.info(f"Left out {left_out:,} monolingual line(s) that are in a dev or test set")
