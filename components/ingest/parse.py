"""The Beam job that turns input files into Parquet."""

import apache_beam as beam

from components.corpus import parts
from components.ingest.reading import PAIRS_PER_PART, describe, signs_folder, split
from components.plan.planning import Plan
from components.plan.survey import hashes_of
from components.runners import running
from components.tokenize.cache import forget_tokens
from serving.files import remove

__all__ = ["PAIRS_PER_PART", "parse_new_inputs"]


def parse_new_inputs(plan: Plan, pipeline: beam.Pipeline) -> None:
    """Reads the snapshots that Plan took, never the files, which may have changed since."""
    workspace, inputs, languages = plan.workspace, plan.inputs, plan.job.languages
    excluded = hashes_of(inputs.exclude, workspace)
    unparsed = [each for each in inputs.train if not each.is_parsed(workspace, excluded)]
    unparsed += [each for each in inputs.evaluated if not each.is_parsed(workspace, excluded[:0])]
    work = {each.digest: (each.snapshot(workspace), str(workspace.pairs / each.digest)) for each in unparsed}
    for digest in work:
        remove(workspace.pairs / digest)
        forget_tokens(workspace, digest)
    folders = {workspace.pairs / each.digest for each in (*inputs.train, *inputs.evaluated)}
    if not (unmeasured := [folder for folder in folders if not parts.is_complete(signs_folder(folder, languages))]):
        return
    parsed = [str(part) for folder in unmeasured for part in parts.parts_of(folder)]

    # Only paths pass between workers, so a runner holds no text.
    with running(pipeline) as root:
        fresh = root | "Files" >> beam.Create(list(work.values())) | "Split" >> beam.FlatMapTuple(split)
        paths = (fresh, root | "Earlier parts" >> beam.Create(parsed)) | beam.Flatten() | beam.Reshuffle()
        _ = paths | "Hash and measure" >> beam.Map(describe, languages)
    for folder in unmeasured:
        parts.complete(folder)
        parts.complete(signs_folder(folder, languages))
