"""The TFX pipeline. It holds the configuration and nothing about the data, so any orchestrator can keep it."""

from tfx import v1 as tfx

from components.evaluate.component import Evaluate
from components.export.component import Export
from components.gate.component import Gate
from components.ingest.component import Ingest
from components.plan.component import Plan
from components.publish.component import Publish
from components.report.component import Report
from components.settings import Job
from components.tokenize.component import Tokenize
from components.tokenize.sample import SCHEMA
from components.train.component import Train
from components.vocabulary.component import Vocabulary
from components.workspace import Workspace
from serving.stored import to_json

# Beam's default runner downloads a binary, and without an image name TFX builds a source package for every step.
EMBEDDED_BEAM = ["--runner=FnApiRunner", "--sdk_container_image=unused"]


def build_pipeline(job: Job, fresh: bool = False) -> tfx.dsl.Pipeline:
    planner = Plan(job=to_json(job).decode(), fresh=fresh)
    plan = planner.outputs["plan"]
    with tfx.dsl.Cond(plan.future()[0].custom_property("has_work") == 1):
        ingest = Ingest(plan=plan)
        pairs = ingest.outputs["pairs"]
        vocabulary = Vocabulary(plan=plan, pairs=pairs)
        tokenize = Tokenize(plan=plan, pairs=pairs, **vocabulary.outputs)
        tokens = tokenize.outputs["tokens"]

        statistics = tfx.components.StatisticsGen(examples=tokenize.outputs["sample"])
        schema = tfx.components.ImportSchemaGen(schema_file=str(SCHEMA))
        validator = tfx.components.ExampleValidator(**statistics.outputs, **schema.outputs)

        train = Train(plan=plan, pairs=pairs, tokens=tokens, **vocabulary.outputs)
        export = Export(plan=plan, pairs=pairs, **vocabulary.outputs, **train.outputs)
        evaluate = Evaluate(plan=plan, pairs=pairs, **export.outputs)
        gate = Gate(plan=plan, pairs=pairs, **evaluate.outputs)
        publish = Publish(plan=plan, **export.outputs, **gate.outputs)
        reported = [statistics, validator, train, export, evaluate, gate, publish]
        inputs = {name: channel for step in reported for name, channel in step.outputs.items()}
        report = Report(plan=plan, pairs=pairs, tokens=tokens, **inputs)

    workspace = Workspace(job)
    return tfx.dsl.Pipeline(
        pipeline_name=job.name,
        pipeline_root=str(workspace.artifacts),
        metadata_connection_config=tfx.orchestration.metadata.sqlite_metadata_connection_config(
            str(workspace.metadata)
        ),
        components=[planner, ingest, vocabulary, tokenize, schema, *reported, report],
        beam_pipeline_args=EMBEDDED_BEAM,
        enable_cache=False,  # It goes by artifact ids. Plan goes by content.
    )
