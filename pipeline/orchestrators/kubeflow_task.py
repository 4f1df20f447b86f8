"""What a container of the Kubeflow pipeline runs.

Its first argument is the configuration as JSON, and the rest are those of TFX's own entry point.
"""

import sys

from pydantic import TypeAdapter

from components.release.plan import Plan
from components.settings import Job
from components.workspace.reachability import check_inputs, check_outputs, explaining_store_errors
from pipeline.exits import exiting_plainly
from pipeline.orchestrators.kubeflow_executor import Invocation
from pipeline.orchestrators.kubeflow_run import Task, end_run, tracking
from pipeline.screen import showing_progress


def main() -> None:
    job, invocation = TypeAdapter(Job).validate_json(sys.argv[1]), Invocation(sys.argv[2:])
    del sys.argv[1:]  # TFX's Beam executors would parse them as their own flags.
    task = Task.of_this_container(job, invocation.plan_uri)
    if invocation.is_plan:
        invocation.set_parameter("attempt", task.attempt)
    with exiting_plainly(), showing_progress(), tracking(task), explaining_store_errors(job):
        if invocation.is_plan:
            check_inputs(job)
            check_outputs(job)
        invocation.run()
    if invocation.is_last_step or (invocation.is_plan and Plan.read(invocation.plan_uri).unchanged_because):
        with exiting_plainly():
            end_run(task)


if __name__ == "__main__":
    main()
