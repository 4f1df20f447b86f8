"""The TFX component. It is in the graph only where the configuration asks for it."""

import logging

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import RunPlan, SelectedPairs, StartingTable, TokenIds, VocabularyModel, folder, main_file
from components.steps.embeddings.table import starting_table
from components.store.plan import Plan
from components.store.selection import Selection
from components.tables import read_in_parts, write_arrays
from model.tokenizer import Tokenizer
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
    """Writes the starting embedding table, unless the run starts from the served version's weights."""
    job, selection = Plan.read(plan.uri).job, Selection.read(folder(pairs))
    if selection.summary.decision.start == "served":
        log.info("Kept from the served version")
        return
    sides = (table[side] for table in (selection.dev, *selection.tests) for side in ("source", "target"))
    table, summary = starting_table(
        job,
        Tokenizer.read(folder(vocabulary)),
        lambda: read_in_parts(folder(tokens) / "train.parquet"),
        [text for side in sides for text in side.to_pylist()],
    )
    write_arrays(folder(embeddings) / "weights.npz", {EMBEDDINGS: table})
    write_json(main_file(embeddings), summary)
    share = summary["covered"] / summary["pieces"]
    log.info("{source} covers {covered:,} of the {pieces:,} pieces ({share:.0%})".format(**summary, share=share))
    if left_out := summary.get("held_out_lines"):
        log.info(f"Left out {left_out:,} monolingual line(s) that are in a dev or test set")
