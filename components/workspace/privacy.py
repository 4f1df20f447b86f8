"""Keeps other users out of a workspace on a disk.

Only the top folder is closed. One `chmod` then shares all of it, and a container that mounts a folder inside can read
that as any user.
"""

import logging
import stat
from contextlib import suppress
from pathlib import Path

log = logging.getLogger("transloom")

_DONE = ".closed"
_FOLDERS = ("state", "serving", "suggestions")


def close_once(root: Path) -> None:
    """Closes a workspace that all users can enter. If its owner opens it again afterwards, it stays open."""
    if (root / _DONE).exists():
        return
    if root.stat().st_mode & stat.S_IRWXO:
        # The user's own files may lie beside ours, and are not ours to close.
        is_ours = all(child.name in (*_FOLDERS, "workspace.json") for child in root.iterdir())
        held_text = (root / "state").exists()
        if not (is_ours and _close(root)):
            for folder in (root / name for name in _FOLDERS):
                folder.mkdir(exist_ok=True)
                _close(folder)
        if held_text:
            log.info("Other users could read the workspace %s, and no longer can. `chmod` shares it again.", root)
    (root / _DONE).touch()


def _close(folder: Path) -> bool:
    """Returns False for another user's folder. One with the set-group-ID bit was made for a team, which keeps it."""
    mode = stat.S_IMODE(folder.stat().st_mode)
    with suppress(PermissionError):
        folder.chmod(mode & ~(stat.S_IRWXO if mode & stat.S_ISGID else stat.S_IRWXO | stat.S_IRWXG))
        return True
    return False
