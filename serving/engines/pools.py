"""The two pools of threads that a server's sessions share: one for small requests, and one that gives way to it."""

import functools
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import tensorflow as tf

FOREGROUND, BACKGROUND = 0, 1  # Their places in a session's configuration.
NICENESS = 10  # Beside a busy thread of the foreground, one of the background gets about a tenth of a core.


def with_two_pools() -> "tf.compat.v1.ConfigProto":
    _start_pools()
    return _config("foreground", "background")


def _config(*pools: str) -> "tf.compat.v1.ConfigProto":
    named = [{"global_name": f"transloom_{pool}"} for pool in pools]
    return tf.compat.v1.ConfigProto(allow_soft_placement=True, session_inter_op_thread_pool=named)


@functools.cache
def _start_pools() -> None:
    """The first session that names a pool starts its threads."""

    def start(pool: str) -> None:
        tf.compat.v1.Session(graph=tf.Graph(), config=_config(pool)).close()

    start("foreground")  # First, since it also starts the threads that all sessions share.
    made_in_background(lambda: start("background"))


def made_in_background[T](make: Callable[[], T]) -> T:
    """Calls `make` on a thread of low priority. On Linux, the threads that it starts inherit that."""

    def lowered() -> T:
        if sys.platform == "linux":
            thread = threading.get_native_id()
            os.setpriority(os.PRIO_PROCESS, thread, os.getpriority(os.PRIO_PROCESS, thread) + NICENESS)
        return make()

    with ThreadPoolExecutor(1) as maker:
        return maker.submit(lowered).result()
