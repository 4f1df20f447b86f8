"""The default project, left alone with a drop of real strings every week: python benchmarks/weeks.py PAIRS FOLDER

PAIRS is a TSV file, which may be gzipped. Each week takes its next rows. They are translated by the version that is
served, and only then dropped into the corpus for a run. Two drops are spoilt, and none of their pairs may be served.

The project is compared with the pretrained model, and with a memory alone: the translation of the closest source among
the earlier good drops. Running the command again goes on after the last week that ended. FOLDER gets `weeks.png`.
"""

import argparse
import gzip
import itertools
import json
import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from components.metrics.baselines import nearest_matches
from components.metrics.scoring import score
from components.workspace.folders import Workspace
from components.workspace.records import read_record
from pipeline import local
from pipeline.config import load_job
from pipeline.screen import chatter_to, quiet
from serving.client import translate
from serving.files import read_json, write_json

type Pairs = list[tuple[str, str]]

SYSTEMS = {"project": "transloom", "pretrained": "The pretrained model", "memory": "The memory alone"}
HEADER = f"""\
{"":15}{"chrF":^28}  {"needs no edit":^28}
week  drop     {"project  pretrained   memory  " * 2}weights    version  entries  held  bad served  seconds"""


def read_weeks(options: argparse.Namespace) -> list[Pairs]:
    """Returns the true pairs of each week. Week 0 has none, so its run publishes the pretrained model."""
    wanted = options.weeks * options.strings
    with (gzip.open if options.pairs.suffix == ".gz" else open)(options.pairs, "rt", encoding="utf-8") as file:
        rows = (line.rstrip("\n").split("\t") for line in itertools.islice(file, wanted))
        pairs = [(source, target) for source, target in rows]
    if len(pairs) < wanted:
        sys.exit(f"{options.pairs} has {len(pairs):,} pairs, and {wanted:,} are needed. Lower --weeks or --strings.")
    return [[], *map(list, itertools.batched(pairs, options.strings))]


def kind_of(week: int, options: argparse.Namespace) -> str:
    return {options.slipped: "slipped", options.shuffled: "shuffled"}.get(week, "good")


def dropped(pairs: Pairs, kind: str) -> Pairs:
    """Returns a week's pairs as they arrive."""
    rows = np.arange(len(pairs))
    order = {"good": rows, "slipped": np.roll(rows, -1), "shuffled": np.random.default_rng(0).permutation(rows)}[kind]
    return [(source, pairs[row][1]) for (source, _), row in zip(pairs, order, strict=True)]


def run_and_translate(config: Path, overrides: list[str], texts: list[str], bad: Pairs) -> dict[str, Any]:
    """Makes a run, and has the version that is served after it translate the texts. Both share one import of TFX."""
    workspace = Workspace(job := load_job(config, overrides))
    record = local.run(job, logging_to=partial(chatter_to, verbose=False))
    record = read_record(workspace, record.report_run or record.run) or record  # A killed replay may have made it.
    if not record.version:
        raise SystemExit(f"No version is served: {record.reason}")
    with quiet(verbose=False):
        from serving.engines.loading import load_model
        from serving.savedmodel.replacing import entries_of

        version = workspace.version(record.version)
        answers = dict(zip(texts, translate(load_model(version.path, warm_up=False), texts), strict=True))
        entries = set(zip(*entries_of(version), strict=True))
    return {
        "weights": record.parts["weights"].outcome,
        "version": record.version,
        "entries": record.memory.get("entries", 0),
        "held": {Path(file).name: count for file, count in record.held.items()},
        "bad_served": [pair for pair in bad if pair in entries or answers.get(pair[0]) == pair[1]],
        "answers": answers,
    }


def replay_week(week: int, weeks: list[Pairs], config: Path, options: argparse.Namespace) -> dict[str, Any]:
    """Drops the week's file and runs. The answers are for the next week, or after week 0 for all of them."""
    drops = [dropped(pairs, kind_of(number, options)) for number, pairs in enumerate(weeks[: week + 1])]
    if week:
        lines = "".join(f"{source}\t{target}\n" for source, target in drops[week])
        (config.parent / f"corpus/week-{week:02d}.tsv").write_text(lines, "utf-8")
    true = set(itertools.chain(*weeks))  # A shuffle may leave a pair as it was.
    bad = [pair for pair in itertools.chain(*drops) if pair not in true]
    # Every week looks for the bad pairs among the entries. Their own week and the last one also translate them.
    asked = bad if week == options.weeks else [pair for pair in drops[week] if pair not in true]
    coming = weeks[week + 1 : week + 2] if week else weeks
    texts = list(dict.fromkeys(source for source, _ in itertools.chain(*coming, asked)))
    started, overrides = time.monotonic(), ["data.settle_seconds=0", *options.set]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:  # As a scheduler would start it.
        result = process.submit(run_and_translate, config, overrides, texts, bad).result()
    return result | {"bad_pairs": len(bad), "seconds": round(time.monotonic() - started)}


def translations(week: int, weeks: list[Pairs], done: list[dict], options: argparse.Namespace) -> dict[str, list[str]]:
    """Returns what each system made of a week's strings, before it had their translations."""
    sources = [source for source, _ in weeks[week]]
    good = (weeks[earlier] for earlier in range(week) if kind_of(earlier, options) == "good")
    return {
        "project": [done[week - 1]["answers"][source] for source in sources],
        "pretrained": [done[0]["answers"][source] for source in sources],
        "memory": nearest_matches(sources, dict(itertools.chain(*good))),
    }


def scored(outputs: dict[str, list[str]], pairs: Pairs, language: str) -> dict[str, dict[str, float]]:
    """A translation needs no edit if it is the reference, character for character."""
    references = [target for _, target in pairs]
    return {
        "chrf": {system: round(score(texts, [references], language).chrf, 2) for system, texts in outputs.items()},
        "no_edit": {
            system: round(sum(map(str.__eq__, texts, references)) / len(texts), 4) for system, texts in outputs.items()
        },
    }


def print_row(row: dict[str, Any]) -> None:
    print(
        "{week:4}  {drop:8} ".format(**row)
        + "{:7.1f} {:11.1f} {:8.1f}  ".format(*row["chrf"].values())
        + "{:7.1%} {:11.1%} {:8.1%}  ".format(*row["no_edit"].values())
        + "{weights:9}  {version:7}  {entries:7}  {held:4}  {bad_served:10}  {seconds:7}".format(**row),
        flush=True,
    )


def plot(rows: list[dict[str, Any]], path: Path) -> None:
    from matplotlib.figure import Figure

    from serving.pages.plotting import BAD, BLUE, GOOD, GREY, styled

    numbers = [row["week"] for row in rows]
    panels = {"chrf": ("chrF", 1), "no_edit": ("Strings that need no edit, %", 100)}
    with styled():
        figure = Figure((9, 3.6), layout="constrained")
        for axes, (measure, (title, scale)) in zip(figure.subplots(1, 2), panels.items(), strict=True):
            for (system, label), colour in zip(SYSTEMS.items(), (BLUE, GREY, GOOD), strict=True):
                values = [scale * row[measure][system] for row in rows]
                axes.plot(numbers, values, "o-", markersize=4, color=colour, label=label)
            for row in (row for row in rows if row["drop"] != "good"):
                axes.axvline(row["week"], color=BAD, linewidth=1, linestyle=":")
                axes.text(row["week"], 0.02, f" {row['drop']}", color=BAD, transform=axes.get_xaxis_transform())
            axes.set(title=title, xlabel="Week, translated before it is learnt", xticks=numbers, ylim=(0, None))
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
        figure.savefig(path, dpi=130)


def parsed_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", type=Path, metavar="PAIRS")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--weeks", type=int, default=13, help="Default: 13.")
    parser.add_argument("--strings", type=int, default=150, help="In each week. Default: 150.")
    parser.add_argument("--slipped", type=int, default=4, metavar="WEEK", help="Its targets slip by a row. Default: 4.")
    parser.add_argument("--shuffled", type=int, default=9, metavar="WEEK", help="Default: 9.")
    parser.add_argument("--source", default="en", metavar="LANG")
    parser.add_argument("--target", default="de", metavar="LANG")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="As for `transloom run`.")
    return parser.parse_args()


def main() -> None:
    options = parsed_options()
    weeks, config, progress = read_weeks(options), options.folder / "transloom.yaml", options.folder / "weeks.json"
    settings = {name: str(value) for name, value in vars(options).items() if name != "folder"}
    if not progress.exists():
        languages = f"--source={options.source}", f"--target={options.target}"
        init = [sys.executable, "-m", "pipeline.cli", "init", str(options.folder), *languages]
        subprocess.run(init, check=True, stdout=subprocess.DEVNULL)
        write_json(progress, {"settings": settings, "done": []})
    if (state := read_json(progress, dict))["settings"] != settings:
        sys.exit(f"{options.folder} has a replay with {state['settings']}. Give those options, or another folder.")

    print(HEADER, flush=True)
    done, rows, outputs = state["done"], [], {system: [] for system in SYSTEMS}
    for week, pairs in enumerate(weeks):
        if week == len(done):
            done.append(replay_week(week, weeks, config.absolute(), options))
            write_json(progress, state)
        if week:
            own, result = translations(week, weeks, done, options), done[week]
            outputs = {system: texts + own[system] for system, texts in outputs.items()}
            row = {"week": week, "drop": kind_of(week, options), **scored(own, pairs, options.target)}
            row |= {name: result[name] for name in ("weights", "version", "entries", "seconds")}
            row |= {"held": result["held"].get(f"week-{week:02d}.tsv", 0), "bad_served": len(result["bad_served"])}
            rows.append(row)
            print_row(row)
            plot(rows, options.folder / "weeks.png")

    served = sorted({tuple(pair) for result in done for pair in result["bad_served"]})
    for source, target in served:
        print(f"Served from a bad drop: {source}\t{target}")
    summary = {
        **scored(outputs, list(itertools.chain(*weeks)), options.target),
        "bad_pairs": done[-1]["bad_pairs"],
        "bad_served": len(served),
        "good_held": sum(row["held"] for row in rows if row["drop"] == "good"),
        "seconds": sum(result["seconds"] for result in done),
    }
    print(json.dumps(summary | {"weeks": rows}))
    sys.exit(bool(served))


if __name__ == "__main__":
    main()
