"""The image of the orchestrators' tasks, as far as it can be checked without Docker."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path
from string import Template

import pytest
from docker.utils.build import exclude_paths
from ruamel.yaml import YAML

from pipeline.cli.main import transloom

ROOT = Path(__file__).parents[2]
TEMPLATE = Template((ROOT / "pipeline/orchestrators/Dockerfile.template").read_text())


@pytest.fixture(scope="module")
def context():
    """The paths that Docker's own client sends to a build."""
    return exclude_paths(str(ROOT), (ROOT / ".dockerignore").read_text().split())


def as_shell(dockerfile):
    """The variables and commands that follow the copying of the files."""
    instructions = [line.partition(" ") for line in dockerfile.partition("COPY . .")[2].splitlines()]
    prefixes = {"ARG": "export ", "ENV": "export ", "RUN": ""}
    return "\n".join(prefixes[word] + rest for word, _, rest in instructions if word in prefixes)


@pytest.mark.parametrize(
    ("cuda", "tpu", "pins"),
    [
        ("false", "false", set()),
        ("true", "false", {"requirements-cuda.txt"}),
        ("false", "true", {"requirements-tpu.txt"}),
    ],
)
def test_every_file_that_the_set_up_names_reaches_the_build(context, tmp_path, cuda, tpu, pins):
    shutil.copy(ROOT / "Makefile", tmp_path)
    script = as_shell(TEMPLATE.substitute(cuda=cuda, tpu=tpu))

    dry_run = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"MAKEFLAGS": "n"}, capture_output=True, text=True
    )

    assert dry_run.returncode == 0, dry_run.stderr
    named = {word for word in dry_run.stdout.split() if word.endswith((".txt", ".py"))}
    assert named - {"requirements.txt"} == {"scripts/setup_env.py", *pins}
    assert named <= context


def test_all_that_the_package_is_built_from_reaches_the_build(context):
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = [
        f"{name.rstrip('*')}/__init__.py" for name in pyproject["tool"]["setuptools"]["packages"]["find"]["include"]
    ]
    described = [pyproject["project"]["readme"], *pyproject["project"]["license-files"]]

    assert {"Makefile", "pyproject.toml", "requirements.txt", *described, *packages} <= context


def test_the_image_looks_for_the_driver_where_kubernetes_mounts_it():
    dockerfile = TEMPLATE.substitute(cuda="true", tpu="false")

    assert "ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64" in dockerfile


def test_the_servers_image_and_compose_file_give_serve_arguments_that_it_takes(context):
    dockerfile = (ROOT / "Dockerfile").read_text()
    program, name, *flags = json.loads(re.search("(?m)^ENTRYPOINT (.*)", dockerfile)[1])
    service = YAML().load(ROOT / "compose.yaml")["services"]["transloom"]

    given = transloom.commands[name].make_context(name, [*flags, *service["command"]]).params

    assert (program, given["host"], given["api_key_file"]) == ("transloom", "0.0.0.0", Path("keys.txt"))
    assert service["ports"] == [f"127.0.0.1:{given['port']}:{given['port']}"]
    assert "RUN make setup\n" in dockerfile
    assert "Makefile" in context
    default = json.loads(re.search("(?m)^CMD (.*)", dockerfile)[1])
    assert transloom.commands[name].make_context(name, [*flags, *default]).params["api_key_file"] == Path("keys.txt")
