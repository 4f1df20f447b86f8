"""A forked command behaves as a real process does, or the tests that use one would prove less."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests import forking

ECHO = """
import atexit, os, sys
atexit.register(print, "ended")
print(sys.argv, os.getcwd(), os.environ["WORD"], "HOME" in os.environ, oct(os.umask(0)), input(), "" in sys.path)
print("to the side", file=sys.stderr)
sys.exit(3)
"""
WAIT = "import os; print(os.getpid(), flush=True); input()"


def test_it_has_the_callers_arguments_folder_environment_and_streams(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "HOME"} | {"WORD": "词"}
    given = {"input": "line\n", "cwd": tmp_path, "env": environment, "umask": 0o027, "text": True}

    forked, real = (
        subprocess.run([*python, "-c", ECHO, "a b", "词"], capture_output=True, **given)
        for python in (forking.python("bare"), [sys.executable, "-P"])
    )

    assert (forked.returncode, forked.stdout, forked.stderr) == (3, real.stdout, real.stderr)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_it(number):
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([*forking.python("bare"), "-c", WAIT], **pipes) as process:
        fork = psutil.Process(int(process.stdout.readline()))
        process.send_signal(number)

        assert process.wait() == -number
        fork.wait(60)


def test_a_variable_that_is_read_at_import_gets_a_real_process(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "jax")

    assert forking.python("bare") == [sys.executable, "-P"]
