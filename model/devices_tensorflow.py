"""Finds TensorFlow's devices, and the strategy that spreads a batch over them."""

import os
from contextlib import suppress
from dataclasses import replace

import tensorflow as tf

from model.devices import Devices, gpu_precision
from model.settings import DeviceKind

MOST_LANES = 4
TPU_CORE_MEMORY = 8 * 2**30  # Of the smallest.


def devices_of(kind: DeviceKind) -> Devices | None:
    if kind == "tpu":
        return _tpu() if os.environ.get("TPU_NAME") else None
    gpus = tf.config.list_physical_devices("GPU")
    if kind == "gpu" and not gpus:
        return None
    cluster = tf.distribute.cluster_resolver.TFConfigClusterResolver()
    lanes = 1 if gpus or cluster.cluster_spec() else _share_cores()
    if cluster.cluster_spec():  # First, since it must be made before any device is used.
        strategy = tf.distribute.MultiWorkerMirroredStrategy(cluster)
    else:
        local = tf.config.list_logical_devices(kind.upper())
        is_default = len(local) == 1 and (kind == "gpu" or not gpus)
        strategy = None if is_default else tf.distribute.MirroredStrategy(local)

    found = Devices()
    if kind == "gpu":
        details = tf.config.experimental.get_device_details(gpus[0])
        precision = gpu_precision(details.get("compute_capability", (0,))[0])
        found = Devices(kind, details.get("device_name", "GPU"), 1, _gpu_memory(), precision, compiles=True)
    if strategy is None:
        return replace(found, lanes=lanes)
    is_chief = strategy.extended.should_checkpoint if cluster.cluster_spec() else True
    return replace(found, count=strategy.num_replicas_in_sync, is_chief=is_chief, scope=strategy.scope)


def _share_cores() -> int:
    """A core does more on a part of the batch than on a part of each op. Returns the number of parts."""
    cores = os.cpu_count() or 1
    lanes = min(cores, MOST_LANES)
    with suppress(RuntimeError):  # Too late once TensorFlow has run an op, and lanes gain less then.
        tf.config.threading.set_intra_op_parallelism_threads(cores // lanes)
    return lanes


def _gpu_memory() -> int:
    with tf.compat.v1.Session() as session:
        return min(each.memory_limit_bytes for each in session.list_devices() if each.device_type == "GPU")


def _tpu() -> Devices:
    cluster = tf.distribute.cluster_resolver.TPUClusterResolver(os.environ["TPU_NAME"])
    tf.config.experimental_connect_to_cluster(cluster)
    tf.tpu.experimental.initialize_tpu_system(cluster)
    strategy = tf.distribute.TPUStrategy(cluster)
    count = strategy.num_replicas_in_sync
    return Devices("tpu", "TPU", count, TPU_CORE_MEMORY, "mixed_bfloat16", compiles=True, scope=strategy.scope)
