"""However a batch is split over devices, the update equals that of one device on the whole batch."""

import json
import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from model.architecture import Architecture
from model.data.batching import Batch
from model.errors import InputError
from model.settings import Hardware
from model.training.backends import find_devices
from model.training.devices import Devices
from model.training.loop import Training
from model.training.recipes import PRESETS, Recipe
from tests.model import spread_task


@pytest.fixture(scope="module")
def on_one_device():
    return spread_task.outcome(Devices())


def start(*arguments, **environment):
    command = [sys.executable, "-P", spread_task.__file__, *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | environment, stderr=subprocess.PIPE, text=True)


def result(process):
    try:
        _, errors = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0, errors
    return dict(np.load(process.args[-1]))


def assert_same(actual, expected, spread):
    assert list(actual.pop("spread")) == spread
    for name, values in actual.items():
        np.testing.assert_allclose(values, expected[name], atol=1e-6 if name == "moments" else 2e-4, err_msg=name)


def test_two_accumulation_steps_of_two_micro_batches_each(on_one_device, monkeypatch):
    monkeypatch.setattr("model.training.devices.FEWEST_TOKENS_IN_A_MICRO_BATCH", 1)

    assert_same(spread_task.outcome(Devices(tokens=32, micro_batches=2)), on_one_device, spread=[1, 2])


@pytest.mark.slow
def test_xla_as_a_gpu_would_use_it(on_one_device):
    assert_same(spread_task.outcome(Devices(compiles=True)), on_one_device, spread=[1, 1])


@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
@pytest.mark.slow
def test_two_logical_devices_that_also_accumulate(backend, on_one_device, tmp_path):
    assert_same(result(start(backend, 2, 16, tmp_path / "out.npz")), on_one_device, spread=[2, 2])


@pytest.mark.slow
def test_two_worker_processes(on_one_device, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        cluster = {"worker": [f"127.0.0.1:{listener.getsockname()[1]}" for listener in (one, other)]}
    configs = [json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}) for index in range(2)]

    workers = [start("tensorflow", 1, 64, tmp_path / f"{n}.npz", TF_CONFIG=config) for n, config in enumerate(configs)]

    try:
        for worker in workers:
            assert_same(result(worker), on_one_device, spread=[2, 1])
    finally:
        for worker in workers:
            worker.kill()


@pytest.mark.parametrize("precision", ["mixed_bfloat16", "mixed_float16"])
def test_mixed_precision_follows_float32_and_gives_float32_weights(precision, on_one_device):
    found = spread_task.outcome(Devices(precision=precision))

    assert found["losses"] == pytest.approx(on_one_device["losses"], rel=0.01)
    assert found["losses"][0] != on_one_device["losses"][0]
    assert np.corrcoef(found["moments"], on_one_device["moments"])[0, 1] > 0.99
    assert found["embedding/table"].dtype == "float32"


@pytest.mark.parametrize("kind", ["gpu", "tpu"])
def test_a_device_that_is_asked_for_must_be_there(kind):
    if find_devices(Hardware()).kind != "cpu":
        pytest.skip("This machine has an accelerator.")
    with pytest.raises(InputError, match=f"training.device is {kind}"):
        find_devices(Hardware(device=kind))


def test_the_papers_batch_takes_as_many_accumulation_steps_as_memory_needs():
    base, gpu = PRESETS["base"], Devices("gpu", memory=60 * 2**30, precision="mixed_bfloat16")
    small_gpu = replace(gpu, memory=8 * 2**30)

    steps = [
        devices.accumulation(base.shape, 32_000, base.recipe)
        for devices in (gpu, small_gpu, replace(small_gpu, count=4))
    ]

    assert steps == [1, 3, 1]


@pytest.mark.slow  # TensorFlow waits twice for ten seconds for memory to become free.
def test_running_out_of_memory_names_the_setting_to_lower():
    tokens = np.full((1, 600_000), 5, "int32")  # Its attention scores would take 1.4 TB.
    training = Training(
        Architecture(1, 1, 2, 2, 1), 6, Recipe(1, 600_000, 1e-2, 1, 0.0), devices=Devices(tokens=600_000)
    )

    with pytest.raises(InputError, match=r"with 600,000 target tokens at a time\. Lower training\.device_tokens"):
        training.run(spread_task.SameBatch(Batch(tokens[:, :2], tokens, tokens)))
