"""Chooses CTranslate2's device."""

import ctypes
import logging

import ctranslate2

from model.cuda_libraries import load_cuda_libraries

log = logging.getLogger("transloom")

CUBLAS = "libcublas.so.12"


def usable_device(compute_type: str) -> str:
    """Returns `cuda` if a GPU can do the search, and otherwise `cpu`.

    The library's own `auto` takes any GPU that the driver counts, and opens cuBLAS only at the first translation.
    """
    if not ctranslate2.get_cuda_device_count():
        return "cpu"
    load_cuda_libraries()
    try:
        ctypes.CDLL(CUBLAS)
        return "cuda" if compute_type in ctranslate2.get_supported_compute_types("cuda") else "cpu"
    except (OSError, RuntimeError, ValueError) as error:
        log.debug("The engine runs on the CPU, since the GPU cannot be used: %s", error)
        return "cpu"
