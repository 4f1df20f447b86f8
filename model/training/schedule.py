"""The learning-rate schedule (equation 3)."""

from typing import Any

import keras
from keras import ops

from model.tensor import Tensor


@keras.saving.register_keras_serializable("transloom")
class WarmupSchedule(keras.optimizers.schedules.LearningRateSchedule):
    """Rises linearly to `peak` over `warmup_steps`, then decays as 1/√step.

    With peak = (width * warmup_steps) ** -0.5 this is the paper's formula.
    """

    def __init__(self, peak: float, warmup_steps: int) -> None:
        self.peak = peak
        self.warmup_steps = warmup_steps

    def __call__(self, iterations: Tensor) -> Tensor:
        progress = (ops.cast(iterations, "float32") + 1) / self.warmup_steps  # Keras counts from 0, the paper from 1.
        return self.peak * ops.minimum(progress, ops.rsqrt(progress))

    def get_config(self) -> dict[str, Any]:
        return {"peak": self.peak, "warmup_steps": self.warmup_steps}
