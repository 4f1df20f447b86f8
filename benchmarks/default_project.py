"""The project that `transloom init` writes, under today's code or under an earlier release's."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
import requests

from serving.version import versions_in

ROOT = Path(__file__).parent.parent
FIRST_PAIRS, WEEKLY_PAIRS = 2_000, 500


class Server(NamedTuple):
    url: str  # Of the models.
    process: psutil.Process
    seconds_to_be_ready: float
    session: requests.Session

    def ask(self, rows: list, signature: str = "serving_default", name: str = "en-de") -> list:
        reply = self.session.post(f"{self.url}/{name}:predict", json={"signature_name": signature, "instances": rows})
        reply.raise_for_status()
        return reply.json()["predictions"]

    def megabytes(self) -> int:
        return self.process.memory_info().rss // 10**6


class Project:
    """commit: that of the release, or None for the working tree. lines: the pairs, each with a tab."""

    def __init__(self, folder: Path, commit: str | None, lines: list[str]) -> None:
        self._code, self._lines = folder / "code" if commit else ROOT, lines
        self._folder, self._after_the_first_run = folder / "project", folder / "first"
        self.config = self._folder / "transloom.yaml"
        if commit and not self._code.exists():
            self._code.mkdir(parents=True)
            archive = subprocess.run(["git", "-C", ROOT, "archive", commit], check=True, capture_output=True).stdout
            subprocess.run(["tar", "-x", "-C", self._code], input=archive, check=True)

    @property
    def version(self) -> Path:
        return max(versions_in(self._folder / "workspace/serving/en-de").items())[1]

    def start(self, *arguments: object, **options: object) -> subprocess.Popen:
        command = [sys.executable, "-P", "-m", "pipeline.cli", *map(str, arguments)]
        return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(self._code)}, text=True, **options)

    def seconds_of(self, *arguments: object, given: str = "") -> float:
        started, command = time.perf_counter(), self.start(*arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        command.communicate(given)
        if command.returncode:
            raise subprocess.CalledProcessError(command.returncode, command.args)
        return time.perf_counter() - started

    def adapt(self) -> None:
        """Brings it to where it was after its first run. That run is made only once."""
        shutil.rmtree(self._folder, ignore_errors=True)
        if self._after_the_first_run.exists():
            shutil.copytree(self._after_the_first_run, self._folder, symlinks=True)
            return
        self.seconds_of("init", self._folder, "--source=en", "--target=de")
        self._run_with("corpus/first.tsv", slice(FIRST_PAIRS))
        shutil.copytree(self._folder, self._after_the_first_run, symlinks=True)

    def weekly_drop(self) -> dict[str, float]:
        """Returns the seconds of each step of the run."""
        return self._run_with("corpus/week.tsv", slice(FIRST_PAIRS, FIRST_PAIRS + WEEKLY_PAIRS))

    def remember_the_rest(self) -> None:
        """Corrections join the memory without a training."""
        self._run_with("corrections/rest.tsv", slice(FIRST_PAIRS + WEEKLY_PAIRS, None))

    @contextmanager
    def server(self, *arguments: object) -> Iterator[Server]:
        started = time.perf_counter()
        with self.start("serve", *arguments or [self.config], "--port=0", stderr=subprocess.PIPE) as process:
            try:
                if not (line := process.stderr.readline()).startswith("Serving"):
                    raise RuntimeError(line)
                url, seconds = line.split()[-1].rpartition("/")[0], time.perf_counter() - started
                yield Server(url, psutil.Process(process.pid), seconds, requests.Session())
            finally:
                process.terminate()

    def _run_with(self, file: str, rows: slice) -> dict[str, float]:
        (self._folder / file).write_text("".join(f"{line}\n" for line in self._lines[rows]), "utf-8")
        seconds, step, since, shown = dict[str, float](), "Start", time.perf_counter(), ""
        with self.start("run", self.config, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as run:
            for line in run.stdout:
                shown += line
                if line.rstrip().isalpha():  # Each step prints its name.
                    seconds[step], step, since = time.perf_counter() - since, line.rstrip(), time.perf_counter()
        if run.returncode:
            raise RuntimeError(shown)
        print(shown, file=sys.stderr)
        return seconds | {step: time.perf_counter() - since}
