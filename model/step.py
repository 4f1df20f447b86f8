"""What a back end's driver of the training step does, and what the drivers share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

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
    lanes: int = 1


class Step(Protocol):
    """Made within the devices' scope."""

    def updates(self, batches: Sequence[Batch]) -> list[float]:
        """One update for each batch, without a wait between them. Returns their losses."""

    def update(self, batch: Batch) -> float:
        """Trains on the batch, and returns its smoothed loss."""

    def loss(self, batch: Batch) -> float:
        """The cross-entropy per target token, without dropout or smoothing."""

    def on_any_worker(self, condition: bool) -> bool:
        """Every worker must ask at the same step."""

    def out_of_memory(self, error: Exception) -> bool:
        """Whether that is what the error means."""


def share_of_loss(model: Transformer, part: Batch, tokens: Tensor, smoothing: float, rdrop: float) -> Tensor:
    """What a part adds to the mean loss of a batch with that many target tokens. So parts' gradients are summed."""
    own_tokens = ops.sum(ops.cast(ops.not_equal(part.labels, PAD), "float32"))
    return model.batch_loss(part, smoothing, True, rdrop) * (own_tokens / tokens)


class Driver(NamedTuple):
    step: Callable[[Transformer, keras.Optimizer, float, StepOptions], Step]
    adam: type[keras.optimizers.Adam]
    # Compiles a function that reads the model's weights and changes nothing.
    compiled: Callable[[Transformer, Callable[[Batch], Any]], Callable[[Batch], Any]]


def driver() -> Driver:
    """Of the back end in use."""
    if keras.backend.backend() == "jax":
        from model import step_jax

        return Driver(step_jax.JaxStep, keras.optimizers.Adam, step_jax.compiled)
    from model import step_tensorflow

    return Driver(step_tensorflow.TensorFlowStep, step_tensorflow.Adam, step_tensorflow.compiled)
