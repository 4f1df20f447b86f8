"""The state that a training needs to resume exactly where it stopped."""

import json
from dataclasses import asdict, dataclass, field
from typing import Self

import numpy as np

from model.training.averaging import WeightAverage
from model.weights import Weights


@dataclass(frozen=True)
class Progress:
    """A training's progress at one step. A check is a step at which the dev sets are scored.

    The loss and the speed are those since the last check. `dev_loss` and `dev_bleu` are set only at a check.
    """

    step: int
    loss: float
    tokens_per_second: float
    dev_loss: float | None = None
    dev_bleu: float | None = None
    seconds: float = 0.0
    share_done: float = 0.0


@dataclass
class Checkpoint:
    """A training's variables, averaged and best weights, checks, and position in the data."""

    step: int = 0
    variables: list[np.ndarray] = field(default_factory=list)  # The model's, its dropout seeds and the optimizer's.
    average: WeightAverage = field(default_factory=WeightAverage)
    best: Weights = field(default_factory=dict)
    best_step: int = 0
    checks: list[Progress] = field(default_factory=list)
    position: tuple[int, int] = (0, 0)  # In the stream of batches.
    seconds: float = 0.0
    allows_short_rows: bool = True  # The position counts batches of such a layout. The first release had none.

    def to_arrays(self) -> dict[str, np.ndarray]:
        numbers = [self.step, self.average.samples, self.best_step, [asdict(check) for check in self.checks]]
        numbers += [self.position, self.seconds]
        variables = {str(index): array for index, array in enumerate(self.variables)}
        groups = {"variables": variables, "average": self.average.weights, "best": self.best}
        arrays = {
            f"{group}:{name}": np.asarray(array) for group, named in groups.items() for name, array in named.items()
        }
        return {"numbers": np.array(json.dumps(numbers)), "short_rows": np.array(self.allows_short_rows), **arrays}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        def group(name: str) -> Weights:
            return {key.partition(":")[2]: array for key, array in arrays.items() if key.startswith(f"{name}:")}

        step, samples, best_step, checks, *position = json.loads(str(arrays["numbers"]))
        (pool, index), seconds = position or ((0, 0), 0.0)
        average = WeightAverage(group("average"), samples)
        progress = [Progress(**check) for check in checks]
        return cls(
            step,
            list(group("variables").values()),
            average,
            group("best"),
            best_step,
            progress,
            (pool, index),
            seconds,
            bool(arrays.get("short_rows", False)),
        )
