"""Where Ingest, Synthesize and Tokenize run: the `beam` section as Beam's options."""

import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from components.beam_options import set_runner_switches, to_flags, warn_of_unknown_option
from components.settings import BeamSettings
from model.errors import InputError
from serving.urls import Sealed

# Beam's default runner downloads a binary, and without an image name TFX builds a source package for every step.
EMBEDDED = ["--runner=FnApiRunner", "--sdk_container_image=unused"]
FETCHED = Path(sys.prefix).parent / ".toolchain" / "flink"  # By `make flink`.
_FETCHED_FLINK_VERSION = "2.0"
_RUNNERS = {"flink": "FlinkRunner", "spark": "SparkRunner", "dataflow": "DataflowRunner"}
_MOST_WORKER_REQUESTS = 64


def beam_arguments(settings: BeamSettings) -> list[str]:
    """Returns Beam's command-line flags: transloom's defaults for the runner, overruled by `beam.options`."""
    options: dict[str, Any] = {"runner": _RUNNERS.get(settings.runner, "FnApiRunner"), "sdk_container_image": "unused"}
    count = settings.parallelism
    if settings.runner == "flink":
        options |= {"parallelism": count, **_fetched_job_server(settings), **_fetched_java()}
        if "flink_master" not in settings.options:
            options |= {"flink_master": "[local]", "environment_type": "LOOPBACK"}
            options |= {"flink_conf_dir": Path(__file__).parent / "steps/ingest/flink"}
    elif settings.runner == "spark":
        options |= _fetched_java()
        if "spark_master_url" not in settings.options:
            options |= {"spark_master_url": f"local[{count or '*'}]", "environment_type": "LOOPBACK"}
    elif settings.runner == "dataflow":
        options |= {"max_num_workers": count}
    has_job_server = settings.runner in ("flink", "spark") or "job_endpoint" in settings.options
    given = {name: value.revealed() if isinstance(value, Sealed) else value for name, value in settings.options.items()}
    return to_flags(options | given, has_job_server)


def _fetched_job_server(settings: BeamSettings) -> dict[str, Any]:
    """Returns the option that names the job server from `make flink`, where that one can be used.

    Given a jar, Beam ignores `flink_version`. This jar cannot be uploaded either, as it only lists its libraries.
    """
    jar = FETCHED / "job-server.jar"
    fits = str(settings.options.get("flink_version", _FETCHED_FLINK_VERSION)) == _FETCHED_FLINK_VERSION
    is_uploaded = settings.options.get("flink_submit_uber_jar") and "flink_master" in settings.options
    return {"flink_job_server_jar": jar} if jar.exists() and fits and not is_uploaded else {}


def _fetched_java() -> dict[str, Any]:
    java = FETCHED / "java" / "bin" / "java"
    return {"job_server_java_launcher": java} if java.exists() else {}


def _stop_job_server_afterwards(runner: Any, stack: ExitStack) -> None:
    """Stops the runner's job server when the stack closes.

    Beam would leave it and its open ports until this process exits.
    """
    if make_server := getattr(runner, "default_job_server", None):

        def stopped_afterwards(options: Any) -> Any:
            server = make_server(options)
            stack.callback(server.stop)
            return server

        stack.enter_context(patch.object(runner, "default_job_server", stopped_afterwards))


def _pass_runner_options(runner: Any, stack: ExitStack) -> None:
    """Warns of each option that the job server does not know. Beam would drop it without a word on the screen."""
    if make_handle := getattr(runner, "create_job_service_handle", None):

        def checked(job_service: Any, options: Any) -> Any:
            names = set_runner_switches(options)
            handle = make_handle(job_service, options)
            accepted = handle.get_pipeline_options()
            for name in dict.fromkeys(names):
                if f"beam:option:{name}:v1" not in accepted:
                    warn_of_unknown_option(name)
            return handle

        stack.enter_context(patch.object(runner, "create_job_service_handle", checked))


def _check_java(pipeline: Any) -> None:
    """Raises `InputError` if the runner needs Java and there is none.

    Beam starts a job server in Java on this machine, for a cluster too, unless it is told of another way.
    """
    from apache_beam.options.pipeline_options import (
        FlinkRunnerOptions,
        JobServerOptions,
        PortableOptions,
        SparkRunnerOptions,
    )

    view = pipeline.options.view_as
    if not hasattr(pipeline.runner, "default_job_server") or view(PortableOptions).job_endpoint:
        return
    if view(FlinkRunnerOptions).flink_submit_uber_jar or view(SparkRunnerOptions).spark_submit_uber_jar:
        return
    if not shutil.which(java := view(JobServerOptions).job_server_java_launcher):
        raise InputError(
            f"beam.runner needs Java 11 or later, and `{java}` was not found. Install it, or run `make flink`, "
            "which fetches Java for both Flink and Spark."
        )


@contextmanager
def running(pipeline: Any) -> Iterator[Any]:
    """Runs the pipeline as `with pipeline` does.

    Beam's own LOOPBACK workers listen on every interface, so workers that listen only on 127.0.0.1 take their place.
    """
    import grpc
    from apache_beam.options.pipeline_options import PortableOptions
    from apache_beam.portability.api import beam_fn_api_pb2_grpc
    from apache_beam.runners.worker.worker_pool_main import BeamFnExternalWorkerPoolServicer

    _check_java(pipeline)
    options = pipeline.options.view_as(PortableOptions)
    with ExitStack() as stack:
        if options.environment_type == "LOOPBACK":
            pool, workers = grpc.server(ThreadPoolExecutor(_MOST_WORKER_REQUESTS)), BeamFnExternalWorkerPoolServicer()
            beam_fn_api_pb2_grpc.add_BeamFnExternalWorkerPoolServicer_to_server(workers, pool)
            options.environment_type = "EXTERNAL"
            options.environment_config = f"127.0.0.1:{pool.add_insecure_port('127.0.0.1:0')}"
            pool.start()
            stack.callback(pool.stop, 1)
        _stop_job_server_afterwards(pipeline.runner, stack)
        _pass_runner_options(pipeline.runner, stack)
        yield stack.enter_context(pipeline)
