import argparse
import logging
import logging.handlers

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.flink_runner import FlinkJarJobServer
from apache_beam.runners.portability.portable_runner import JobServiceHandle

from components import runners
from components.beam_options import beam_parser
from components.runners import beam_arguments, running
from components.settings import BeamSettings
from model.errors import InputError


@pytest.fixture
def warnings():
    """A function that returns what transloom has warned of. `caplog` misses it once a command has run."""
    handler = logging.handlers.BufferingHandler(1_000)
    logging.getLogger("transloom").addHandler(handler)
    yield lambda: [record.getMessage() for record in handler.buffer if record.levelno == logging.WARNING]
    logging.getLogger("transloom").removeHandler(handler)


@pytest.fixture
def fetched(tmp_path, monkeypatch):
    """Imitates the files that `make flink` leaves on a machine without Java."""
    (tmp_path / "java/bin").mkdir(parents=True)
    (tmp_path / "java/bin/java").touch()
    (tmp_path / "job-server.jar").touch()
    monkeypatch.setattr(runners, "FETCHED", tmp_path)
    return tmp_path


def parsed(runner="embedded", **options):
    return PipelineOptions(beam_arguments(BeamSettings(runner, options=options))).get_all_options()


@pytest.mark.parametrize("value", [True, False])
def test_every_boolean_option_of_beam_gets_its_value_or_a_warning(value, warnings):
    switches = {
        action.dest
        for action in beam_parser()._actions
        if isinstance(action, argparse._StoreConstAction) or isinstance(action.default, bool)
    }
    assert {"use_public_ips", "save_main_session", "pipeline_type_check", "streaming", "dry_run"} <= switches

    reached = parsed(**dict.fromkeys(switches, value))

    lost = [name for name in switches if reached[name] is None or bool(reached[name]) != value]
    assert lost == ([] if value else ["enable_streaming_engine"])
    assert warnings() == [
        f"Warning: Beam has no way to switch off beam.options.{name}, so it stays on." for name in lost
    ]


@pytest.mark.parametrize("value", [True, False])
def test_an_option_under_its_negative_name_means_the_opposite(value):
    reached = parsed(no_use_public_ips=value, no_pipeline_type_check=value)

    assert reached["use_public_ips"] is reached["pipeline_type_check"] is (not value)


@pytest.mark.parametrize(
    ("name", "value"), [("use_public_ip", False), ("use_public_ip", True), ("regoin", "x"), ("flink_master", False)]
)
def test_an_option_without_effect_is_named(name, value, warnings):
    parsed(**{name: value})

    (warning,) = warnings()
    assert f"beam.options.{name}" in warning


@pytest.mark.parametrize(("name", "value"), [("streaming", "false"), ("flink_version", 1.20), ("region", True)])
def test_a_value_that_beam_refuses_is_a_clear_error(name, value):
    with pytest.raises(InputError, match=rf"^beam\.options\.{name}: Beam refuses"):
        parsed(**{name: value})


def test_the_fetched_job_server_is_used_only_for_its_own_flink(fetched, monkeypatch):
    monkeypatch.setattr(FlinkJarJobServer, "path_to_beam_jar", staticmethod(lambda target: target))  # No download.

    def jar(**options):
        flags = beam_arguments(BeamSettings("flink", options={"flink_master": "flink:8081", **options}))
        return FlinkJarJobServer(PipelineOptions(flags)).path_to_jar()

    assert jar() == jar(flink_version=2.0) == str(fetched / "job-server.jar")
    assert jar(flink_version="1.20") == ":runners:flink:1.20:job-server:shadowJar"
    assert jar(flink_submit_uber_jar=True) != jar()


@pytest.mark.parametrize("runner", ["flink", "spark"])
def test_the_fetched_java_starts_either_job_server(runner, fetched):
    assert parsed(runner)["job_server_java_launcher"] == str(fetched / "java/bin/java")


@pytest.mark.parametrize(("runner", "options"), [("spark", {}), ("flink", {"flink_master": "127.0.0.1:1"})])
def test_missing_java_is_a_clear_error_for_a_cluster_too(runner, options, tmp_path):
    settings = BeamSettings(runner, options={"job_server_java_launcher": str(tmp_path / "java"), **options})

    with pytest.raises(InputError, match="needs Java"), running(beam.Pipeline(argv=beam_arguments(settings))):
        pass


@pytest.mark.orchestrator
def test_flinks_own_switches_reach_its_job_server_and_a_misspelt_one_is_named(warnings, monkeypatch):
    class SubmittedError(Exception):
        pass

    def stop_before_the_job(handle, pipeline):
        raise SubmittedError(handle.get_pipeline_options())

    assert (runners.FETCHED / "job-server.jar").exists(), "Run `make flink`."
    monkeypatch.setattr(JobServiceHandle, "submit", stop_before_the_job)
    # The first two are on by default, and the next two are off.
    switches = {"operator_chaining": False, "attached_mode": True, "object_reuse": True, "disable_metrics": False}
    flags = beam_arguments(BeamSettings("flink", options={**switches, "object_resue": False}))

    with pytest.raises(SubmittedError) as submitted, running(beam.Pipeline(argv=flags)) as root:
        _ = root | beam.Impulse()

    assert {name: submitted.value.args[0][f"beam:option:{name}:v1"] for name in switches} == switches
    (warning,) = warnings()
    assert "beam.options.object_resue" in warning
