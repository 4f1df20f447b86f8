"""The devices that a training runs on, and how batches are sized and split for them."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

from model.architecture import Architecture
from model.data.packing import Layout
from model.settings import Backend, DeviceKind, Precision
from model.training.host import has_gpu, has_tpu, why_no_gpu, why_no_tpu
from model.training.recipes import Recipe

CPU_MEMORY = 2 * 2**30  # For activations. More would not be faster.
USABLE_MEMORY = 0.7
FEWEST_TOKENS_IN_A_MICRO_BATCH = 256
FLOPS_PER_CALL = 2e14  # Under a second on a fast GPU, and within a SIGTERM's usual grace on a slow one.
MOST_STEPS_PER_CALL = 64


@dataclass(frozen=True)
class Devices:
    """The devices of one kind that a training uses."""

    kind: DeviceKind = "cpu"
    name: str = "CPU"
    count: int = 1  # On all workers together.
    memory: int = CPU_MEMORY  # Of each, in bytes.
    precision: Precision = "float32"
    compiles: bool = False  # Whether XLA compiles each shape of batch.
    is_chief: bool = True
    # Variables made in this scope are replicated over the devices.
    scope: Callable[[], AbstractContextManager] = nullcontext
    tokens: int | None = None  # The most target tokens on one device at a time, if the user has set it.
    micro_batches: int = 1  # How many parts of a batch one device may work on at once.

    def __str__(self) -> str:
        return f"{f'{self.count} x ' if self.count > 1 else ''}{self.name} in {self.precision}"

    def for_batches_of(self, tokens: int) -> "Devices":
        """Returns these devices with no more micro-batches than a batch of that many tokens is worth."""
        return replace(self, micro_batches=max(1, min(self.micro_batches, tokens // FEWEST_TOKENS_IN_A_MICRO_BATCH)))

    def for_model(self, shape: Architecture) -> "Devices":
        """Returns these devices with a precision in which that model stays finite."""
        overflows = shape.overflows_float16 and self.precision == "mixed_float16"
        return replace(self, precision="float32") if overflows else self

    def accumulation(self, shape: Architecture, vocabulary_size: int, recipe: Recipe) -> int:
        """Returns how many gradient accumulation steps a batch needs to fit in the devices' memory."""
        layers = shape.encoder_layers + shape.decoder_layers
        values = layers * (24 * shape.width + 2 * shape.feed_forward) + (6 if recipe.rdrop else 3) * vocabulary_size
        token_bytes = values * (4 if self.precision == "float32" else 2) * (2 if recipe.rdrop else 1)
        fitting = self.tokens or max(1, self.memory * USABLE_MEMORY // token_bytes)
        return math.ceil(recipe.batch_tokens / self.count / fitting)

    def layout(self, batch_tokens: int, accumulation: int) -> Layout:
        """Returns the requirements that packed batches must meet on these devices."""
        return Layout(
            batch_tokens,
            32 if self.kind == "cpu" else 128,
            self.count * accumulation * self.micro_batches,
            self.compiles,
        )

    def steps_per_call(self, flops_per_step: float) -> int:
        """Returns how many steps to run per call.

        An accelerator idles whenever the host waits for a loss, so it is given several steps at a time.
        """
        return 1 if self.kind == "cpu" else min(math.ceil(FLOPS_PER_CALL / flops_per_step), MOST_STEPS_PER_CALL)


def attached_accelerators() -> list[DeviceKind]:
    """Returns the kinds of accelerator that this machine has, whether or not a back end can use them."""
    is_attached: dict[DeviceKind, bool] = {"tpu": has_tpu(), "gpu": has_gpu()}
    return [kind for kind in is_attached if is_attached[kind]]


def why_not_found(kind: DeviceKind, backend: Backend) -> str:
    """Returns one line that says why the back end finds no device of that kind, and how to fix it."""
    if kind == "cpu":
        return "JAX_PLATFORMS leaves out the CPU. Unset it."  # TensorFlow always has one.
    return why_no_gpu(backend) if kind == "gpu" else why_no_tpu(backend)


def gpu_precision(compute_capability: int) -> Precision:
    """Returns the precision for a GPU's major compute capability. Older GPUs have no units for 16-bit products."""
    return "mixed_bfloat16" if compute_capability >= 8 else "mixed_float16" if compute_capability == 7 else "float32"
