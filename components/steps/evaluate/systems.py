"""The models that a run compares. They may be large, so each is loaded, used and let go in turn."""

from typing import NamedTuple

import pyarrow as pa

from components.dataset.selection import Selection
from components.models.pretrained import is_untrained, translations_path
from components.release.assembly import exported_pretrained
from components.release.plan import Plan
from components.steps.evaluate.translating import (
    Translations,
    read_translations,
    sources_of,
    translations_by,
    write_translations,
)
from serving.files import Place, children, remove
from serving.version import VersionFolder


class Systems(NamedTuple):
    candidate: Translations
    served: Translations | None
    pretrained: Translations | None = None  # Without a memory.


def systems_of(
    plan: Plan, selection: Selection, candidate: VersionFolder, evaluation: Place, corrected: list[str]
) -> Systems:
    """Returns the translations of the run's systems. corrected: the sources of the corrections."""
    workspace, sets = plan.workspace, selection.tests
    cache = translations_path(workspace, candidate) if plan.pretrained else None
    of_pretrained = read_translations(cache) if cache else {}

    def is_pretrained(version: VersionFolder | None) -> bool:
        if not version or not is_untrained(version.manifest(), plan.pretrained):
            return False
        return translations_path(workspace, version) == cache

    served = None
    if plan.served:
        served = translations_by(workspace, plan.served, sets, of_pretrained if is_pretrained(plan.served) else None)
        of_pretrained = served.by_the_model if is_pretrained(plan.served) else of_pretrained
    if is_pretrained(candidate):
        ours = translations_by(workspace, candidate, sets, of_pretrained, corrected)
        of_pretrained = ours.by_the_model
    else:
        expected = by_the_served_weights(plan, candidate, served) if selection.summary.decision.work == "export" else {}
        ours = translations_by(workspace, candidate, sets, expected, corrected)
    if not cache:
        return Systems(ours, served)

    texts = sources_of(sets)
    if missing := [text for text in texts if text not in of_pretrained]:
        exported = exported_pretrained(plan, candidate, evaluation)
        of_pretrained = of_pretrained | translations_by(workspace, exported, [pa.table({"source": missing})]).served
    for other in children(cache.parent):
        remove(other)
    write_translations(cache, of_pretrained := {text: of_pretrained[text] for text in texts})
    return Systems(ours, served, Translations(of_pretrained, of_pretrained))


def by_the_served_weights(plan: Plan, export: VersionFolder, served: Translations | None) -> dict[str, str]:
    """Returns what a new export of the served weights should give, if it decodes as they did."""
    if not (plan.served and served):
        return {}
    manifests = (version.manifest() for version in (export, plan.served))
    ours, theirs = ((manifest.fingerprint.get("decoding"), manifest.text_rules) for manifest in manifests)
    return served.by_the_model if ours == theirs else {}
