"""The Beam job that hashes and measures the parts of new input files."""

import apache_beam as beam

from components.corpus import parts
from components.corpus.split import LEFT_OUT, PAIRS_PER_PART
from components.ingest.describe import describe, signs_folder
from components.plan.planning import Plan
from components.plan.survey import hashes_of
from components.runners import running
from components.tokenize.cache import forget_tokens
from serving.files import copy_file, remove

__all__ = ["PAIRS_PER_PART", "parse_new_inputs"]


def parse_new_inputs(plan: Plan, pipeline: beam.Pipeline) -> None:
    """Reads the snapshots that Plan took, never the files, which may have changed since."""
    workspace, inputs, languages = plan.workspace, plan.inputs, plan.job.languages
    excluded = hashes_of(inputs.exclude, workspace)
    unparsed = [each for each in inputs.train if not each.is_parsed(workspace, excluded)]
    unparsed += [each for each in inputs.evaluated if not each.is_parsed(workspace, excluded[:0])]
    snapshots = {workspace.pairs / each.digest: each.split_snapshot(workspace) for each in unparsed}
    for folder, snapshot in snapshots.items():
        remove(folder)
        forget_tokens(workspace, folder.name)
        copy_file(snapshot / LEFT_OUT, folder / LEFT_OUT)
    folders = {workspace.pairs / each.digest for each in (*inputs.train, *inputs.evaluated)}
    if not (unmeasured := [folder for folder in folders if not parts.is_complete(signs_folder(folder, languages))]):
        return
    work = [(str(part), str(folder)) for folder in unmeasured for part in parts.parts_of(snapshots.get(folder, folder))]
    with running(pipeline) as root:  # Only paths pass between workers, so a runner holds no text.
        _ = (
            root
            | beam.Create(work)
            | "Hash and measure" >> beam.Map(lambda paths: describe(paths[0], paths[1], languages))
        )
    for folder in unmeasured:
        parts.complete(folder)
        parts.complete(signs_folder(folder, languages))
