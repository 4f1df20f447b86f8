"""TFX's StatisticsGen, for a workspace in a folder of any name, and for a run without pairs."""

import json
from typing import Any

from tfx import components
from tfx.components.statistics_gen.executor import Executor as StockExecutor
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec

from components.artifacts import folder
from serving.files import read_locally, written_locally


class Executor(StockExecutor):
    """The stock executor makes a file pattern of its input's path, so it is given plain local paths."""

    def Do(self, input_dict: dict[str, list], output_dict: dict[str, list], exec_properties: dict[str, Any]) -> None:
        (examples,), (statistics,) = input_dict["examples"], output_dict["statistics"]
        if not json.loads(examples.split_names):  # A pretrained model may have no training pairs.
            statistics.split_names = examples.split_names
            return
        uris = examples.uri, statistics.uri
        with read_locally(folder(examples)) as local_examples, written_locally(folder(statistics)) as local_statistics:
            examples.uri, statistics.uri = str(local_examples), str(local_statistics)
            try:
                super().Do(input_dict, output_dict, exec_properties)
            finally:
                examples.uri, statistics.uri = uris


class StatisticsGen(components.StatisticsGen):
    EXECUTOR_SPEC = BeamExecutorSpec(Executor)
