"""What this machine shows of its processors, and why one cannot be used. Imports no back end and uses no network."""

import ctypes
import importlib.util
import os
from pathlib import Path

from model.cuda_libraries import load_cuda_libraries, missing_cuda_libraries

ROOT = Path("/")
GOOGLE_PCI_VENDOR = "0x1ae0"
# From TPU v2 on. Google's virtual disks and network cards have the same vendor, so the vendor alone proves nothing.
TPU_PCI_DEVICES = {"0x0027", "0x0056", "0x005e", "0x0062", "0x0063", "0x006f", "0x0076", "0x007c", "0x0083"}
BFLOAT16_FLAGS = {"avx512_bf16", "amx_bf16"}
DRIVER_LIBRARY = "libcuda.so.1"
OLDEST_DRIVER = 12_000  # CUDA 12.0, as cuDriverGetVersion writes it.


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def has_bfloat16_instructions() -> bool:
    """Whether the processor multiplies bfloat16 itself. On any other, that is slower than float32."""
    return not BFLOAT16_FLAGS.isdisjoint(_processor_flags())


def has_only_avx2() -> bool:
    """Whether the processor's widest vector instructions are AVX2."""
    return _processor_flags() & {"avx2", "avx512f"} == {"avx2"}


def has_gpu() -> bool:
    """Whether an NVIDIA driver is there, and the user has not hidden its GPUs."""
    # WSL2 has /dev/dxg for a graphics card of any make.
    on_wsl = (ROOT / "dev/dxg").exists() and (ROOT / "usr/lib/wsl/lib" / DRIVER_LIBRARY).exists()
    return not _are_gpus_hidden() and (on_wsl or (ROOT / "dev/nvidiactl").exists())


def has_tpu() -> bool:
    """Whether a TPU is attached. A container sees its node's PCI devices, so it needs a device file as well."""
    device_files = [*ROOT.glob("dev/accel[0-9]*"), *ROOT.glob("dev/vfio/[0-9]*")]
    return bool(device_files) and any(map(_is_tpu, ROOT.glob("sys/bus/pci/devices/*")))


def has_tpu_runtime() -> bool:
    """Whether JAX has libtpu. This does not load it."""
    return is_installed("jax") and (is_installed("libtpu") or bool(os.environ.get("TPU_LIBRARY_PATH")))


def has_remote_tpu() -> bool:
    """Whether TPU_NAME is the address of a TensorFlow server that drives a TPU of its own."""
    return os.environ.get("TPU_NAME", "").startswith("grpc://")


def why_no_gpu(backend: str) -> str:
    """Returns the cause and the fix, for a back end that has found no GPU."""
    if _are_gpus_hidden():
        return "CUDA_VISIBLE_DEVICES hides every GPU. Unset it."
    if not has_gpu():
        return "No NVIDIA driver is present. With an NVIDIA GPU, install its driver and run `make setup CUDA=1`."
    return (
        _library_fault(backend)
        or _driver_fault()
        or f"The driver and the CUDA libraries load, but {backend} takes no GPU. "
        "Set TF_CPP_MIN_LOG_LEVEL=0 to see its reason."
    )


def why_no_tpu(backend: str) -> str:
    """Returns the cause and the fix, for a back end that has found no TPU."""
    if backend == "tensorflow":
        return (
            "This build of TensorFlow cannot drive a TPU. "
            "On a TPU host, run `make setup TPU=1` and set training.backend to auto or jax."
        )
    if not has_tpu():
        return "No TPU is attached. On a TPU host, run `make setup TPU=1`."
    if not has_tpu_runtime():
        return "JAX's TPU library is not installed. Run `make setup TPU=1`, or install jax[tpu]."
    return "JAX does not use the attached TPU. Unset JAX_PLATFORMS, and end any other process that holds the TPU."


def _processor_flags() -> set[str]:
    try:
        return set((ROOT / "proc/cpuinfo").read_text().split())
    except OSError:
        return set()


def _are_gpus_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")


def _is_tpu(pci_device: Path) -> bool:
    try:
        vendor, device = ((pci_device / name).read_text().strip() for name in ("vendor", "device"))
    except OSError:
        return False
    return vendor == GOOGLE_PCI_VENDOR and device in TPU_PCI_DEVICES


def _library_fault(backend: str) -> str | None:
    if backend == "jax":
        if any(is_installed(f"jax_cuda{version}_plugin") for version in (12, 13)):
            return None
        return "JAX's CUDA build is not installed. Run `make setup CUDA=1`, or install jax[cuda12]."
    if missing := missing_cuda_libraries():
        return f"The CUDA libraries are not installed ({missing[0]} is missing). Run `make setup CUDA=1`."
    if errors := load_cuda_libraries():
        return f"A CUDA library does not load ({errors[0]}). Remove .venv and run `make setup CUDA=1`."
    return None


def _driver_fault() -> str | None:
    try:
        driver = ctypes.CDLL(DRIVER_LIBRARY)
    except OSError:
        return (
            f"The driver's library {DRIVER_LIBRARY} does not load. Add its folder to LD_LIBRARY_PATH; "
            "in a Kubernetes pod, that is often /usr/local/nvidia/lib64."
        )
    version = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    if 0 < version.value < OLDEST_DRIVER:
        return f"The NVIDIA driver supports only CUDA {version.value // 1000}. Install one for CUDA 12 or later."
    if status := driver.cuInit(0):
        name = ctypes.c_char_p()
        driver.cuGetErrorName(status, ctypes.byref(name))
        return (
            f"The NVIDIA driver does not start ({name.value.decode() if name.value else status}). "
            "Check that `nvidia-smi` lists the GPU, and that CUDA_VISIBLE_DEVICES names it if it is set."
        )
    return None
