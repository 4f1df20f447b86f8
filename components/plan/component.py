"""The TFX component."""

import uuid

from pydantic import TypeAdapter
from tfx.dsl.component.experimental.annotations import OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import RunPlan
from components.plan import planning
from components.settings import Job
from components.upkeep.ending import finish


@component
def Plan(job: Parameter[str], attempt: Parameter[str], fresh: Parameter[int], plan: OutputArtifact[RunPlan]) -> None:
    """job: the configuration as JSON. Sets `has_work`, on which all the other steps depend."""
    made = planning.make_plan(TypeAdapter(Job).validate_json(job), attempt or uuid.uuid4().hex[:12], bool(fresh))
    made.write(plan.uri)
    plan.set_int_custom_property("run", made.run)
    plan.set_int_custom_property("has_work", int(not made.unchanged_because))
    if made.unchanged_because:
        finish(made.workspace, planning.record_unchanged(made))
