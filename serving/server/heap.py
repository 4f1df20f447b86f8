"""Keeps a server's memory flat from version to version."""

import ctypes
import gc


def give_back_memory() -> None:
    """Returns freed memory to the operating system.

    A replaced graph is full of reference cycles, and glibc keeps what a load freed for the thread that freed it.
    """
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
