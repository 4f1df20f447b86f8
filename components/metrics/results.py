"""The scores of a candidate, and the gate's verdict on them."""

from dataclasses import dataclass, field
from typing import Any, Literal

from components.metrics.calibration import ConfidenceResult
from components.metrics.scoring import Scores
from components.metrics.significance import Difference


@dataclass(frozen=True)
class SetResult:
    """The candidate's scores on one test set.

    `bleu` and `chrf` cover all pairs. `comparison` omits the `left_out` pairs that the served model trained on.
    """

    name: str
    pairs: int
    bleu: float
    chrf: float
    left_out: int = 0
    comparison: Difference | None = None
    digest: str | None = None  # The digest of the compared pairs. Only a user's own set has one.
    best_earlier: float | None = None  # The best BLEU on those pairs of the served version and its ancestors.
    p_adjusted: float | None = None  # `p_better` after Holm's correction.
    by_chance: bool = False  # The translations fit other sentences' references as well as they fit their own.
    standing: Literal["better", "worse", "same"] | None = None  # As the gate sees the comparison.


@dataclass(frozen=True)
class MemoryResult:
    """The size of a version's memory, and how many of the run's corrections the version answers with."""

    entries: int = 0
    corrections_given: int = 0
    corrections_served: int = 0
    is_new: bool = False  # Its entries differ from the served version's.

    @property
    def fields(self) -> dict[str, Any]:
        """The fields of a run's record."""
        corrections = {"given": self.corrections_given, "served": self.corrections_served}
        return {"memory": {"entries": self.entries}, "corrections": corrections}


@dataclass(frozen=True)
class ClosenessResult:
    """The candidate's scores on the test sentences whose closest entry of the memory is about equally close."""

    band: str
    pairs: int
    bleu: float
    chrf: float
    match_bleu: float | None  # Of those entries' translations as they are.


@dataclass(frozen=True)
class EngineResult:
    """What is known of a candidate whose engine is not the graph, beside that engine's scores."""

    name: str
    quantization: str
    sentences: dict[str, int]  # How many the `engine` searched, and the graph as its `fallback` or as `guided` ones.
    graph_sets: list[SetResult]  # The SavedModel's own scores, against the served SavedModel's.


@dataclass(frozen=True)
class SyntheticResult:
    """The pairs that one second model has made for a run."""

    model: str
    digest: str
    pairs: int
    translated: int  # The texts that it translated in this run. The others were cached.
    dropped: dict[str, int]  # The texts and the pairs that are left out, by reason.

    @property
    def left_out(self) -> str:
        return ", ".join(f"{count:,} {reason}" for reason, count in self.dropped.items())

    def __str__(self) -> str:
        return f"{self.pairs:,} pairs by {self.model}, which translated {self.translated:,} texts in this run"


@dataclass(frozen=True)
class ModelFigures:
    bleu: float | None
    chrf: float | None
    sentences_per_second: float


@dataclass(frozen=True)
class TeacherResult:
    """A student beside its teacher, on the headline set without the `left_out` pairs that the teacher trained on."""

    name: str
    pairs: int
    left_out: int
    teacher: ModelFigures
    student: ModelFigures

    def __str__(self) -> str:
        def described(model: ModelFigures) -> str:
            scored = "" if model.bleu is None else f"scores {model.bleu:.2f} BLEU and "
            return f"{scored}translates {model.sentences_per_second:,.0f} sentences a second"

        return f"{self.name} {described(self.teacher)}. The student {described(self.student)}."


@dataclass(frozen=True)
class Evaluation:
    """The candidate's scores on all the test sets, and a few of its translations."""

    scores: Scores | None  # On the user's first set, or else on the held-out test pairs, if there are any.
    sets: list[SetResult]
    samples: list[dict[str, str]]
    seconds: float
    baselines: dict[str, float | None] = field(default_factory=dict)  # BLEU on the same pairs as `scores`.
    # For a candidate that was trained from a pretrained model:
    against_pretrained: list[SetResult] = field(default_factory=list)
    pretrained: "Evaluation | None" = None  # That model's own evaluation, as if it were the candidate.
    memory: MemoryResult = field(default_factory=MemoryResult)
    # For a candidate that fails: the version with the run's memory and the served or pretrained weights.
    fallback: "Evaluation | None" = None
    fallback_takes_new_pairs: bool = False
    by_closeness: list[ClosenessResult] = field(default_factory=list)  # On the same pairs as `scores`.
    confidence: ConfidenceResult | None = None  # Likewise.
    engine: EngineResult | None = None
    teacher: TeacherResult | None = None

    @property
    def bleu(self) -> float | None:
        return self.scores.bleu if self.scores else None


@dataclass(frozen=True)
class Verdict:
    """The gate's decision on a candidate, and the reason for it."""

    publish: bool
    reason: str
    sets: list[SetResult]
    against_pretrained: list[SetResult] = field(default_factory=list)
    falls_back: bool = False  # Another version is published in place of the candidate, and `sets` are its own.
    keeps_weights: bool = False  # That version has the served weights. Otherwise it has the pretrained ones.
    candidate_sets: list[SetResult] = field(default_factory=list)  # The candidate's, if it falls back.
