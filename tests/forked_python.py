"""Stands in for a fork of the server in `forking.py`. It takes the server's address, and then Python's arguments."""

import json
import os
import signal
import socket
import sys
from contextlib import suppress


def main(address, *arguments):
    lifeline, _held_until_this_process_ends = os.pipe()
    with socket.socket(socket.AF_UNIX) as server, server.makefile("rb") as answers:
        server.connect(address)
        socket.send_fds(server, [b" "], [0, 1, 2, lifeline])
        server.sendall(json.dumps([arguments, os.getcwd(), dict(os.environ), os.umask(0)]).encode() + b"\n")
        fork = int(answers.readline())

        def pass_on(number, _):
            with suppress(ProcessLookupError):
                os.kill(fork, number)

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, pass_on)
        status = int(answers.readline())
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler.
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
