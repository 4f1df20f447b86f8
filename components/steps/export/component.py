"""The TFX component."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component
from tfx.types.standard_artifacts import Model

from components.artifacts import (
    MemoryEntries,
    RunPlan,
    SelectedPairs,
    TokenIds,
    TrainedWeights,
    VocabularyModel,
    folder,
)
from components.dataset.selection import Selection
from components.release.assembly import starting_model
from components.release.memory import VersionMemory
from components.release.plan import Plan
from components.steps.export.candidate import write_candidate
from components.steps.export.shortlisting import SAMPLED_PAIRS, learn_shortlist
from components.tables import read_first
from model.bundle import ModelBundle
from model.data.batching import TokenPairs
from model.tokenizer import Tokenizer
from serving.files import read_locally
from serving.savedmodel.shortlist import Shortlist


@component
def Export(
    plan: InputArtifact[RunPlan],
    pairs: InputArtifact[SelectedPairs],
    vocabulary: InputArtifact[VocabularyModel],
    weights: InputArtifact[TrainedWeights],
    model: OutputArtifact[Model],
    tokens: InputArtifact[TokenIds] = None,
    memory: InputArtifact[MemoryEntries] = None,
) -> None:
    """Writes the candidate's version folder.

    `weights` holds the whole model, unless that is a pretrained one which this run has not changed.
    """
    planned, selection, shortlist = Plan.read(plan.uri), Selection.read(folder(pairs)), None
    decision = selection.summary.decision
    if planned.pretrained and decision.train == "nothing":
        trained = starting_model(planned, decision, Tokenizer.read(folder(vocabulary)))
    else:
        with read_locally(folder(weights)) as local:
            trained = ModelBundle.read(local)
    served = planned.served if decision.train == "nothing" else None
    # A list learnt from the team's pairs would take a pretrained model's general vocabulary away.
    wants_shortlist = planned.job.decoding.shortlist and not planned.pretrained
    if wants_shortlist and served and served.manifest().decoding.shortlist:
        shortlist = Shortlist.read(served.shortlist)  # A new one would change the output for a second reason.
    elif wants_shortlist and tokens:
        train, dev = (read_first(folder(tokens) / f"{split}.parquet", SAMPLED_PAIRS) for split in ("train", "dev"))
        shortlist = learn_shortlist(TokenPairs.from_arrow(train), TokenPairs.from_arrow(dev), trained.tokenizer.size)
    write_candidate(
        planned, selection, trained, folder(model), shortlist, VersionMemory.read(folder(memory)) if memory else None
    )
