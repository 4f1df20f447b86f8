"""Shows how far the translating has come. It watches the cache, since a runner's workers may be on other machines."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from model.training.reporting import SECONDS_TO_JUDGE_SPEED, roughly
from serving.files import Place, children

log = logging.getLogger("transloom")

SECONDS_BETWEEN_LOOKS = 2


@contextmanager
def watching(sizes: dict[Place, int]) -> Iterator[None]:
    """Logs the progress while the block runs. sizes: the number of texts in each part that is to appear."""
    is_over, total = threading.Event(), sum(sizes.values())

    def texts_done() -> int:
        return sum(sizes.get(path, 0) for folder in {path.parent for path in sizes} for path in children(folder))

    def watch() -> None:
        first, line, before = None, "starting", 0  # The time of the first part includes loading the model.
        has_forecast = False
        while not is_over.wait(SECONDS_BETWEEN_LOOKS):
            with suppress(OSError):  # The workers report a store that fails.
                done, now = texts_done(), time.monotonic()
                first = first or (done and (done, now))
                if first and done > before and (seconds := now - first[1]):
                    speed = (done - first[0]) / seconds
                    line = f"{speed:,.0f} texts/s"
                    if not has_forecast and seconds > SECONDS_TO_JUDGE_SPEED and done < total:
                        has_forecast = True
                        log.info("Expected time: about %s more", roughly((total - done) / speed))
                before = done
                if done < total:
                    log.debug(line, extra={"progress": (done, total, "Text")})

    (thread := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
    log.debug("done", extra={"progress": (total, total, "Text")})
