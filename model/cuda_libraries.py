"""Makes TensorFlow use the CUDA libraries of NVIDIA's wheels.

TensorFlow 2.21 opens each library by its bare name, and its search path leaves out cuSOLVER's folder, so it skips
every GPU. A bare name also finds a library that the process has already loaded, so these are loaded first, by path.
"""

import ctypes
import importlib.util
import sys
from pathlib import Path

# Under the package `nvidia`. Each comes after those that it links to, so that no copy of the system's is mixed in.
LIBRARIES = (
    "cuda_runtime/lib/libcudart.so.12",
    "cuda_cupti/lib/libcupti.so.12",
    "cuda_nvrtc/lib/libnvrtc.so.12",
    "nvjitlink/lib/libnvJitLink.so.12",
    "cublas/lib/libcublasLt.so.12",
    "cublas/lib/libcublas.so.12",
    "cufft/lib/libcufft.so.11",
    "cusparse/lib/libcusparse.so.12",
    "cusolver/lib/libcusolver.so.11",
    "cudnn/lib/libcudnn.so.9",
    "nccl/lib/libnccl.so.2",
)


def installed_cuda_libraries() -> dict[str, Path]:
    """Returns the path of each of `LIBRARIES` that a wheel has installed."""
    package = importlib.util.find_spec("nvidia")
    folders = [Path(folder) for folder in (package and package.submodule_search_locations) or ()]
    return {name: folder / name for name in LIBRARIES for folder in reversed(folders) if (folder / name).exists()}


def missing_cuda_libraries() -> list[str]:
    installed = installed_cuda_libraries()
    return [Path(name).name for name in LIBRARIES if name not in installed]


def load_cuda_libraries() -> list[str]:
    """Loads those that are installed, and returns the loader's message for each that fails."""
    errors = []
    for path in installed_cuda_libraries().values():
        try:
            ctypes.CDLL(str(path))
        except OSError as error:
            errors.append(str(error))
    return errors


class _LoadBeforeTensorFlow:
    """An import hook that finds no module itself. It only notices that TensorFlow is about to be imported."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "tensorflow":
            load_cuda_libraries()


def load_cuda_libraries_with_tensorflow() -> None:
    """Arranges for the CUDA libraries to be loaded when TensorFlow is imported.

    They are over 2 GB, so a process that never imports TensorFlow does not load them.
    """
    if sys.modules.get("tensorflow"):  # Still in time: it looks for the libraries when it first lists its devices.
        load_cuda_libraries()
    elif installed_cuda_libraries():
        sys.meta_path.insert(0, _LoadBeforeTensorFlow())
