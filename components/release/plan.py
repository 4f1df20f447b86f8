"""What Plan hands to all the later steps."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Self

from components.corpus.masking import DEFAULT_PATTERN
from components.dataset.inputs import RULES, Input, Inputs
from components.models.pretrained import is_untrained
from components.models.second_models import SecondModel
from components.release.parts import CONDITIONS, decide
from components.settings import Job, Synthesis
from components.workspace.decisions import (
    AS_PRETRAINED,
    NEW_DATA,
    PARTS,
    SERVED_WEIGHTS,
    Changes,
    Decision,
    Part,
    PartVerdict,
)
from components.workspace.folders import Workspace
from model.origin import Pretrained
from serving.files import Place, place, read_json, write_json
from serving.glossary import Glossary
from serving.version import VersionFolder


@dataclass(frozen=True)
class Plan:
    """A run's configuration and inputs, and how they differ from the served version's and the last run's."""

    job: Job
    run: int
    attempt: str
    started: datetime
    fresh: bool
    baseline: int | None  # The served version.
    inputs: Inputs
    fingerprint: dict[str, str]
    changed: list[str]  # The fields of the fingerprint that differ from the last run's.
    unchanged_because: str | None
    glossary: Glossary = field(default_factory=dict)
    changes: Changes = field(default_factory=Changes)  # Against the served weights. Ingest corrects its counts.
    standing: dict[Part, PartVerdict] = field(default_factory=dict)  # Of the parts that need not be built.
    corrects_memory: bool = False  # The served memory lacks a correction, or holds a pair that has been removed.
    published_first: PartVerdict | None = None  # The memory's, once `baseline` is the version that has mended that.
    pretrained: Pretrained | None = None  # The checkpoint that takes the place of new weights.
    second_models: dict[Synthesis, SecondModel] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: str) -> Self:
        return read_json(place(folder) / "plan.json", cls)

    def write(self, folder: str) -> None:
        write_json(place(folder) / "plan.json", self)

    def decision(self, changes: Changes, can_train: bool = True) -> Decision:
        """Returns how the weights are built. `changes` are this plan's, once Ingest has counted them exactly."""
        if "weights" in self.standing:
            return SERVED_WEIGHTS
        return decide(changes, self.fresh, self.pretrained is not None, self.serves_pretrained, can_train)

    def parts_to_build(self, decision: Decision, changes: Changes, lost_a_file: bool) -> tuple[Part, ...]:
        """Returns those of the weights and the decoding that would differ from the served ones.

        If neither would, new settings or test sets still have the served version judged again, as its decoding.
        """
        waits_for_pairs = decision == AS_PRETRAINED and self.serves_pretrained and not self.fresh
        has_weights = decision != SERVED_WEIGHTS and not (waits_for_pairs and {*changes.described()} <= {*NEW_DATA})
        # A dev set changes the calibration. With any other setting, a lost file must not end as a new version.
        settings = {"dev"} if lost_a_file else {*CONDITIONS, "cleaning"}
        is_judged_again = not has_weights and not self.changes_decoding and settings.intersection(self.changed)
        has_decoding = is_judged_again or (self.changes_decoding and "decoding" not in self.standing)
        return tuple(part for part, is_built in zip(PARTS, (has_weights, has_decoding), strict=False) if is_built)

    @property
    def builds_any_part(self) -> bool:
        return len(self.standing) < len(PARTS)

    @property
    def changes_decoding(self) -> bool:
        return self.base is not None and self.base.manifest().fingerprint["decoding"] != self.fingerprint["decoding"]

    @property
    def serves_pretrained(self) -> bool:
        """Whether the served version is this run's pretrained model as it came."""
        return self.base is not None and is_untrained(self.base.manifest(), self.pretrained)

    @property
    def base(self) -> VersionFolder | None:
        """The served version, if it is for the same languages. Otherwise none of its parts is of any use."""
        return self.served if self.served and self.served.manifest().languages == self.job.languages else None

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.job)

    @property
    def dropped(self) -> Place:
        return self.workspace.dropped / f"{self.run:06d}"

    @property
    def served(self) -> VersionFolder | None:
        return None if self.baseline is None else self.workspace.version(self.baseline)

    @property
    def span_pattern(self) -> str:
        """The regular expression for the protected spans that training masks."""
        return self.job.decoding.span_pattern if self.inputs.rules == RULES else DEFAULT_PATTERN


def folders_of(plan: Plan, inputs: list[Input]) -> list[Place]:
    """Returns the folder of each file's parsed pairs."""
    return [plan.workspace.pairs / file.digest for file in inputs]


def named_folders(plan: Plan, inputs: list[Input]) -> list[tuple[str, Place]]:
    """Returns each file's name with the folder of its parsed pairs."""
    return list(zip((str(file.corpus) for file in inputs), folders_of(plan, inputs), strict=True))


def leave_plan_for_its_node(plan: Plan) -> None:
    """A local run plans before it imports TensorFlow. The Plan node then takes this plan, and makes no second one."""
    plan.write(str(plan.workspace.artifacts / plan.attempt))


def plan_made_ahead(workspace: Workspace, attempt: str) -> Plan | None:
    """Returns the plan that `leave_plan_for_its_node` stored for this attempt, if there is one."""
    folder = workspace.artifacts / attempt
    return Plan.read(str(folder)) if (folder / "plan.json").exists() else None
