"""Reports a training's progress to the `transloom` logger."""

import logging
from collections.abc import Callable

from model.training.checkpoint import Progress

log = logging.getLogger("transloom")

SECONDS_TO_JUDGE_SPEED = 10


class Reporter:
    """Logs a training's progress and an estimate of the time left.

    on_point: is called with the progress at each check, and at each hundredth of the training.
    """

    def __init__(self, on_point: Callable[[Progress], None], is_timed: bool = False) -> None:
        """is_timed: minutes limit the training, so its number of steps is not known."""
        self._is_timed = is_timed
        self._on_point, self._percent = on_point, -1
        self._first: Progress | None = None  # Its time includes compiling.
        self._has_forecast = False

    def report(self, progress: Progress) -> None:
        first = self._first = self._first or progress
        steps, percent = round(progress.step / progress.share_done), int(100 * progress.share_done)
        if not self._has_forecast and (timed := progress.seconds - first.seconds) > SECONDS_TO_JUDGE_SPEED:
            self._has_forecast = True
            left = timed * (1 - progress.share_done) / max(progress.share_done - first.share_done, 1e-12)
            log.info("Expected time: about %s more", roughly(left))
        line = f"loss {progress.loss:.2f}, {progress.tokens_per_second:,.0f} tokens/s"
        if progress.dev_loss is not None:
            bleu = "" if progress.dev_bleu is None else f", dev BLEU {progress.dev_bleu:.2f}"
            of = f", {percent}% done" if self._is_timed else f" of {steps}"
            log.info("Step %d%s: %s, dev loss %.3f%s", progress.step, of, line, progress.dev_loss, bleu)
        if self._is_timed:
            log.debug("step %d, %s", progress.step, line, extra={"progress": (percent, 100, "Percent")})
        else:
            log.debug(line, extra={"progress": (progress.step, steps)})
        if percent > self._percent or progress.dev_loss is not None:
            self._percent = percent
            self._on_point(progress)


def roughly(seconds: float) -> str:
    units = (("days", 86_400), ("hours", 3_600), ("minutes", 60))
    name, size = next((unit for unit in units if seconds >= 2 * unit[1]), ("seconds", 1))
    return f"{seconds / size:.0f} {name}"
