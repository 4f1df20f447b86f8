"""The TFX component."""

import logging

from sentencepiece import SentencePieceProcessor
from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import RunPlan, SelectedPairs, VocabularyModel, folder, main_file
from components.ingest.selection import Selection
from components.plan import planning
from components.vocabulary.choose import choose_vocabulary
from serving.files import write_bytes

log = logging.getLogger("transloom")


@component
def Vocabulary(
    plan: InputArtifact[RunPlan], pairs: InputArtifact[SelectedPairs], vocabulary: OutputArtifact[VocabularyModel]
) -> None:
    planned = planning.Plan.read(plan.uri)
    chosen = choose_vocabulary(planned, Selection.read(folder(pairs)))
    write_bytes(main_file(vocabulary), chosen)
    size = SentencePieceProcessor(model_proto=chosen).vocab_size()
    vocabulary.set_int_custom_property("size", size)
    log.info("%s pieces, %s", f"{size:,}", "newly learnt" if planned.fresh else f"kept from version {planned.baseline}")
