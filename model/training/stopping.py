"""Which check on the dev sets was the best, and when more training is of no use."""

import math
from collections.abc import Sequence

from model.training.checkpoint import Progress

LOWEST_TELLING_BLEU = 5.0  # Below this BLEU, the loss is the better guide.


def _merit(check: Progress) -> tuple[float, float]:
    bleu = check.dev_bleu or 0.0
    return bleu if bleu >= LOWEST_TELLING_BLEU else 0.0, -_loss(check)


def _loss(check: Progress) -> float:
    return math.inf if check.dev_loss is None else check.dev_loss


def best_check(checks: Sequence[Progress]) -> Progress:
    """Returns the check with the highest BLEU. Ties go to the lower loss, and then to the later check."""
    return max(reversed(checks), key=_merit)


def is_out_of_patience(checks: Sequence[Progress], patience: int | None) -> bool:
    """Whether neither the best check nor the lowest loss is among the last `patience`."""
    if patience is None or not checks:
        return False
    latest_gain = max(best_check(checks).step, min(reversed(checks), key=_loss).step)
    return sum(check.step > latest_gain for check in checks) >= patience
