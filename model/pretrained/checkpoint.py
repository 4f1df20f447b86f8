"""Reads a checkpoint's folder as a model value."""

from pathlib import Path

from model.bundle import ModelBundle
from model.errors import InputError
from model.origin import Origin, Pretrained
from model.pretrained import marian, t5
from model.pretrained.folder import CheckpointFolder
from model.pretrained.vocabulary import in_our_order

FAMILIES = {"marian": marian, "t5": t5}


def family_of(folder: CheckpointFolder) -> str:
    """Returns the checkpoint's family, or raises `InputError` if it is not one that transloom can read."""
    if (family := str(folder.config.get("model_type"))) not in FAMILIES:
        raise InputError(
            f"{folder.name} is a model of the family {family!r}. transloom reads Marian (OPUS-MT) and T5 models, so "
            "set model.pretrained to one of those."
        )
    return family


def read_checkpoint(path: Path, pretrained: Pretrained) -> ModelBundle:
    """Returns the model in a folder. It computes the same logits as the original, under transloom's ids."""
    folder = CheckpointFolder(path, pretrained.name)
    family = FAMILIES[family_of(folder)]
    with folder.explaining_faults():
        shape, vocabulary = family.architecture(folder), family.vocabulary(folder)
        tensors = folder.tensors()
        weights = family.weights(tensors, shape, folder.config)
        tensors.refuse_left_over()
        tokenizer = vocabulary.tokenizer(pretrained.prefix)
    return ModelBundle(shape, tokenizer, in_our_order(weights, vocabulary), Origin(pretrained=pretrained))
