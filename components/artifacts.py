"""The kinds of artifact that the steps hand each other.

Kubeflow imports an artifact's class by its TYPE_NAME, which may hold only one dot. `components` exposes these for it.
"""

from pathlib import Path

from tfx.types import Artifact, standard_artifacts

from serving.files import Place, place


class RunPlan(Artifact):
    TYPE_NAME = "components.RunPlan"


class SelectedPairs(Artifact):
    TYPE_NAME = "components.SelectedPairs"


class SyntheticPairs(Artifact):
    TYPE_NAME = "components.SyntheticPairs"


class VocabularyModel(Artifact):
    TYPE_NAME = "components.VocabularyModel"


class MemoryEntries(Artifact):
    TYPE_NAME = "components.MemoryEntries"


class TokenIds(Artifact):
    TYPE_NAME = "components.TokenIds"


class StartingTable(Artifact):
    TYPE_NAME = "components.StartingTable"


class TrainedWeights(Artifact):
    TYPE_NAME = "components.TrainedWeights"


SCHEMA = Path(__file__).parent / "corpus/schema.pbtxt"  # What a sound pair looks like once it is tokenized.
CHOSEN_VERSION = "chosen"  # In an evaluation's folder: the version to publish, if that is not the candidate.
_FILES = {
    SyntheticPairs.TYPE_NAME: "synthetic.json",
    VocabularyModel.TYPE_NAME: "sentencepiece.model",
    StartingTable.TYPE_NAME: "embeddings.json",
    TrainedWeights.TYPE_NAME: "training.json",
    standard_artifacts.Schema.TYPE_NAME: "schema.pbtxt",
    standard_artifacts.ModelEvaluation.TYPE_NAME: "evaluation.json",
    standard_artifacts.ModelBlessing.TYPE_NAME: "verdict.json",
}


def folder(artifact: Artifact) -> Place:
    return place(artifact.uri)


def main_file(artifact: Artifact) -> Place:
    """Returns the path of the main file in an artifact's folder."""
    return folder(artifact) / _FILES[artifact.type_name]
