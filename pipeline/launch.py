"""Runs the nodes of a compiled pipeline one at a time."""

import logging
import sys

from tfx.dsl.compiler.compiler import Compiler
from tfx.orchestration import metadata
from tfx.orchestration.local import runner_utils
from tfx.orchestration.pipeline import Pipeline
from tfx.orchestration.portable import launcher, runtime_parameter_utils
from tfx.proto.orchestration import pipeline_pb2

log = logging.getLogger("transloom")


def launch_all(pipeline: Pipeline, run_id: str) -> None:
    """Stops at the first failure, which TFX's own local runner logs and runs past if it is in resolving inputs."""
    compiled = Compiler().compile(pipeline)
    runtime_parameter_utils.substitute_runtime_parameter(compiled, {"pipeline-run-id": run_id})
    del sys.argv[1:]  # TFX's Beam executors parse them as their own flags.
    for node in compiled.nodes:
        log.info(node.pipeline_node.node_info.id, extra={"starts_step": True})
        launch_node(compiled, node.pipeline_node)


def launch_node(compiled: pipeline_pb2.Pipeline, node: pipeline_pb2.PipelineNode) -> bool:
    """Returns False if its condition skipped it."""
    name = node.node_info.id
    deployment = runner_utils.extract_local_deployment_config(compiled)
    store = metadata.Metadata(deployment.metadata_connection_config.database_connection_config)
    launched = launcher.Launcher(
        node,
        store,
        compiled.pipeline_info,
        compiled.runtime_spec,
        runner_utils.extract_executor_spec(deployment, name),
        runner_utils.extract_custom_driver_spec(deployment, name),
    ).launch()
    if launched.execution_id is None:
        return False
    with store as connection:
        (execution,) = connection.store.get_executions_by_id([launched.execution_id])
    if execution.last_known_state != execution.COMPLETE:
        raise RuntimeError(f"{name} ended as {execution.State.Name(execution.last_known_state)}.")
    return True
