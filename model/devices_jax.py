"""Finds JAX's devices, and spreads a batch over them with `keras.distribution`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import jax
import keras

from model.devices import Devices, gpu_precision
from model.settings import DeviceKind


def devices_of(kind: DeviceKind) -> Devices | None:
    try:
        found = jax.devices(kind)
    except RuntimeError:
        return None

    @contextmanager
    def scope() -> Iterator[None]:
        spread = keras.distribution.DataParallel(devices=found).scope() if len(found) > 1 else nullcontext()
        with jax.default_device(found[0]), spread:
            yield

    if kind == "cpu":
        return Devices(count=len(found), compiles=True, scope=scope)
    capability = int(float(getattr(found[0], "compute_capability", 8)))
    memory = found[0].memory_stats()["bytes_limit"]
    return Devices(kind, found[0].device_kind, len(found), memory, gpu_precision(capability), True, scope=scope)
