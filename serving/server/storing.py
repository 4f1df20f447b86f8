"""Guards the changes to the files in which the server stores what its clients send."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from serving.files import Place, make_folder
from serving.server.errors import ApiError

_writing = threading.Lock()


@contextmanager
def changing(path: Place, what: str) -> Iterator[None]:
    """Keeps every other writer out of the file's folder, on a disk also those of other processes."""
    try:
        make_folder(path.parent)
        with _writing, ExitStack() as held:
            if isinstance(path, Path):  # The folder is locked, since the file is replaced.
                held.callback(os.close, folder := os.open(path.parent, os.O_RDONLY))
                fcntl.flock(folder, fcntl.LOCK_EX)
            yield
    except OSError as error:
        raise ApiError(f"{what} cannot be stored: {error.strerror or type(error).__name__}.", 500) from None
