"""What happens on a machine with a GPU or a TPU, as far as it can be shown without one."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from components.presets import with_preset
from model import cuda_libraries
from model.errors import InputError
from model.settings import Hardware, ModelSettings, TrainingSettings
from model.training import host as devices_host
from model.training.backends import find_devices
from model.training.device_report import describe_devices
from model.training.recipes import PRESETS

without_a_real_accelerator = pytest.mark.skipif(
    devices_host.has_gpu() or devices_host.has_tpu(), reason="This machine has an accelerator."
)
TPU_V5E = {"sys/bus/pci/devices/0000:00:04.0/vendor": "0x1ae0\n", "sys/bus/pci/devices/0000:00:04.0/device": "0x0063\n"}
GOOGLE_NETWORK_CARD = TPU_V5E | {"sys/bus/pci/devices/0000:00:04.0/device": "0x0042\n"}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Gives the machine these files under /dev and /sys, and no others."""
    monkeypatch.setattr(devices_host, "ROOT", tmp_path)
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")  # So that no child process loads libtpu.
    for name in ("CUDA_VISIBLE_DEVICES", "TPU_NAME"):
        monkeypatch.delenv(name, raising=False)

    def add(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return add


@without_a_real_accelerator
@pytest.mark.parametrize(
    ("flags", "precision"),
    [("avx2 avx512f", "float32"), ("avx512f avx512_bf16", "mixed_bfloat16"), ("amx_bf16 amx_tile", "mixed_bfloat16")],
)
def test_a_cpu_trains_in_bfloat16_only_if_it_has_instructions_for_that(machine, flags, precision):
    machine({"proc/cpuinfo": f"processor\t: 0\nflags\t\t: fpu {flags}\n"})

    assert find_devices(Hardware()).precision == precision
    assert find_devices(Hardware(precision="float32")).precision == "float32"


@without_a_real_accelerator
def test_a_cpu_that_is_chosen_over_a_gpu_trains_in_bfloat16_too(machine, monkeypatch):
    machine({"proc/cpuinfo": "flags\t\t: avx512f avx512_bf16\n"})
    monkeypatch.setattr("tensorflow.config.list_physical_devices", lambda kind: [f"/physical_device:{kind}:0"])

    found = find_devices(Hardware(device="cpu"))

    assert (found.kind, found.count, found.precision) == ("cpu", 1, "mixed_bfloat16")


def compile_library(path, source=""):
    if sys.platform != "linux" or not shutil.which("gcc"):
        pytest.skip("This needs Linux and a C compiler.")
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["gcc", "-shared", "-fPIC", f"-Wl,-soname,{path.name}", "-o", path, "-x", "c", "-"]
    subprocess.run(command, input=source, text=True, check=True)


@pytest.mark.parametrize(
    ("files", "settings", "backend"),
    [
        ({}, {}, "tensorflow"),
        ({}, {"device": "tpu"}, "jax"),
        (TPU_V5E | {"dev/vfio/0": ""}, {}, "jax"),
        (TPU_V5E | {"dev/accel0": ""}, {}, "jax"),
        (TPU_V5E | {"dev/vfio/vfio": ""}, {}, "tensorflow"),  # A pod on a TPU's node that was given no chip.
        (GOOGLE_NETWORK_CARD | {"dev/vfio/0": ""}, {}, "tensorflow"),
        (TPU_V5E | {"dev/accel0": ""}, {"device": "cpu"}, "tensorflow"),
        (TPU_V5E | {"dev/accel0": ""}, {"backend": "tensorflow"}, "tensorflow"),
    ],
)
def test_jax_is_chosen_for_a_tpu_unless_a_back_end_is_named(machine, files, settings, backend):
    machine(files)

    assert TrainingSettings(**settings).hardware().backend == backend


def test_every_tpu_that_jax_knows_is_recognised():
    from jax._src.hardware_utils import _TPU_PCI_DEVICE_IDS

    assert set(_TPU_PCI_DEVICE_IDS) <= devices_host.TPU_PCI_DEVICES


def test_asking_tensorflow_for_a_tpu_names_the_way_to_one(machine, monkeypatch):
    monkeypatch.setenv("TPU_NAME", "local")

    with pytest.raises(InputError, match=r"cannot drive a TPU.*make setup TPU=1.*training\.backend"):
        find_devices(Hardware("tensorflow", "tpu"))


@without_a_real_accelerator
@pytest.mark.parametrize(
    ("files", "hidden", "warning"),
    [
        ({"dev/nvidiactl": ""}, False, "a GPU that cannot be used, so the CPU trains. The CUDA libraries are not"),
        (TPU_V5E | {"dev/accel0": ""}, False, "a TPU that cannot be used, so the CPU trains. This build"),
        ({"dev/nvidiactl": ""}, True, None),
        ({"dev/dxg": ""}, False, None),  # WSL2 with another make of graphics card.
    ],
)
def test_an_accelerator_that_cannot_be_used_is_reported(machine, monkeypatch, caplog, files, hidden, warning):
    machine(files)
    monkeypatch.setattr(cuda_libraries, "installed_cuda_libraries", dict)
    monkeypatch.setattr("model.training.backends.log.propagate", True)
    if hidden:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")

    assert find_devices(Hardware()).kind == "cpu"
    assert warning in caplog.text if warning else "cannot be used" not in caplog.text


@pytest.mark.slow
@without_a_real_accelerator
def test_a_gpu_that_cannot_be_used_gets_no_preset_of_its_size(machine, monkeypatch, tmp_path, caplog):
    machine({"dev/nvidiactl": "", "packages/nvidia/__init__.py": ""})
    monkeypatch.syspath_prepend(tmp_path / "packages")
    monkeypatch.setattr("components.presets.log.propagate", True)

    chosen = with_preset(ModelSettings(choose_preset=True), TrainingSettings(), 50_000, None)

    assert chosen.preset == "tiny"
    assert "The GPU cannot be used" in caplog.text


@pytest.mark.slow
def test_a_back_end_that_cannot_start_gives_its_own_reason(monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "abacus")

    findings = describe_devices("jax")

    assert [(finding.kind, finding.found) for finding in findings] == [("cpu", False), ("gpu", False), ("tpu", False)]
    assert "Unable to initialize backend 'abacus'" in findings[0].detail
    assert "\n" not in findings[0].detail


@pytest.mark.parametrize(
    ("version", "status", "cause"),
    [(None, 0, "LD_LIBRARY_PATH"), (11_080, 0, "only CUDA 11"), (12_040, 100, "CUDA_ERROR_NO_DEVICE")],
)
def test_a_faulty_driver_is_told_apart_from_missing_wheels(machine, monkeypatch, tmp_path, version, status, cause):
    machine({"dev/nvidiactl": "", "packages/jax_cuda12_plugin/__init__.py": ""})
    monkeypatch.syspath_prepend(tmp_path / "packages")
    monkeypatch.setattr(devices_host, "DRIVER_LIBRARY", str(driver := tmp_path / "libdriver.so"))
    if version:
        source = f"""
            int cuDriverGetVersion(int *version) {{ *version = {version}; return 0; }}
            int cuInit(unsigned flags) {{ return {status}; }}
            int cuGetErrorName(int status, const char **name) {{ *name = "CUDA_ERROR_NO_DEVICE"; return 0; }}
        """
        compile_library(driver, source)

    assert cause in devices_host.why_no_gpu("jax")


def test_the_wheels_libraries_are_loaded_with_tensorflow_and_not_before(tmp_path):
    """`make check-cuda` does this with the real wheels and the real TensorFlow."""
    compile_library(library := tmp_path / "nvidia/cusolver/lib/libcusolver.so.11")
    (tmp_path / "nvidia/__init__.py").touch()
    (tmp_path / "tensorflow.py").write_text("import ctypes; ctypes.CDLL('libcusolver.so.11')")
    is_loaded = f"print({str(library)!r} in open('/proc/self/maps').read())"
    command = [sys.executable, "-c", f"import model; {is_loaded}; import tensorflow; {is_loaded}"]

    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)

    assert done.stdout.split() == ["False", "True"], done.stderr


@pytest.mark.slow
def test_the_training_step_lowers_for_eight_tpu_cores():
    command = [sys.executable, "-P", Path(__file__).with_name("tpu_lowering.py"), *PRESETS]

    done = subprocess.run(command, capture_output=True, text=True, timeout=600)

    assert done.returncode == 0, done.stderr
    expected = {"platforms": ["tpu"], "devices": 8, "batch_shards": 8, "keeps_state": True, "bfloat16_products": 1}
    assert json.loads(done.stdout) == dict.fromkeys(PRESETS, expected)
