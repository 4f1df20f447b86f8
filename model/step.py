"""What a back end's driver of the training step does, and what the drivers share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import keras
from keras import ops

from model.batching import Batch
from model.tensor import Tensor
from model.tokens import PAD
from model.transformer import Transformer


@dataclass(frozen=True)
class StepOptions:
    rdrop: float = 0.0
    accumulation: int = 1
    compiles: bool = False


class Step(Protocol):
    """Made within the devices' scope."""

    out_of_memory: Callable[[Exception], bool]

    def updates(self, batches: Sequence[Batch]) -> list[float]:
        """One update for each batch, without a wait between them. Returns their losses."""

    def update(self, batch: Batch) -> float:
        """Trains on the batch, and returns its smoothed loss."""

    def loss(self, batch: Batch) -> float:
        """The cross-entropy per target token, without dropout or smoothing."""

    def on_any_worker(self, condition: bool) -> bool:
        """Every worker must ask at the same step."""


def share_of_loss(model: Transformer, part: Batch, tokens: Tensor, smoothing: float, rdrop: float) -> Tensor:
    """What a part adds to the mean loss of a batch with that many target tokens. So parts' gradients are summed."""
    own_tokens = ops.sum(ops.cast(ops.not_equal(part.labels, PAD), "float32"))
    return model.batch_loss(part, smoothing, True, rdrop) * (own_tokens / tokens)


def make_step(model: Transformer, optimizer: keras.Optimizer, smoothing: float, options: StepOptions) -> Step:
    if keras.backend.backend() == "jax":
        from model.step_jax import JaxStep

        return JaxStep(model, optimizer, smoothing, options)
    from model.step_tensorflow import TensorFlowStep

    return TensorFlowStep(model, optimizer, smoothing, options)


def compiled(model: Transformer, function: Callable[[Batch], Any]) -> Callable[[Batch], Any]:
    """function: reads the model's weights and changes nothing."""
    if keras.backend.backend() == "jax":
        from model.step_jax import compiled
    else:
        from model.step_tensorflow import compiled
    return compiled(model, function)
