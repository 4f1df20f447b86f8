"""Starts processes without their imports, which take longer than most commands do.

A server imports the libraries, runs no op, and forks for each command. What a test starts is `forked_python.py`, which
stands in for the fork: it hands over its arguments, folder, environment and streams, passes signals on, and ends as the
fork ends. So `subprocess` works as ever.

A fork cannot show what imports print, or what they find in its folder. Tests of those start a real process, and
so do tests that kill one or limit its resources.
"""

import functools
import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

TRANSLOOM = Path(sys.executable).with_name("transloom")

# What each server imports besides the command line. TensorFlow reads at import whether it is to train or to answer
# quickly, so no one server can do both.
IMPORTS = {
    "pipeline": ["pipeline.graph", "pipeline.launch", "components.steps.report.page", "serving.savedmodel.export"],
    "serving": ["pipeline.documents", "serving.server.app", "serving.engines.ctranslate2_engine"],
    "bare": [],
}
SERVER_OF_COMMAND = dict.fromkeys(("run", "promote", "rollback", "report"), "pipeline")
SERVER_OF_COMMAND |= dict.fromkeys(("serve", "translate", "evaluate", "attention"), "serving")
# A test that changes one of these gets a real process.
READ_AT_IMPORT = ("PYTHON", "LANG", "LC_", "LD_", "TF_ENABLE_", "TF_CPP_", "KERAS_", "JAX_", "CUDA_", "OMP_")


def transloom_command(*arguments, forked=True):
    """Returns a command for `subprocess` that does what the installed `transloom` does."""
    server = SERVER_OF_COMMAND.get(arguments[0], "bare")
    return [*(python(server) if forked else []), str(TRANSLOOM), *map(str, arguments)]


@contextmanager
def running_server(model, *flags):
    """Runs `transloom serve` on a free port, and yields the model's URL."""
    command = transloom_command("serve", model, "--port=0", *flags)
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            line = server.stderr.readline()
            assert line.startswith("Serving"), line
            yield line.split()[-1]
        finally:
            server.terminate()


def python(server):
    """Returns a command that does what `python -P` does with a script, `-m` or `-c`."""
    if sys.platform != "linux" or _read_at_import() != _usual_environment():
        return [sys.executable, "-P"]
    return [sys.executable, "-IS", str(Path(__file__).with_name("forked_python.py")), _address(server)]


def _read_at_import():
    return {name: value for name, value in os.environ.items() if name.startswith(READ_AT_IMPORT)}


_usual_environment = functools.cache(_read_at_import)
_started = ExitStack()


def begin():
    """Call it before any test has changed the environment. Returns what ends the servers."""
    _usual_environment()
    return _started


@functools.cache
def _address(server):
    folder = Path(_started.enter_context(tempfile.TemporaryDirectory()))
    address, log = str(folder / "socket"), folder / "log"
    with log.open("w") as errors:
        command = [sys.executable, "-P", __file__, server, address]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, cwd=folder)
    _started.enter_context(process)
    assert b"ready\n" in process.stdout, log.read_text()
    return address


def _import_for(server):
    """Returns the variables that the imports have set."""
    before = dict(os.environ)
    import pipeline  # noqa: F401
    from serving.engines.latency import prefer_low_latency

    if server == "serving":
        prefer_low_latency()
    list(importlib.import_module("pipeline.cli.main").transloom.commands.values())
    for module in IMPORTS[server]:
        importlib.import_module(module)
    assert "huggingface_hub.constants" not in sys.modules  # It would keep this process's HF_ variables.
    gc.freeze()  # Or a fork's first collection copies every page.
    return dict(os.environ.items() - before.items())


def _fork_for_each(listener):
    """Returns its connection in each command's fork. The server itself exits when its standard input is closed."""
    while listener in select.select([listener, 0], [], [])[0]:
        connection, _ = listener.accept()
        if not os.fork():
            listener.close()
            if not (command := os.fork()):
                return connection
            with suppress(OSError):  # This fork only waits for the command's, to tell how that ended.
                connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(command, 0)[1]))
            os._exit(0)
        connection.close()
        _reap()
    _reap()
    os._exit(0)


def _reap():
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _become_the_command(connection, set_by_imports):
    """Takes over from the stand-in, and returns its arguments."""
    _, (*streams, lifeline), _, _ = socket.recv_fds(connection, 1, 4)
    with connection, connection.makefile("rb") as lines:
        arguments, folder, environment, umask = json.loads(lines.readline())
        _die_with(lifeline)
        connection.sendall(b"%d\n" % os.getpid())
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(environment | set_by_imports)
    tempfile.tempdir = None
    sys.modules["numpy"].random.seed()
    return arguments


def _die_with(lifeline):
    """Has the kernel kill this process once the pipe's other end is closed, as it is when the stand-in is killed."""
    import fcntl

    os.set_inheritable(lifeline, False)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _run(first, *rest):
    if first == "-m":
        sys.argv = list(rest)
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    elif first == "-c":
        sys.argv = [first, *rest[1:]]
        exec(rest[0], {"__name__": "__main__"})
    else:
        sys.argv = [first, *rest]
        runpy.run_path(first, run_name="__main__")


def _serve(server, address):
    set_by_imports = _import_for(server)
    listener = socket.create_server(address, family=socket.AF_UNIX)
    print("ready", flush=True)
    sys.stderr.flush()
    _run(*_become_the_command(_fork_for_each(listener), set_by_imports))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
