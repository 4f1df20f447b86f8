"""The memory's only test: whether a file's new pairs are translations of their sources, or might be shuffled."""

import functools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from components.corpus.hashing import is_among
from components.corpus.parts import read_rows
from components.metrics.chance import fit_by_chance, lengths_agree
from components.models.pretrained import StoredPretrained
from components.release.memory import MemoryHashes
from components.release.plan import Plan, folders_of
from serving.client import Predictor, translate
from serving.version import Manifest

# In fewer, good pairs of like lengths that the model cannot translate yet would too often pass for shuffled ones.
FEWEST_PAIRS, SAMPLED_PAIRS = 100, 200


def without_shuffled(plan: Plan, approved: pa.Table, file_of_row: np.ndarray) -> tuple[pa.Table, dict[str, int]]:
    """Returns the approved pairs that may go into the memory, and how many of each file may not.

    Small files are tested together. Without a served or a pretrained model, all pairs pass.
    """
    pairs, rows = approved["pair"].to_numpy(), approved["row"].to_numpy()
    is_new = ~approved["is_correction"].to_numpy() & ~is_among(pairs, MemoryHashes.of(plan.base).offered)
    files, refused = file_of_row[rows].astype("int64"), np.zeros(len(rows), bool)
    groups = np.where(np.bincount(files, is_new)[files] >= FEWEST_PAIRS, files, -1)
    model = functools.cache(lambda: _model(plan))
    for group in np.unique(groups[is_new]) if plan.base or plan.pretrained else ():
        if len(members := np.flatnonzero(is_new & (groups == group))) >= FEWEST_PAIRS:
            sample = rows[members[np.argsort(pairs[members])[:SAMPLED_PAIRS]]]
            texts = read_rows(folders_of(plan, plan.inputs.trainable), ["source", "target"], sample).to_pydict()
            refused[members] = _seem_shuffled(texts["source"], texts["target"], model, plan.job.languages.target)
    counts = zip(*np.unique(files[refused], return_counts=True), strict=True)
    return approved.filter(~refused), {str(plan.inputs.trainable[file].corpus): int(count) for file, count in counts}


def _seem_shuffled(sources: Sequence[str], targets: Sequence[str], model: Callable[[], Predictor], to: str) -> bool:
    """The lengths speak for nearly all good files, so a model is seldom loaded."""
    return not lengths_agree(sources, targets) and fit_by_chance(list(translate(model(), sources)), targets, to)


def _model(plan: Plan) -> Predictor:
    from serving.engines.loading import load_model
    from serving.savedmodel.export import export_model

    if plan.base:
        return load_model(plan.base.path, warm_up=False)
    assert plan.pretrained is not None
    job, model = plan.job, StoredPretrained(plan.workspace, plan.pretrained).model()
    sizes = model.architecture, job.model.max_length, model.tokenizer.size
    with tempfile.TemporaryDirectory() as folder:
        export_model(model, Manifest(job.name, plan.run, job.languages, *sizes, job.decoding), Path(folder))
        return load_model(Path(folder), warm_up=False)
