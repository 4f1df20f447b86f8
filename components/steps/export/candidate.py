"""The candidate's folder."""

from components.store.manifests import candidate_manifest
from components.store.memory import VersionMemory
from components.store.models import write_version
from components.store.plan import Plan
from components.store.selection import Selection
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
