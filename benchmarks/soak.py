"""A server's endurance: python benchmarks/soak.py CONFIG SENTENCES [--minutes 60] [--pause SECONDS]

CONFIG is a project that keeps versions with two sets of weights. It is changed, so give a copy. Clients translate all
the while, singly and in batches. Each minute brings a correction, which becomes a version, and every fifth a rollback
to the other weights.
"""

import argparse
import itertools
import json
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import requests

from components.corpus.streams import Stream
from pipeline.cli.demo import running_server
from pipeline.models import find_local_model
from serving.version import VersionFolder

REQUESTS = [("serving_default", 1)] * 30 + [("detailed", 1)] * 8 + [("serving_default", 32), ("attention", 1)]
CLIENTS, MINUTES_BETWEEN_ROLLBACKS = 4, 5


def keep_asking(url: str, sentences: list[str], pause: float, done: threading.Event, seed: int) -> Counter[str]:
    outcomes, chance, session = Counter[str](), random.Random(seed), requests.Session()
    while not done.wait(pause):
        signature, rows = chance.choice(REQUESTS)
        try:
            body = {"signature_name": signature, "instances": chance.sample(sentences, rows)}
            outcomes[str(session.post(f"{url}:predict", json=body, timeout=300).status_code)] += 1
        except requests.RequestException as error:
            outcomes[type(error).__name__] += 1
    return outcomes


def is_corrected(url: str, number: int) -> bool:
    reply = requests.post(f"{url}:predict", json={"instances": [f"Soak label {number}"]}, timeout=300)
    return reply.json().get("predictions") == [f"Dauertext {number}"]


def correct(url: str, number: int) -> None:
    root = url.partition("/v1/")[0]
    body = {"source": f"Soak label {number}", "target": f"Dauertext {number}"}
    requests.post(f"{root}/corrections", json=body, timeout=300).raise_for_status()


def roll_back(config: str) -> None:
    versions = find_local_model(config, ()).versions()
    weights = {number: VersionFolder(path).weights_digest() for number, path in versions.items()}
    other = max(number for number in weights if weights[number] != weights[max(weights)])
    command = [sys.executable, "-P", "-m", "pipeline.cli", "rollback", config, f"--to={other}"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("sentences")
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--pause", type=float, default=0, help="Of each client, between its requests.")
    given, done = parser.parse_args(), threading.Event()
    sentences = [line.split("\t")[0] for line in Stream(given.sentences).lines()]
    with running_server(Path(given.config), "--corrections") as url, ThreadPoolExecutor(CLIENTS) as threads:
        (server,), started = psutil.Process().children(), time.monotonic()
        clients = [threads.submit(keep_asking, url, sentences, given.pause, done, seed) for seed in range(CLIENTS)]
        try:
            for minute in range(1, given.minutes + 1):
                if minute % MINUTES_BETWEEN_ROLLBACKS == 0:
                    roll_back(given.config)
                correct(url, minute)
                time.sleep(max(started + 60 * minute - time.monotonic(), 0))
                version = max(int(one["version"]) for one in requests.get(url).json()["model_version_status"])
                print(f"Minute {minute}: version {version}, {server.memory_info().rss // 10**6} MB", flush=True)
        finally:
            done.set()
        lost = list(itertools.filterfalse(lambda number: is_corrected(url, number), range(1, given.minutes + 1)))
        outcomes = sum((client.result() for client in clients), Counter[str]())
    print(json.dumps({"statuses": outcomes, "lost corrections": lost}))


if __name__ == "__main__":
    main()
