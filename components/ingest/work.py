"""What kind of work a run does, given what changed."""

from collections.abc import Collection
from enum import StrEnum


class Work(StrEnum):
    FRESH = "fresh"  # A new vocabulary and new weights.
    FINETUNE = "finetune"  # The served weights, on new and replayed pairs.
    RETRAIN = "retrain"  # The served vocabulary and new weights, on the whole corpus.
    EXPORT = "export"  # The served weights as they are.


def choose_work(changed: Collection[str], unlearnt: bool, arrived: bool, removed: bool) -> Work:
    """For a run with a served model and without --fresh.

    changed: the parts of the fingerprint that differ from the last finished run's. unlearnt: there are pairs that the
    served model lacks. arrived: some of them came after that run. removed: some of the served model's pairs are gone.
    """
    if set(changed) == {"decoding"}:
        return Work.EXPORT
    if arrived:
        return Work.FINETUNE
    if removed or {"training", "weights", "model", "cleaning"} & set(changed):
        return Work.RETRAIN
    if unlearnt:
        return Work.FINETUNE
    return Work.RETRAIN if "finetuning" in changed else Work.EXPORT


def must_improve(work: Work, removed: bool) -> bool:
    """A fresh start, a removal and a re-export are wanted for their own sake, and need only do no harm."""
    return work == Work.FINETUNE or (work == Work.RETRAIN and not removed)
