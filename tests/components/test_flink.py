import apache_beam as beam
import psutil
import pyarrow as pa
import pytest

from components.runners import FETCHED, beam_arguments
from components.settings import BeamSettings
from components.steps.ingest.parse import parse_new_inputs
from components.steps.ingest.select import select
from components.steps.tokenize.encode import training_tokens
from components.steps.vocabulary.learn import learn_vocabulary
from model.tokenizer import Tokenizer


@pytest.mark.orchestrator
def test_flink_gives_the_pairs_splits_counts_and_tokens_of_the_embedded_runner(project, generated):
    assert (FETCHED / "job-server.jar").exists(), "Run `make flink`."
    project.write("corpus/b.tsv", [*generated * 4, ("OK", "OK")])  # Two parts.
    vocabulary = learn_vocabulary([side for pair in generated[:400] for side in pair], 600)

    def outcome(runner):
        plan = project.plan(f"workspace={runner}", f"beam={{runner: {runner}, parallelism: 2}}")
        pipelines = [beam.Pipeline(argv=beam_arguments(plan.job.beam)) for _ in range(2)]
        parse_new_inputs(plan, pipelines[0])
        chosen = select(plan)
        tokens = pa.concat_tables(training_tokens(plan, chosen, Tokenizer.joint(vocabulary), pipelines[1]))
        return {type(pipeline.runner).__name__ for pipeline in pipelines}, (
            chosen.summary,
            chosen.dev,
            chosen.tests,
            tokens,
        )

    (runners, on_flink), (_, embedded) = outcome("flink"), outcome("embedded")

    assert runners == {"FlinkRunner"}
    assert "java" not in [child.name() for child in psutil.Process().children()]
    assert on_flink == embedded
    assert embedded[0].dropped["duplicate"] == 18_400


def test_options_reach_any_runner_and_overrule_the_defaults():
    options = {"sdk_container_image": "ours", "experiments": ["a", "b"], "no_use_public_ips": True, "streaming": False}

    assert beam_arguments(BeamSettings("dataflow", 8, options)) == [
        "--runner=DataflowRunner",
        "--sdk_container_image=ours",
        "--max_num_workers=8",
        "--experiments=a",
        "--experiments=b",
        "--no_use_public_ips",
    ]
    assert "--spark_master_url=local[2]" in beam_arguments(BeamSettings("spark", 2))
