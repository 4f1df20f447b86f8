"""The candidate's folder."""

from components.dataset.selection import Selection
from components.release.assembly import write_version
from components.release.manifests import candidate_manifest
from components.release.memory import VersionMemory
from components.release.plan import Plan
from model.bundle import ModelBundle
from serving.files import Place
from serving.savedmodel.shortlist import Shortlist


def write_candidate(
    plan: Plan,
    selection: Selection,
    model: ModelBundle,
    path: Place,
    shortlist: Shortlist | None = None,
    memory: VersionMemory | None = None,
) -> None:
    """Exports the model as a version folder at `path`, with its lineage and the digests of its files."""
    manifest = candidate_manifest(plan, selection.summary.decision)
    write_version(plan, model, manifest, selection.lineage, path, shortlist, memory, selection.dev)
