"""Where Ingest and Tokenize run: the `beam` section as Beam's options."""

import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from components.settings import BeamSettings
from model.errors import InputError

# Beam's default runner downloads a binary, and without an image name TFX builds a source package for every step.
EMBEDDED = ["--runner=FnApiRunner", "--sdk_container_image=unused"]
FETCHED = Path(sys.prefix).parent / ".toolchain" / "flink"  # By `make flink`.
_RUNNERS = {"flink": "FlinkRunner", "spark": "SparkRunner", "dataflow": "DataflowRunner"}
_MOST_WORKER_REQUESTS = 64


def beam_arguments(settings: BeamSettings) -> list[str]:
    options: dict[str, Any] = {"runner": _RUNNERS.get(settings.runner, "FnApiRunner"), "sdk_container_image": "unused"}
    count = settings.parallelism
    if settings.runner == "flink":
        options |= {"parallelism": count, **_fetched_flink()}
        if "flink_master" not in settings.options:
            options |= {"flink_master": "[local]", "environment_type": "LOOPBACK"}
            options |= {"flink_conf_dir": Path(__file__).with_name("flink")}
    elif settings.runner == "spark" and "spark_master_url" not in settings.options:
        options |= {"spark_master_url": f"local[{count or '*'}]", "environment_type": "LOOPBACK"}
    elif settings.runner == "dataflow":
        options |= {"max_num_workers": count}
    arguments = []
    for name, given in (options | settings.options).items():
        values = given if isinstance(given, list) else [given]
        arguments += [f"--{name}" if v is True else f"--{name}={v}" for v in values if v is not None and v is not False]
    return arguments


def _fetched_flink() -> dict[str, Any]:
    java = FETCHED / "java" / "bin" / "java"
    jar = {"flink_job_server_jar": FETCHED / "job-server.jar"} if (FETCHED / "job-server.jar").exists() else {}
    return jar | ({"job_server_java_launcher": java} if java.exists() else {})


@contextmanager
def _stopping_job_server(runner: Any) -> Iterator[None]:
    """Beam would leave it running, with its open ports, until this process exits."""
    with ExitStack() as stack:
        if make_server := getattr(runner, "default_job_server", None):

            def stopped_afterwards(options: Any) -> Any:
                server = make_server(options)
                stack.callback(server.stop)
                return server

            runner.default_job_server = stopped_afterwards
            stack.callback(delattr, runner, "default_job_server")
        yield


@contextmanager
def running(pipeline: Any) -> Iterator[Any]:
    """Like `with pipeline`. Beam's own LOOPBACK workers listen on every interface, so these take their place."""
    import grpc
    from apache_beam.options.pipeline_options import JobServerOptions, PortableOptions
    from apache_beam.portability.api import beam_fn_api_pb2_grpc
    from apache_beam.runners.worker.worker_pool_main import BeamFnExternalWorkerPoolServicer

    options = pipeline.options.view_as(PortableOptions)
    if options.environment_type != "LOOPBACK":
        with _stopping_job_server(pipeline.runner), pipeline as root:
            yield root
        return
    if not options.job_endpoint and not shutil.which(options.view_as(JobServerOptions).job_server_java_launcher):
        raise InputError("beam.runner needs Java 11 or later on the PATH. Install it, or run `make flink`.")
    pool = grpc.server(ThreadPoolExecutor(_MOST_WORKER_REQUESTS))
    beam_fn_api_pb2_grpc.add_BeamFnExternalWorkerPoolServicer_to_server(BeamFnExternalWorkerPoolServicer(), pool)
    options.environment_type = "EXTERNAL"
    options.environment_config = f"127.0.0.1:{pool.add_insecure_port('127.0.0.1:0')}"
    pool.start()
    try:
        with _stopping_job_server(pipeline.runner), pipeline as root:
            yield root
    finally:
        pool.stop(1)
