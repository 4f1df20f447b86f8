"""Runs the nodes of a pipeline one at a time."""

import logging
import sys
import time

from tfx.dsl.compiler.compiler import Compiler
from tfx.orchestration import metadata
from tfx.orchestration.local import runner_utils
from tfx.orchestration.pipeline import Pipeline
from tfx.orchestration.portable import launcher, runtime_parameter_utils
from tfx.proto.orchestration import pipeline_pb2

from components.report.details import note_seconds
from serving.files import place

log = logging.getLogger("transloom")


def compile_run(pipeline: Pipeline, run_id: str) -> pipeline_pb2.Pipeline:
    compiled = Compiler().compile(pipeline)
    runtime_parameter_utils.substitute_runtime_parameter(compiled, {"pipeline-run-id": run_id})
    return compiled


def launch_all(pipeline: Pipeline, run_id: str) -> None:
    """Stops at the first failure, which TFX's own local runner logs and runs past if it is in resolving inputs."""
    compiled = compile_run(pipeline, run_id)
    for name in (node.pipeline_node.node_info.id for node in compiled.nodes):
        log.info(name, extra={"starts_step": True})
        launch_node(compiled, name)


def launch_node(compiled: pipeline_pb2.Pipeline, name: str) -> bool:
    """Returns False if its condition skipped it. A node that has finished in this run is not run again."""
    started, nodes = time.monotonic(), {each.pipeline_node.node_info.id: each.pipeline_node for each in compiled.nodes}
    node = nodes[name]
    deployment = runner_utils.extract_local_deployment_config(compiled)
    store = metadata.Metadata(deployment.metadata_connection_config.database_connection_config)
    arguments, sys.argv = sys.argv, sys.argv[:1]  # TFX's Beam executors would parse them as their own flags.
    try:
        launched = launcher.Launcher(
            node,
            store,
            compiled.pipeline_info,
            compiled.runtime_spec,
            runner_utils.extract_executor_spec(deployment, name),
            runner_utils.extract_custom_driver_spec(deployment, name),
        ).launch()
    finally:
        sys.argv = arguments
    if launched.execution_id is None:
        return False
    with store as connection:
        (execution,) = connection.store.get_executions_by_id([launched.execution_id])
    if execution.last_known_state != execution.COMPLETE:
        raise RuntimeError(f"{name} ended as {execution.State.Name(execution.last_known_state)}.")
    artifacts = place(compiled.runtime_spec.pipeline_root.field_value.string_value)
    note_seconds(artifacts, list(nodes).index(name), name, time.monotonic() - started)
    return True
