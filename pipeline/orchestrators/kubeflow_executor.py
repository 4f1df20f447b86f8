"""Runs one TFX executor on what Kubeflow's driver sends, which TFX's own entry point cannot read as it is."""

import argparse
from contextlib import ExitStack
from pathlib import Path

from google.protobuf import json_format
from kfp.pipeline_spec import pipeline_spec_pb2 as specs
from tfx.orchestration.kubeflow.v2.container import kubeflow_v2_run_executor as entry_point

from serving.files import place, read_locally, written_locally

_LOGS = "executor-logs"  # An output that Kubeflow adds to every task, and fills itself.


class Invocation:
    """The executor that a container is to run, with its inputs and outputs."""

    def __init__(self, arguments: list[str]) -> None:
        self._flags, self._beam_arguments = entry_point._parse_flags(arguments)
        self._message = json_format.Parse(
            self._flags.json_serialized_invocation_args, specs.ExecutorInput(), ignore_unknown_fields=True
        )
        if _LOGS in self._message.outputs.artifacts:
            del self._message.outputs.artifacts[_LOGS]
        self._restore_input_types()

    @property
    def is_plan(self) -> bool:
        return "plan" in self._message.outputs.artifacts

    @property
    def is_last_step(self) -> bool:
        """Only Report makes nothing for a later task."""
        return not self._message.outputs.artifacts

    @property
    def plan_uri(self) -> str:
        """Every task but Plan has the plan as an input, under one of two names, since its condition reads it."""
        artifacts = {**self._message.inputs.artifacts, **self._message.outputs.artifacts}
        return artifacts["plan" if "plan" in artifacts else "_Plan.plan"].artifacts[0].uri

    def set_parameter(self, name: str, value: str) -> None:
        self._message.inputs.parameter_values[name].string_value = value

    def run(self) -> None:
        with ExitStack() as copies:
            # transloom's components open any URI. TFX's own go through TensorFlow, which has no s3://.
            is_stock = self._flags.executor_class_path.startswith("tfx.")
            remote_uris = self._use_local_copies(copies) if is_stock else {}
            flags = vars(self._flags) | {"json_serialized_invocation_args": json_format.MessageToJson(self._message)}
            entry_point.main((argparse.Namespace(**flags), self._beam_arguments))
        if remote_uris:
            self._report_uris(remote_uris)

    def _restore_input_types(self) -> None:
        """Kubeflow sends each input with an empty schema. The command line has the schemas that were compiled."""
        declared = json_format.Parse(
            self._flags.json_serialized_inputs_spec_args or "{}",
            specs.ComponentInputsSpec(),
            ignore_unknown_fields=True,
        )
        for name, inputs in self._message.inputs.artifacts.items():
            for artifact in inputs.artifacts if name in declared.artifacts else ():
                artifact.type.CopyFrom(declared.artifacts[name].artifact_type)

    def _use_local_copies(self, copies: ExitStack) -> dict[str, str]:
        """Points the s3:// artifacts at temporary folders. Returns the URI that each folder stands for."""
        remote_uris = {}
        for side, local_copy in ((self._message.inputs, read_locally), (self._message.outputs, written_locally)):
            for artifact in (artifact for listed in side.artifacts.values() for artifact in listed.artifacts):
                if artifact.uri.startswith("s3://"):
                    local = str(copies.enter_context(local_copy(place(artifact.uri))))
                    remote_uris[local], artifact.uri = artifact.uri, local
        return remote_uris

    def _report_uris(self, remote_uris: dict[str, str]) -> None:
        """Kubeflow gives later tasks whichever URI this one reports, and TFX has reported the temporary folder."""
        path = Path(self._message.outputs.output_file)
        output = json_format.Parse(path.read_text(), specs.ExecutorOutput())
        for artifact in (artifact for listed in output.artifacts.values() for artifact in listed.artifacts):
            artifact.uri = remote_uris.get(artifact.uri, artifact.uri)
        path.write_text(json_format.MessageToJson(output))
