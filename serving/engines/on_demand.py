"""What is loaded only once a request needs it, from files that may have been deleted by then."""

import os
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from serving.files import Place
from serving.heap import give_back_memory

IDLE_SECONDS = 60.0


class OnDemand[T]:
    """A value that is made when it is asked for, and is let go when nobody has asked for a while.

    stays: it is never let go.
    """

    def __init__(self, make: Callable[[], T], stays: bool = False) -> None:
        self._make, self._stays, self._changing = make, stays, threading.Lock()
        self.value: T | None = None
        self._asked = 0.0

    def get(self) -> T:
        with self._changing:
            if self.value is None:
                self.value = self._make()
                if not self._stays:  # The thread must not keep a replaced model alive.
                    threading.Thread(target=self._watch, args=[weakref.ref(self)], daemon=True).start()
            self._asked = time.monotonic()
            return self.value

    @staticmethod
    def _watch(reference: "weakref.ref[OnDemand]") -> None:
        while watched := reference():
            if watched._let_go():
                give_back_memory()
                return
            del watched
            time.sleep(IDLE_SECONDS / 10)

    def _let_go(self) -> bool:
        with self._changing:
            if time.monotonic() > self._asked + IDLE_SECONDS:
                self.value = None
            return self.value is None


class OpenFiles:
    """Files of a local folder that stay readable, even when the folder is pruned or was a temporary copy."""

    def __init__(self, folder: Place, files: Iterable[Place]) -> None:
        with ExitStack() as opened:
            self._files = {
                Path(*file.parts[len(folder.parts) :]): opened.enter_context(file.open("rb")) for file in files
            }
            weakref.finalize(self, opened.pop_all().close)

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """Yields a folder that has them under their old names."""
        with tempfile.TemporaryDirectory() as folder:
            for name, file in self._files.items():
                (link := folder / name).parent.mkdir(parents=True, exist_ok=True)
                os.lseek(file.fileno(), 0, os.SEEK_SET)  # On macOS, whoever opens the link shares the position.
                link.symlink_to(f"/dev/fd/{file.fileno()}")
            yield Path(folder)
