"""The default project beside a release and bare CTranslate2: python -m benchmarks.default DATA FOLDER

Each side adapts t5-small on 2,000 software strings, gets a weekly drop of 500, and then has all the other pairs in its
memory. The first runs are kept in FOLDER, so delete it after a change to what they do. No server is timed on a text
that it has translated before, and the three take turns, so that a busy host slows them alike.
"""

import argparse
import itertools
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import sacrebleu

from benchmarks.default_project import Project, Server
from components.corpus.streams import Stream

RELEASE, BARE = "b3f3298", "CTranslate2"
BATCH, SINGLES, SINGLES_IN_A_TURN, REQUESTS, STARTS = 32, 200, 20, 10_000, 2

type Timed = Callable[[list[str]], tuple[list[str], float]]


def tell(**figures: object) -> None:
    print(json.dumps(figures, default=float), flush=True)


def timed(server: Server, texts: list[str]) -> tuple[list[str], float]:
    started = time.perf_counter()
    return server.ask(texts), time.perf_counter() - started


def bare(project: Project, folder: Path, stack: ExitStack) -> Timed:
    shutil.rmtree(folder, ignore_errors=True)
    project.seconds_of("export", project.config, "--format=ctranslate2", "--quantization=int8", "--out", folder)
    command = [sys.executable, str(Path(__file__).with_name("default_bare.py")), str(folder)]
    worker = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))

    def translate(texts: list[str]) -> tuple[list[str], float]:
        print(json.dumps(texts), file=worker.stdin, flush=True)
        return tuple(json.loads(worker.stdout.readline()))

    return translate


def in_turns(systems: dict[str, Timed], texts: list[str], batch: int, turn: int) -> dict[str, tuple[list, list]]:
    """Returns each system's translations, and the seconds of its requests. turn: how many texts it gets at a time."""
    found = {name: ([], []) for name in systems}
    for chunk, (name, translate) in itertools.product(itertools.batched(texts, turn), systems.items()):
        for translations, seconds in map(translate, map(list, itertools.batched(chunk, batch))):
            found[name][0].extend(translations)
            found[name][1].append(seconds)
        time.sleep(0.1)  # Idle threads spin for a while, which would slow the next one.
    return found


def speeds(systems: dict[str, Timed], server: Server, test: list[list[str]], dev: list[list[str]]) -> dict[str, float]:
    sources, references, others = [pair[0] for pair in test], [[pair[1] for pair in test]], [pair[0] for pair in dev]
    in_turns(systems, others[-5 * BATCH : -BATCH], BATCH, BATCH)  # The bare library chooses its layouts on these.
    in_turns(systems, others[-BATCH:][:8], 1, 8)
    batches = in_turns(systems, sources, BATCH, BATCH)
    singly = in_turns(systems, others[:SINGLES], 1, SINGLES_IN_A_TURN)
    figures = {
        name: {
            "batch 32": sum(batches[name][1]) / len(sources),
            "median": np.median(singly[name][1]),
            "95th percentile": np.percentile(singly[name][1], 95),
        }
        for name in systems
    }
    for name, seconds in figures.items():
        bleu = round(sacrebleu.corpus_bleu(batches[name][0], references).score, 2)
        singles = {f"{key}, ms": round(1e3 * seconds[key], 1) for key in ("median", "95th percentile")}
        tell(system=name, BLEU=bleu, **{"strings a second": round(1 / seconds["batch 32"], 1)}, **singles)
    wide = server.ask([{"text": text, "beam_size": 5, "n_best": 1} for text in sources], "n_best")
    bleu = sacrebleu.corpus_bleu([row["translations"][0] for row in wide], references).score
    tell(system="transloom, with a beam of 5 throughout", BLEU=round(bleu, 2))
    return {
        f"{peer}/{key}": figures[peer][key] / ours
        for peer in (BARE, RELEASE)
        for key, ours in figures["transloom"].items()
    }


def use(server: Server, lines: list[str], new: list[list[str]]) -> None:
    """Sends single requests, of texts that are new and of those that the memory has."""
    known = [line.partition("\t")[0] for line in lines[: REQUESTS - len(new)]]
    for source, _ in new:
        server.ask([source])
    seconds = [timed(server, [text])[1] for text in known]
    tell(**{"an exact match, ms": round(1e3 * np.median(seconds), 2), f"MB after {REQUESTS} more": server.megabytes()})


def second_model(project: Project, folder: Path, texts: list[str]) -> None:
    """Without their digests, two copies share nothing."""
    shutil.rmtree(folder, ignore_errors=True)
    for name in ("a", "b"):
        manifest = shutil.copytree(project.version, folder / name / "1") / "assets.extra/manifest.json"
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"name": name, "files": {}}))
    sizes = []
    for names in ("a", "ab"):
        with project.server(*(folder / name for name in names)) as server:
            for name, rows in itertools.product(names, itertools.batched(texts, BATCH)):
                server.ask(rows, name=name)
            sizes.append(server.megabytes())
    shutil.rmtree(folder)
    tell(**{"MB for a second model": sizes[1] - sizes[0]})


def starts(project: Project) -> dict[str, float]:
    ready, translating = [], []
    for _ in range(STARTS):
        with project.server() as server:
            ready.append(server.seconds_to_be_ready)
        translating.append(project.seconds_of("translate", project.config, given="Open everything\n"))
    return {"ready": min(ready), "one translate": min(translating)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    folder, lines = given.folder.absolute(), list(Stream(str(given.data / "train.tsv.gz")).lines())
    test, dev, other = (
        [line.split("\t") for line in Stream(str(given.data / f"{name}.tsv")).lines()]
        for name in ("test", "dev", "other-product")
    )
    projects = {"transloom": Project(folder / "today", None, lines), RELEASE: Project(folder / RELEASE, RELEASE, lines)}
    seconds = {}
    for name, project in projects.items():
        project.adapt()
        steps = project.weekly_drop()
        project.remember_the_rest()
        seconds[name] = {"weekly drop without training": sum(steps.values()) - steps["Train"], **starts(project)}
        tell(system=name, **{key: round(value, 1) for key, value in (seconds[name] | steps).items()})
    ratios = {f"{RELEASE}/{key}": seconds[RELEASE][key] / ours for key, ours in seconds["transloom"].items()}

    with ExitStack() as stack:
        servers = {name: stack.enter_context(project.server()) for name, project in projects.items()}
        systems: dict[str, Timed] = {name: partial(timed, server) for name, server in servers.items()}
        systems[BARE] = bare(projects["transloom"], folder / "bare", stack)
        ratios |= speeds(systems, servers["transloom"], test, dev)
        tell(**{f"MB of {name}": server.megabytes() for name, server in servers.items()})
        use(servers["transloom"], lines, other)
    second_model(projects["transloom"], folder / "two", [source for source, _ in dev[: 3 * BATCH]])
    tell(ratios={key: round(ratio, 2) for key, ratio in ratios.items()})


if __name__ == "__main__":
    main()
