"""The three decisions of a run, which follow from how the data and settings differ from the served version's."""

from dataclasses import dataclass
from typing import Literal

# Parts of the fingerprint that act on a whole training, so that a warm start cannot apply them.
TRAINING_PARTS = ("training", "model", "synthetic")
# Parts that an export applies, whatever the weights.
EXPORT_PARTS = ("decoding", "memory", "corrections")
# Cleaning acts only through the pairs that it lets in or takes out, and those are changes of their own.
SETTINGS_PARTS = (*TRAINING_PARTS, "cleaning", *EXPORT_PARTS)
_PHRASES = {
    "decoding": "the decoding settings or glossary",
    "corrections": "the changed corrections",
    "synthetic": "the changed second model or synthetic settings",
}


@dataclass(frozen=True)
class Changes:
    """Each kind of change that the served version lacks. They are kept apart, so that none hides another."""

    new_pairs: int = 0
    removed_pairs: int = 0  # Pairs that its weights have seen, and that must no longer be trained on.
    reweighted_pairs: int = 0
    settings: tuple[str, ...] = ()  # Those of SETTINGS_PARTS that differ.
    new_texts: int = 0  # Lines of monolingual text.
    removed_texts: int = 0

    def described(self) -> dict[str, str]:
        """Returns a phrase for each kind of change that there is."""
        phrases = {
            "new_pairs": self.new_pairs and f"{self.new_pairs:,} new pair(s)",
            "removed_pairs": self.removed_pairs and f"the removal of {self.removed_pairs:,} pair(s)",
            "weights": self.reweighted_pairs and f"the new weight of {self.reweighted_pairs:,} pair(s)",
            "new_texts": self.new_texts and f"{self.new_texts:,} new monolingual line(s)",
            "removed_texts": self.removed_texts and f"the removal of {self.removed_texts:,} monolingual line(s)",
        }
        for part in self.settings:
            phrases[part] = _PHRASES.get(part, f"the {part} settings")
        return {kind: phrase for kind, phrase in phrases.items() if phrase}


@dataclass(frozen=True)
class Pending:
    """A change that the served version lacks after a run, and why."""

    change: str  # `new_pairs`, `removed_pairs`, `weights`, `new_texts`, `removed_texts`, or one of SETTINGS_PARTS.
    what: str
    reason: str

    def __str__(self) -> str:
        return f"Pending: {self.what}. {self.reason}"


@dataclass(frozen=True)
class Decision:
    """Where a run's weights start, what it trains on, and what the gate requires of its candidate."""

    start: Literal["new", "pretrained", "served"]  # Where the weights start.
    train: Literal["nothing", "everything", "new_with_replay"]
    require: Literal["improvement", "no_regression"]  # Of the candidate, at the gate.
    new_vocabulary: bool = False

    @property
    def work(self) -> str:
        """The one word for this decision in records and in the keys of checkpoints."""
        if self.start == "new":
            return "fresh" if self.new_vocabulary else "retrain"
        if self.start == "pretrained":
            return "pretrained" if self.train == "nothing" else "adapt"
        return "export" if self.train == "nothing" else "finetune"


FRESH_START = Decision("new", "everything", "no_regression", new_vocabulary=True)
EXPORT_ONLY = Decision("served", "nothing", "no_regression")
AS_PRETRAINED = Decision("pretrained", "nothing", "no_regression")


def decide(changes: Changes) -> Decision:
    """Returns the least work that applies all of the changes to the served version."""
    # A removal is wanted for its own sake, and need only do no harm.
    if changes.removed_pairs or changes.removed_texts:
        return Decision("new", "everything", "no_regression")
    if changes.reweighted_pairs or set(changes.settings) & set(TRAINING_PARTS):
        return Decision("new", "everything", "improvement")
    if changes.new_pairs or changes.new_texts:
        return Decision("served", "new_with_replay", "improvement")
    return EXPORT_ONLY
