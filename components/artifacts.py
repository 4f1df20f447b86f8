"""The kinds of artifact that the steps hand each other, each with the files in it."""

from pathlib import Path

from tfx.types import Artifact, standard_artifacts


class RunPlan(Artifact):
    TYPE_NAME = "transloom.Plan"


class SelectedPairs(Artifact):
    TYPE_NAME = "transloom.SelectedPairs"


class VocabularyModel(Artifact):
    TYPE_NAME = "transloom.Vocabulary"


class TokenIds(Artifact):
    TYPE_NAME = "transloom.TokenIds"


class TrainedWeights(Artifact):
    TYPE_NAME = "transloom.Weights"


_FILES = {
    VocabularyModel.TYPE_NAME: "sentencepiece.model",
    TrainedWeights.TYPE_NAME: "training.json",
    standard_artifacts.ModelEvaluation.TYPE_NAME: "evaluation.json",
    standard_artifacts.ModelBlessing.TYPE_NAME: "verdict.json",
}


def main_file(artifact: Artifact) -> Path:
    return Path(artifact.uri, _FILES[artifact.type_name])
