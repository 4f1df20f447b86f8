"""Reads files as `transloom inspect` does."""

from components.steps.ingest.inspection import Inspection
from pipeline.config import job_from

PAIRS = [
    ("Please close the window before you leave", "Bitte schließen Sie das Fenster, bevor Sie gehen"),
    ("Your order has been sent", "Ihre Bestellung wurde verschickt"),
    ("Try again", "Noch einmal versuchen"),
    ("The printer has run out of paper", "Der Drucker hat kein Papier mehr"),
]
KEYS = ["hint.window", "order.sent", "button.retry", "error.noPaper"]


def inspection(folder, files, languages=("en", "de"), cleaning=None, **entry):
    """Writes the files, and inspects the only one, or else the folder, unless `entry` names others."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    if not {"path", "source"} & entry.keys():
        entry["path"] = next(iter(files)) if len(files) == 1 else "."
    sides = dict(zip(("source", "target"), languages, strict=True))
    document = {"name": "m", "languages": sides, "data": {"train": entry}, "cleaning": cleaning or {}}
    return Inspection(job_from({**document, "workspace": str(folder.with_name(f"{folder.name}-workspace"))}, folder))


def kept(inspected):
    return [(pair["source"], pair["target"]) for pair in inspected.kept_pairs()]
