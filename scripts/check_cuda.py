"""Runs the check that TensorFlow makes of its CUDA libraries before it takes a GPU. It needs the wheels, but no GPU."""

import ctypes
import os
import re
import sys
from pathlib import Path

# tsl::internal::DsoLoader::TryDlopenCUDALibraries(). Python reaches it only on a machine that has a GPU.
CHECK = "_ZN3tsl8internal9DsoLoader22TryDlopenCUDALibrariesEv"
OK_STATUS = 1  # How absl::Status stores "OK".
# This leaves out the driver's own libcuda and libnvidia-*, which no wheel holds.
CUDA_LIBRARY = re.compile(r"/\S*/lib(?:cudart|cublas|cudnn|cufft|cupti|cusolver|cusparse|nccl|nvJitLink|nvrtc)\S*")


def passes_check(tensorflow_folder: Path) -> bool:
    check = ctypes.CDLL(str(tensorflow_folder / "libtensorflow_framework.so.2"))[CHECK]
    status = ctypes.c_size_t()
    check(ctypes.byref(status))  # C++ returns an object through a hidden first argument.
    return status.value == OK_STATUS


def main() -> None:
    os.environ["TF_CPP_VMODULE"] = "dso_loader=1"  # TensorFlow then names each library that it tries.
    import model  # noqa: F401  As in every process of transloom's.

    # isort: split
    import tensorflow as tf

    folder = Path(tf.__file__).resolve().parent
    if not passes_check(folder):
        sys.exit("TensorFlow cannot load its CUDA libraries, and would skip a GPU. Run `make setup CUDA=1`.")
    loaded = set(CUDA_LIBRARY.findall(Path("/proc/self/maps").read_text()))
    if others := sorted(path for path in loaded if not Path(path).is_relative_to(folder.parent / "nvidia")):
        sys.exit(f"These CUDA libraries do not come from the installed wheels: {', '.join(others)}")
    print(f"TensorFlow's check passes, with {len(loaded)} CUDA libraries from the installed wheels.")


if __name__ == "__main__":
    main()
