"""The Beam job that hashes and measures the parts of new input files."""

import apache_beam as beam

from components.corpus import parts
from components.corpus.entries import EXTRAS
from components.corpus.split import LEFT_OUT
from components.dataset.caches import forget_tokens, masked_keys_folder
from components.dataset.inputs import unparsed
from components.overlapping import Overlapping
from components.release.plan import Plan, folders_of
from components.runners import running
from components.steps.ingest.describe import describe, features_folder
from serving.files import Place, copy_file, remove


def parse_new_inputs(plan: Plan, pipeline: beam.Pipeline) -> None:
    """Computes the hashes, pair features and masked keys of every input file that lacks them.

    It reads the snapshots that Plan took, never the files themselves, which may have changed since.
    """
    workspace, inputs, languages, pattern = plan.workspace, plan.inputs, plan.job.languages, plan.span_pattern
    snapshots = {
        workspace.pairs / file.digest: workspace.snapshots / file.digest for file in unparsed(inputs, workspace)
    }
    for folder, snapshot in snapshots.items():
        remove(folder)
        forget_tokens(workspace, folder.name)
        copy_file(snapshot / LEFT_OUT, folder / LEFT_OUT)
        if (snapshot / EXTRAS).exists():
            copy_file(snapshot / EXTRAS, folder / EXTRAS)

    def outputs(folder: Place) -> list[Place]:
        return [folder, features_folder(folder, languages), masked_keys_folder(folder, pattern)]

    folders = set(folders_of(plan, [*inputs.trainable, *inputs.evaluated]))
    if not (unfinished := [folder for folder in folders if not all(map(parts.is_complete, outputs(folder)))]):
        return
    work = [(str(part), str(folder)) for folder in unfinished for part in parts.parts_of(snapshots.get(folder, folder))]
    with running(pipeline) as root:  # Only paths pass between workers, so a runner holds no text.
        _ = root | beam.Create(work) | "Hash and measure" >> beam.ParDo(Overlapping(describe, languages, pattern))
    for output in (output for folder in unfinished for output in outputs(folder)):
        parts.complete(output)
