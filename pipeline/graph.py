"""The TFX pipeline. It holds the configuration and nothing about the data, so any orchestrator can keep it.

It avoids `tfx.v1`, whose cloud clients would add a quarter to the start of every task.
"""

import os
from collections.abc import Callable, Sequence

from ml_metadata.proto import metadata_store_pb2
from tfx.components import ExampleValidator
from tfx.dsl.components.base.base_component import BaseComponent
from tfx.dsl.experimental.conditionals.conditional import Cond
from tfx.orchestration import metadata
from tfx.orchestration.pipeline import Pipeline

from components.runners import EMBEDDED, beam_arguments
from components.settings import Job
from components.steps.embeddings.component import Embeddings
from components.steps.evaluate.component import Evaluate
from components.steps.export.component import Export
from components.steps.gate.component import Gate
from components.steps.ingest.component import Ingest
from components.steps.memory.component import Memory
from components.steps.plan.component import Plan
from components.steps.publish.component import Publish
from components.steps.report.component import Report
from components.steps.statistics.component import StatisticsGen
from components.steps.synthesize.component import Synthesize
from components.steps.tokenize.component import Tokenize
from components.steps.train.component import Train
from components.steps.vocabulary.component import Vocabulary
from components.workspace.folders import Workspace
from serving.files import to_json

type Extension = Callable[[dict[str, BaseComponent]], Sequence[BaseComponent]]  # Takes the steps by name, returns more.


def build_steps(
    job: Job, attempt: str = "", fresh: bool = False, extend: Extension | None = None
) -> list[BaseComponent]:
    """Returns the components of the graph, with any that `extend` adds.

    attempt: names one pass through the graph. Without one, Plan makes one up.
    """
    planner = Plan(job=to_json(job).decode(), attempt=attempt, fresh=int(fresh))
    plan, on_runner = planner.outputs["plan"], beam_arguments(job.beam)
    with Cond(plan.future()[0].custom_property("has_work") == 1):
        ingest = Ingest(plan=plan).with_beam_pipeline_args(on_runner)
        known = {"plan": plan, **ingest.outputs}
        synthesize = [Synthesize(**known).with_beam_pipeline_args(on_runner)] if job.synthetic.kinds else []
        made = synthesize[0].outputs if synthesize else {}
        vocabulary = Vocabulary(**known, **made)  # A student has to spell what its teacher writes.
        memory = [Memory(**known)] if job.has_memory else []
        entries = memory[0].outputs if memory else {}
        tokenize = Tokenize(**known, **vocabulary.outputs, **entries, **made).with_beam_pipeline_args(on_runner)
        tokens = tokenize.outputs["tokens"]

        statistics = StatisticsGen(examples=tokenize.outputs["sample"])
        validator = ExampleValidator(**statistics.outputs, schema=tokenize.outputs["schema"])

        for_training = {**known, "tokens": tokens, **vocabulary.outputs}
        embeddings = [Embeddings(**for_training)] if job.embeddings.are_pretrained else []
        train = Train(**for_training, **(embeddings[0].outputs if embeddings else {}))
        export = Export(**known, tokens=tokens, **vocabulary.outputs, **train.outputs, **entries)
        evaluate = Evaluate(**known, **export.outputs)
        gate = Gate(**known, **evaluate.outputs)
        judged = {**export.outputs, **evaluate.outputs, **gate.outputs}
        publish = Publish(**known, tokens=tokens, **train.outputs, **judged, **made)
        report = Report(plan=plan, **statistics.outputs, **validator.outputs, **publish.outputs, **evaluate.outputs)
        steps = [planner, ingest, *synthesize, vocabulary, *memory, tokenize, statistics, validator, *embeddings]
        steps += [train, export, evaluate, gate, publish, report]
        return [*steps, *(extend({step.id: step for step in steps}) if extend else ())]


def build_pipeline(job: Job, attempt: str, fresh: bool = False, extend: Extension | None = None) -> Pipeline:
    """Returns the TFX pipeline for one attempt, with its artifacts in the workspace."""
    workspace = Workspace(job)
    return Pipeline(
        pipeline_name=job.name,
        pipeline_root=str(workspace.artifacts / attempt),
        metadata_connection_config=_metadata_connection(workspace),
        components=build_steps(job, attempt, fresh, extend),
        beam_pipeline_args=EMBEDDED,
        enable_cache=False,  # TFX's cache compares artifact ids, whereas Plan compares content.
    )


def _metadata_connection(workspace: Workspace) -> metadata_store_pb2.ConnectionConfig:
    if not (mysql := workspace.job.metadata.mysql):
        return metadata.sqlite_metadata_connection_config(str(workspace.metadata))
    password = os.environ.get(mysql.password_variable, "")
    return metadata.mysql_metadata_connection_config(mysql.host, mysql.port, mysql.database, mysql.user, password)
