"""What Plan hands to all the later steps."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Self

from components.corpus.masking import DEFAULT_PATTERN
from components.dataset.inputs import RULES, Input, Inputs
from components.models.pretrained import is_untrained
from components.models.second_models import SecondModel
from components.settings import Job, Synthesis
from components.workspace.decisions import AS_PRETRAINED, EXPORT_ONLY, FRESH_START, Changes, Decision, decide
from components.workspace.folders import Workspace
from model.origin import Pretrained
from serving.files import Place, place, read_json, write_json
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
    last_finished_run: int
    inputs: Inputs
    fingerprint: dict[str, str]
    changed: list[str]  # The parts of the fingerprint that differ from the last finished run's.
    unchanged_because: str | None
    glossary: dict[str, str] = field(default_factory=dict)
    changes: Changes = field(default_factory=Changes)  # Against the served version. Ingest corrects its counts.
    export_only: bool = False  # The run applies EXPORT_PARTS, and leaves every other change as it is.
    deferred: dict[str, str | None] = field(default_factory=dict)  # Parts left for the next run, as last tried.
    pretrained: Pretrained | None = None  # The checkpoint that takes the place of new weights.
    second_models: dict[Synthesis, SecondModel] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: str) -> Self:
        return read_json(place(folder) / "plan.json", cls)

    def write(self, folder: str) -> None:
        write_json(place(folder) / "plan.json", self)

    def decision(self, changes: Changes, can_train: bool = True) -> Decision:
        """Returns the run's decision. `changes` are this plan's, once Ingest has settled how many pairs are new.

        can_train: there are pairs to train on and pairs to test on. Only a pretrained model can do without.
        """
        decision = FRESH_START if self.fresh else EXPORT_ONLY if self.export_only else decide(changes)
        if not self.pretrained or decision.train == "nothing":
            return decision
        if not can_train:
            return AS_PRETRAINED
        if decision.start == "new" or self.serves_pretrained:
            return Decision("pretrained", "everything", decision.require)
        return decision

    @property
    def serves_pretrained(self) -> bool:
        """Whether the served version is this run's pretrained model as it came."""
        return self.served is not None and is_untrained(self.served.manifest(), self.pretrained)

    @property
    def tried(self) -> dict[str, str]:
        """The fingerprint for this run's record: what a later run need not try again."""
        return {part: value for part, value in (self.fingerprint | self.deferred).items() if value is not None}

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
