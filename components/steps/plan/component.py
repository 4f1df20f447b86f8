"""The TFX component."""

import uuid

from pydantic import TypeAdapter
from tfx.dsl.component.experimental.annotations import OutputArtifact, Parameter
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import RunPlan
from components.release.corrections import publish_corrections
from components.release.plan import plan_made_ahead
from components.settings import Job
from components.steps.plan.planning import make_plan, record_unchanged
from components.steps.report.ending import finish
from components.workspace.folders import Workspace


@component
def Plan(job: Parameter[str], attempt: Parameter[str], fresh: Parameter[int], plan: OutputArtifact[RunPlan]) -> None:
    """Makes the plan, unless the runner has made it already. All the other steps depend on its `has_work`.

    job: the configuration as JSON.
    """
    settings, attempt = TypeAdapter(Job).validate_json(job), attempt or uuid.uuid4().hex[:12]
    made = plan_made_ahead(Workspace(settings), attempt) or make_plan(settings, attempt, bool(fresh))
    if made.corrects_memory:
        made = publish_corrections(made, ends_run=False)
    made.write(plan.uri)
    plan.set_int_custom_property("run", made.run)
    plan.set_int_custom_property("has_work", int(not made.unchanged_because))
    if made.unchanged_because:
        finish(made.workspace, record_unchanged(made))
