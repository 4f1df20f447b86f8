"""Asks a back end which devices it finds. Importing this imports neither Keras nor TensorFlow."""

import json
import os
import subprocess
import sys
from collections import Counter
from dataclasses import asdict, dataclass
from typing import get_args

from model.errors import InputError
from model.settings import Backend, DeviceKind
from model.training.devices import why_not_found
from model.training.host import is_installed

KINDS: tuple[DeviceKind, ...] = get_args(DeviceKind)
PATIENCE_SECONDS = 120  # A broken driver can hang.


@dataclass(frozen=True)
class DeviceFinding:
    """Whether a back end finds one kind of device."""

    kind: DeviceKind
    found: bool
    detail: str  # One line: what was found, or else the cause and the fix.


def describe_devices(backend: Backend) -> list[DeviceFinding]:
    """Returns one finding each for cpu, gpu and tpu.

    A child process does the asking, since a back end holds on to the devices that it finds.
    """
    if not is_installed(backend):
        return _nothing_found(f"{backend} is not installed. Run `make setup`, or install {backend}.")
    command = [sys.executable, "-P", "-m", "model.training.device_report", backend]
    environment = os.environ | {"KERAS_BACKEND": backend, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    try:
        child = subprocess.run(
            command, env=environment, capture_output=True, text=True, errors="replace", timeout=PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return _nothing_found(f"{backend} did not list its devices in {PATIENCE_SECONDS} seconds. Check the driver.")
    if findings := [DeviceFinding(**json.loads(line)) for line in child.stdout.splitlines() if line.startswith('{"')]:
        return findings
    last_words = child.stderr.strip().rpartition("\n")[2] or f"status {child.returncode}"
    return _nothing_found(f"{backend} does not start ({last_words}). Remove .venv and run `make setup` again.")


def _nothing_found(detail: str) -> list[DeviceFinding]:
    return [DeviceFinding(kind, False, detail) for kind in KINDS]


def _ask(backend: Backend, kind: DeviceKind) -> DeviceFinding:
    if backend == "jax":
        from model.training.backend_jax import names_of
    else:
        from model.training.backend_tensorflow import names_of

    try:
        names = Counter(names_of(kind))
    except InputError as error:
        return DeviceFinding(kind, False, str(error))
    if not names:
        return DeviceFinding(kind, False, why_not_found(kind, backend))
    if kind == "cpu":
        cores = os.cpu_count() or 1
        return DeviceFinding(kind, True, f"{cores} core{'s' if cores > 1 else ''}")
    return DeviceFinding(kind, True, ", ".join(f"{count} x {name}" for name, count in names.items()))


def _main() -> None:
    backend: Backend = "jax" if sys.argv[1] == "jax" else "tensorflow"
    print("\n".join(json.dumps(asdict(_ask(backend, kind))) for kind in KINDS), flush=True)


if __name__ == "__main__":
    _main()
