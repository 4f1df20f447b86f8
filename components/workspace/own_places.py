"""Places beside a workspace that a command finds without opening it, as the small install must."""

import hashlib
import os
from pathlib import Path

from components.settings import Job


def cache_folder(name: str) -> Path:
    """Returns this user's own folder for a place that cannot hold one."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return caches / "transloom" / hashlib.sha256(os.fsencode(name)).hexdigest()[:16]


def stored_files(job: Job) -> tuple[Path, Path] | None:
    """Returns the files of corrections and of removals, if `data.corrections` lists a folder on this machine."""
    paths = (entry.path.removeprefix("file://") for entry in job.data.corrections if entry.path)
    if not (folder := next((path for path in paths if "://" not in path and os.path.isdir(path)), None)):
        return None
    pair = f"{job.languages.source}-{job.languages.target}"
    return Path(folder, f"transloom-corrections.{pair}.jsonl"), Path(folder, f"transloom-removals.{pair}.jsonl")


def sync_folders(job: Job) -> list[Path]:
    """Returns where this machine keeps its notes on the locale files. It writes to the first."""
    own = [Path(job.workspace, "state", job.name, "sync")] * os.path.isdir(Path(job.workspace, "state"))
    return [*own, cache_folder(f"{job.sync.folder}\0{job.name}")]
