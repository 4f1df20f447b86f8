import itertools
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import pipeline  # noqa: F401  Sets the environment before any test imports TensorFlow.
from pipeline.demo.project import distinct_pairs

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("The public corpora are not beside the repository.")
    return folder


@pytest.fixture(scope="session")
def generated():
    """Pairs from the demo's grammar, no two with the same source."""
    return list(itertools.islice(distinct_pairs(), 6_000))


@pytest.fixture(scope="session")
def transloom():
    """Runs the installed command in a process of its own."""

    def run(*arguments, stdin="", cwd=None, code=0):
        command = [Path(sys.executable).with_name("transloom"), *map(str, arguments)]
        done = subprocess.run(command, input=stdin, cwd=cwd, capture_output=True, encoding="utf-8", timeout=600)
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
