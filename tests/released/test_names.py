"""Programs that were written against the first release find all its names, and today's code uses none of the old."""

import importlib
import inspect
import json
import subprocess
import sys
from functools import reduce
from pathlib import Path

import grimp
import pytest

PACKAGES = ("pipeline", "components", "serving", "model")
RELEASED = json.loads(Path(__file__).with_name("names.json").read_text())
TABLES = [importlib.import_module(f"{package}.compatibility").OLD_NAMES for package in PACKAGES]
# Nothing ever called these.
DEAD = {f"{step}.{method}" for step in ("Step", "JaxStep", "TensorFlowStep") for method in ("update", "loss")}


@pytest.mark.parametrize("package", PACKAGES)
def test_every_released_name_exists_and_takes_its_arguments_in_their_places(package):
    renamed = {(old, new) for table in TABLES for members in table.members.values() for old, new in members.items()}
    renamed.add(("work", "decision"))
    modules = {name: names for name, names in RELEASED.items() if name.partition(".")[0] == package}
    for module, names in modules.items():
        for name, parameters in ((name, parameters) for name, parameters in names.items() if name not in DEAD):
            *path, last = name.split(".")
            owner = reduce(getattr, path, importlib.import_module(module))
            if path and inspect.isfunction(owner):  # A function now makes the instances of this class.
                found = owner if last == "__init__" else None
            else:
                found = None if last in getattr(owner, "__annotations__", ()) and path else getattr(owner, last)
            if found and parameters:
                today = [parameter for parameter in inspect.signature(found).parameters if parameter != "self"]
                if parameters[-1] == today[-1] == "kwargs":  # These have no place, so new arguments may precede them.
                    parameters = parameters[:-1]
                pairs = zip(parameters, today[: len(parameters)], strict=True)
                assert all(old == new or (old, new) in renamed for old, new in pairs), f"{module}.{name}"


def test_renamed_arguments_attributes_and_constants_reach_todays(monkeypatch):
    from model.devices import Devices

    monkeypatch.setattr("model.devices.FEWEST_TOKENS_IN_A_LANE", 1)

    devices = Devices(lanes=3).for_batches_of(2)
    assert (devices.lanes, devices.micro_batches) == (2, 2)


def test_a_moved_module_still_runs_as_a_command():
    done = subprocess.run([sys.executable, "-P", "-m", "model.job_command", "--help"], capture_output=True, text=True)

    assert "--backend" in done.stdout, done.stderr


@pytest.mark.parametrize("today", ["serving.server.app", "model.training.loop", "model.search.beam"])
def test_importing_from_a_package_that_was_a_module_does_not_load_that_module(today):
    """If it did, the first import of a program could run in a circle."""
    package = today.rpartition(".")[0]
    leaf = {"serving.server": "errors", "model.training": "signals", "model.search": "constraints"}[package]
    program = f"import sys; from {package} import {leaf}; print({today!r} in sys.modules)"

    done = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, text=True)

    assert done.stdout == "False\n", done.stderr


def test_todays_code_has_no_import_circle_and_imports_no_earlier_module():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None, exclude_type_checking_imports=True)
    circles = [
        (module, imported)
        for module in graph.modules
        for imported in graph.find_modules_directly_imported_by(module)
        if imported != module and graph.chain_exists(imported, module)
    ]
    assert not circles

    source = "".join(
        path.read_text() for package in PACKAGES for path in Path(__file__).parents[2].glob(f"{package}/**/*.py")
    )
    earlier = (module for table in TABLES for module in table.moved if module not in graph.modules)
    assert not [module for module in earlier if f"from {module} import" in source]
