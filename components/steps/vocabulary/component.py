"""The TFX component."""

import logging

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import RunPlan, SelectedPairs, SyntheticPairs, VocabularyModel, folder
from components.dataset.selection import Selection
from components.release.plan import Plan
from components.steps.vocabulary.choose import choose_tokenizer
from serving.files import write_bytes

log = logging.getLogger("transloom")


@component
def Vocabulary(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    vocabulary: OutputArtifact[VocabularyModel],
    synthetic: InputArtifact[SyntheticPairs] = None,
) -> None:
    """Writes the files of the run's tokenizer."""
    planned = Plan.read(plan.uri)
    chosen = choose_tokenizer(planned, Selection.read(folder(pairs)), folder(synthetic) if synthetic else None)
    for name, content in chosen.files().items():
        write_bytes(folder(vocabulary) / name, content)
    size = chosen.size
    vocabulary.set_int_custom_property("size", size)
    fresh = "from the pretrained model" if planned.pretrained else "newly learnt"
    log.info("%s pieces, %s", f"{size:,}", fresh if planned.fresh else f"kept from version {planned.baseline}")
