"""How soon corrections are served, also under load: python benchmarks/corrections.py CONFIG TEXTS

CONFIG is a project that has a version. The corrections stay in it, so give a copy. TEXTS has a source a line, or is a
TSV file. Its sources are the steady load.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import requests

from components.workspace.folders import Workspace
from pipeline.config import load_job
from serving.version import versions_in

TRANSLOOM = [sys.executable, "-m", "pipeline.cli"]
PATIENCE_SECONDS = 600


class Server:
    """A client that repeats no request, so that every failure counts."""

    def __init__(self, url: str) -> None:
        self._url, self._root = url, url.partition("/v1/")[0]

    def translate(self, *texts: str) -> list[str]:
        (reply := requests.post(f"{self._url}:predict", json={"instances": texts}, timeout=300)).raise_for_status()
        return reply.json()["predictions"]

    def correct(self, source: str, target: str) -> None:
        body = {"source": source, "target": target}
        requests.post(f"{self._root}/corrections", json=body, timeout=300).raise_for_status()

    def version(self) -> int:
        return int(requests.get(self._url, timeout=300).json()["model_version_status"][0]["version"])


@contextmanager
def serving(config: Path, *flags: str) -> Iterator[Server]:
    with subprocess.Popen([*TRANSLOOM, "serve", config, "--port=0", *flags], stderr=subprocess.PIPE, text=True) as own:
        try:
            assert own.stderr is not None
            if not (line := own.stderr.readline()).startswith("Serving"):
                sys.exit(line)
            threading.Thread(target=sys.stderr.writelines, args=[own.stderr], daemon=True).start()
            yield Server(line.split()[-1])
        finally:
            own.terminate()


def new_pair() -> tuple[str, str]:
    """Returns a pair that no model could guess. Its name has only letters, so that it is no protected span."""
    name = uuid.uuid4().hex[:8].translate(str.maketrans("0123456789", "ghijklmnop"))
    return f"Open the {name} panel", f"Bereich {name[::-1]} öffnen"


def wait_for(condition: Callable[[], bool], started: float) -> float:
    """Returns the seconds from `started` until the condition holds."""
    while not condition():
        if time.monotonic() > started + PATIENCE_SECONDS:
            sys.exit(f"Gave up after {PATIENCE_SECONDS} s.")
        time.sleep(0.05)
    return time.monotonic() - started


def posted(server: Server, source: str, target: str) -> float:
    started = time.monotonic()
    server.correct(source, target)
    return wait_for(lambda: server.translate(source) == [target], started)


def commanded(server: Server, config: Path) -> tuple[float, float, float]:
    """Returns the seconds until the server answers with it, the command ends, and the server has its version."""
    (source, target), before, started = new_pair(), server.version(), time.monotonic()
    with subprocess.Popen([*TRANSLOOM, "correct", config, source, target], stdout=subprocess.DEVNULL) as command:
        served = wait_for(lambda: server.translate(source) == [target], started)
    if command.returncode:
        sys.exit("transloom correct failed.")
    return served, time.monotonic() - started, wait_for(lambda: server.version() > before, started)


@contextmanager
def steady_load(server: Server, texts: list[str], clients: int) -> Iterator[list[float | None]]:
    """Yields a list that gets each request's seconds, or None for one that failed."""
    done, seconds = threading.Event(), list[float | None]()

    def ask(client: int) -> None:
        for text in itertools.takewhile(lambda _: not done.is_set(), itertools.cycle(texts[client::clients])):
            started = time.monotonic()
            try:
                server.translate(text)
                seconds.append(time.monotonic() - started)
            except requests.RequestException:
                seconds.append(None)

    with ThreadPoolExecutor(clients) as threads:
        asking = threads.map(ask, range(clients))
        try:
            yield seconds
        finally:
            done.set()
        list(asking)


def spread(seconds: list[float]) -> dict[str, float]:
    ordered = sorted(seconds)
    figures = {"median": statistics.median(ordered), "p99": ordered[int(0.99 * len(ordered))], "max": ordered[-1]}
    return {"count": len(ordered), **{name: round(value, 3) for name, value in figures.items()}}


def stream(server: Server, workspace: Workspace, texts: list[str], options: argparse.Namespace) -> dict:
    """Every tenth correction changes an earlier one. In the end, the newest version's own memory must have them all."""
    from serving.savedmodel.replacing import entries_of

    with steady_load(server, texts, options.clients) as without:
        time.sleep(options.seconds / 3)
    wanted, seconds, first, checked = dict[str, str](), list[float](), server.version(), {}

    def lost() -> int:
        if (number := workspace.served_version() or 0) not in checked:
            checked[number] = len(wanted.items() - {*zip(*entries_of(workspace.version(number)), strict=True)})
        return checked[number]

    with steady_load(server, texts, options.clients) as beside:
        started = time.monotonic()
        for number in range(options.corrections):
            time.sleep(max(started + options.seconds * number / options.corrections - time.monotonic(), 0))
            source, target = new_pair()
            wanted[source := list(wanted)[number // 10] if number % 10 == 9 else source] = target
            seconds.append(posted(server, source, target))
        settled = wait_for(lambda: not lost() and server.version() == workspace.served_version(), time.monotonic())
    answers = [answer for batch in itertools.batched(wanted, 100) for answer in server.translate(*batch)]
    return {
        "served_seconds": spread(seconds),
        "failed_requests": (without + beside).count(None),
        "lost": lost() + sum(map(str.__ne__, answers, wanted.values())),
        "seconds_from_the_last_to_its_version": round(settled, 1),
        "versions": {"published": server.version() - first, "kept": len(versions_in(workspace.serving))},
        "load_seconds_without": spread([*filter(None, without)]),
        "load_seconds_beside": spread([*filter(None, beside)]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--commands", type=int, default=5)
    parser.add_argument("--corrections", type=int, default=1_000)
    parser.add_argument("--seconds", type=float, default=60, help="Over which the corrections are spread.")
    parser.add_argument("--clients", type=int, default=2)
    options = parser.parse_args()
    workspace = Workspace(load_job(options.config))
    texts = [line.partition("\t")[0] for line in options.texts.read_text().splitlines()]
    # A version of an earlier release is exported again by its first correction.
    subprocess.run([*TRANSLOOM, "correct", options.config, *new_pair()], check=True, stdout=subprocess.DEVNULL)
    figures: dict = {"entries": workspace.version(workspace.served_version() or 0).manifest().memory_entries}
    with serving(options.config, "--corrections") as server:
        times = zip(*(commanded(server, options.config) for _ in range(options.commands)), strict=True)
        names = ("served_seconds", "ended_seconds", "version_served_seconds")
        figures["command"] = {name: spread(list(seconds)) for name, seconds in zip(names, times, strict=False)}
        figures["post"] = {"served_seconds": spread([posted(server, *new_pair()) for _ in range(20)])}
        figures["stream"] = stream(server, workspace, texts, options)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
