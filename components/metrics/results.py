"""The scores of a candidate, and the gate's verdict on them."""

from dataclasses import dataclass, field
from typing import Literal

from components.metrics.calibration import ConfidenceResult
from components.metrics.lengths import LengthResult
from components.metrics.scoring import Scores
from components.metrics.significance import Difference


@dataclass(frozen=True)
class SetResult:
    """The candidate's scores on one test set.

    `bleu` and `chrf` cover all pairs. The comparisons omit the `left_out` pairs that the served model trained on.
    """

    name: str
    pairs: int
    bleu: float
    chrf: float
    left_out: int = 0
    comparison: Difference | None = None  # Of BLEU.
    digest: str | None = None  # The digest of the compared pairs. Only a user's own set has one.
    best_earlier: float | None = None  # The best BLEU on those pairs of the served version and its ancestors.
    p_adjusted: float | None = None  # The `p_better` of `tested`, after Holm's correction.
    by_chance: bool = False  # The translations fit other sentences' references as well as they fit their own.
    standing: Literal["better", "worse", "same"] | None = None  # As the gate sees the comparison.
    chrf_comparison: Difference | None = None  # Of the mean of the sentences' own chrF.
    by_length: list[LengthResult] = field(default_factory=list)  # On the compared pairs, or else on all.

    @property
    def tested(self) -> Difference | None:
        """The difference that must be significant for a gain. In the records of earlier releases, it is BLEU's."""
        return self.chrf_comparison or self.comparison

    @property
    def differences(self) -> dict[str, Difference]:
        """Its comparisons by measure, the tested one first."""
        found = {"sentence chrF": self.chrf_comparison, "BLEU": self.comparison}
        return {measure: difference for measure, difference in found.items() if difference}

    @property
    def change(self) -> str:
        """Its differences in words, such as "+5.91 sentence chrF, +4.51 BLEU"."""
        return ", ".join(f"{found.difference:+z.2f} {measure}" for measure, found in self.differences.items())

    def alone(self) -> "SetResult":
        """Returns the scores without the comparison."""
        return SetResult(self.name, self.pairs, self.bleu, self.chrf)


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
    graph_sets: list[SetResult]  # The SavedModel's own scores against the served SavedModel's, if the engine passes.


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
    """One version's scores on all the test sets, compared with another's, and a few of its translations."""

    scores: Scores | None  # On the user's first set, or else on the held-out test pairs, if there are any.
    sets: list[SetResult]
    samples: list[dict[str, str]]
    by_closeness: list[ClosenessResult] = field(default_factory=list)  # On the same pairs as `scores`.
    confidence: ConfidenceResult | None = None  # Likewise.
    engine: EngineResult | None = None

    @property
    def bleu(self) -> float | None:
        return self.scores.bleu if self.scores else None


def comparison_name(version: object, other: object) -> str:
    return f"{version}-against-{other}".lower()


@dataclass(frozen=True)
class Measurements:
    """All that a run has measured."""

    comparisons: dict[str, Evaluation]  # By `comparison_name`.
    baselines: dict[str, float | None]  # BLEU on the same pairs as each comparison's `scores`.
    memory_is_new: bool  # Its entries or their use differ from the served version's.
    seconds: float
    teacher: TeacherResult | None = None

    def comparison(self, version: object, other: object, by_graph: bool = False) -> Evaluation:
        """The graph's scores are among them wherever the rules have asked for those."""
        return self.comparisons[comparison_name(version, other)]


@dataclass(frozen=True)
class Verdict:
    """Whether a comparison passes the gate, and why."""

    passes: bool
    reason: str
    sets: list[SetResult]
