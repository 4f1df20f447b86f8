"""The devices that a training runs on, and what follows from them for its batches."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

from model.errors import InputError
from model.packing import Layout
from model.settings import DeviceKind, Hardware, Precision, Recipe, Shape

CPU_MEMORY = 2 * 2**30  # For activations. More would not be faster.
USABLE_MEMORY = 0.7
FEWEST_TOKENS_IN_A_LANE = 256
FLOPS_PER_CALL = 2e14  # Under a second on a fast GPU, and within a SIGTERM's usual grace on a slow one.
MOST_STEPS_PER_CALL = 64


@dataclass(frozen=True)
class Devices:
    kind: DeviceKind = "cpu"
    name: str = "CPU"
    count: int = 1  # On all workers together.
    memory: int = CPU_MEMORY  # Of each, in bytes.
    precision: Precision = "float32"
    compiles: bool = False  # Whether XLA compiles each shape of batch.
    is_chief: bool = True
    scope: Callable[[], AbstractContextManager] = nullcontext  # What is made in it is spread over the devices.
    tokens: int | None = None  # The most target tokens on one at a time, if the user has said.
    lanes: int = 1  # How many parts of a batch one device may work on at once.

    def __str__(self) -> str:
        return f"{f'{self.count} x ' if self.count > 1 else ''}{self.name} in {self.precision}"

    def for_batches_of(self, tokens: int) -> "Devices":
        return replace(self, lanes=max(1, min(self.lanes, tokens // FEWEST_TOKENS_IN_A_LANE)))

    def accumulation(self, shape: Shape, vocabulary_size: int, recipe: Recipe) -> int:
        """In how many turns the devices work through a batch."""
        layers = shape.encoder_layers + shape.decoder_layers
        values = layers * (24 * shape.width + 2 * shape.feed_forward) + (6 if recipe.rdrop else 3) * vocabulary_size
        token_bytes = values * (4 if self.precision == "float32" else 2) * (2 if recipe.rdrop else 1)
        fitting = self.tokens or max(1, self.memory * USABLE_MEMORY // token_bytes)
        return math.ceil(recipe.batch_tokens / self.count / fitting)

    def layout(self, batch_tokens: int, accumulation: int) -> Layout:
        return Layout(
            batch_tokens, 32 if self.kind == "cpu" else 128, self.count * accumulation * self.lanes, self.compiles
        )

    def steps_per_call(self, flops_per_step: float) -> int:
        """An accelerator idles whenever the host waits for a loss, so it is given several steps at a time."""
        return 1 if self.kind == "cpu" else min(math.ceil(FLOPS_PER_CALL / flops_per_step), MOST_STEPS_PER_CALL)


def find_devices(hardware: Hardware) -> Devices:
    """The best that there are, of the wanted kind."""
    if hardware.backend == "jax":
        from model.devices_jax import devices_of
    else:
        from model.devices_tensorflow import devices_of

    kinds: list[DeviceKind] = ["tpu", "gpu", "cpu"] if hardware.device == "auto" else [hardware.device]
    if (found := next(filter(None, map(devices_of, kinds)), None)) is None:
        fix = "Install the CUDA builds with `make setup CUDA=1`" if hardware.device == "gpu" else "Set TPU_NAME"
        raise InputError(
            f"training.device is {hardware.device}, and {hardware.backend} finds none here. {fix}, or set it to auto."
        )
    precision = found.precision if hardware.precision == "auto" else hardware.precision
    return replace(found, precision=precision, tokens=hardware.device_tokens)


def gpu_precision(compute_capability: int) -> Precision:
    """By the major number. Older GPUs have no units for 16-bit products."""
    return "mixed_bfloat16" if compute_capability >= 8 else "mixed_float16" if compute_capability == 7 else "float32"
