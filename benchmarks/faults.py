"""Breaks a retraining in many ways, each on a fresh copy: python benchmarks/faults.py DIR kills|disk|together

After each fault, every visible version must be whole and the next run must end with version 2 and its one record.
`disk` mounts a small tmpfs, so run it as `unshare --map-root-user --mount python ...`.
"""

import itertools
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pipeline.graph  # noqa: F401
from pipeline.cli.main import main as transloom
from pipeline.demo.project import distinct_pairs, write_pairs

CONFIG = """
name: toy
languages: {source: zh, target: en}
data: {train: corpus, settle_seconds: 0}
vocabulary: {size: 700}
model: {layers: 1, width: 64, feed_forward: 128}
training: {steps: 500, finetune_steps: 150, batch_tokens: 512, learning_rate: 0.008, checkpoint_seconds: 1}
"""
STATE, SERVING = "workspace/state/toy", "workspace/serving/toy"
# A kill comes that many seconds after a file that matches has appeared.
KILLS = [
    (f"{STATE}/snapshots/*", 0),
    (f"{STATE}/logs/000002.log", 2),
    *((f"{STATE}/artifacts/*/{step}", 0.0) for step in ("Plan", "Vocabulary", "StatisticsGen", "Gate", "Report")),
    *((f"{STATE}/artifacts/*/{step}", 0.3) for step in ("Ingest", "Tokenize")),
    (f"{STATE}/checkpoints/.*partial", 0),
    (f"{STATE}/checkpoints/*.npz", 0),
    (f"{STATE}/checkpoints/*.npz", 1.5),
    (f"{STATE}/artifacts/*/Export/model/*/variables", 0),
    (f"{STATE}/artifacts/*/Evaluate", 2),
    (f"{STATE}/artifacts/*/Publish", 0),
    (f"{STATE}/publishing.json", 0),
    (f"{SERVING}/.staged-*/assets.extra", 0),
    (f"{SERVING}/.staged-*/saved_model.pb", 0),
    (f"{SERVING}/2", 0),
    (f"{STATE}/runs/000002.json", 0),
]


class Command:
    """`transloom` in a forked process, which spares each one the imports."""

    def __init__(self, *arguments: str | Path, given: str = "") -> None:
        self._files = [tempfile.TemporaryFile("w+") for _ in range(3)]  # noqa: SIM115
        self._files[0].write(given)
        self._files[0].seek(0)
        self.process = multiprocessing.get_context("fork").Process(target=self._run, args=arguments)
        self.process.start()

    def _run(self, *arguments: str | Path) -> None:
        for descriptor, file in enumerate(self._files):
            os.dup2(file.fileno(), descriptor)
        sys.argv = ["transloom", *map(str, arguments)]
        transloom()

    def communicate(self) -> list[str]:
        self.process.join()
        return [os.pread(file.fileno(), 2**20, 0).decode() for file in self._files[1:]]


def start(folder: Path, *options: str) -> Command:
    return Command("run", folder / "job.yaml", "--json", *options)


def finished(run: Command) -> dict:
    output, errors = run.communicate()
    if run.process.exitcode:
        sys.exit(f"A run failed:\n{errors}")
    return json.loads(output)


def prepare(folder: Path) -> None:
    """Publishes a version 1 that has seen no question, and then adds the questions to the corpus."""
    pairs = list(itertools.islice(distinct_pairs(), 6_000))
    write_pairs(folder / "corpus/statements.tsv", (pair for pair in pairs if "吗" not in pair.chinese))
    (folder / "job.yaml").write_text(CONFIG)
    finished(start(folder))
    write_pairs(folder / "corpus/questions.tsv", (pair for pair in pairs if "吗" in pair.chinese))
    shutil.rmtree(folder / STATE / "artifacts")  # So that the patterns match only the retraining's.


def check_and_recover(folder: Path) -> str:
    def files(version: Path) -> set[Path]:
        return {file.relative_to(version) for file in version.rglob("*") if file.is_file() and file.stat().st_size}

    visible = sorted(child.name for child in (folder / SERVING).iterdir() if child.name.isdecimal())
    assert all(files(folder / SERVING / name) == files(folder / SERVING / "1") for name in visible)
    result = finished(start(folder))
    records = [json.loads(path.read_text()) for path in sorted((folder / STATE / "runs").glob("*.json"))]
    assert [record["version"] for record in records if record["status"] == "published"] == [1, 2]
    answer = Command("translate", folder / "job.yaml", given="你爱数学吗").communicate()
    assert answer[0] == "Do you love mathematics?\n", answer
    resumed = result["training"].get("resumed_from")
    return f"visible {','.join(visible)}; next run {result['status']}, resumed from {resumed}"


def kills(copy: Callable[[], Path]) -> None:
    for pattern, delay in KILLS:
        folder = copy()
        run = start(folder)
        while not any(folder.glob(pattern)):
            assert run.process.is_alive(), f"{pattern} was never seen"
            time.sleep(0.001)
        time.sleep(delay)
        run.process.kill()
        run.process.join()
        assert run.process.exitcode == -9
        print(f"{delay} s after {pattern.split('/', 3)[3]}: {check_and_recover(folder)}", flush=True)


def disk(copy: Callable[[], Path]) -> None:
    for spare in (50_000, 600_000, 4_000_000, 8_500_000, 10_000_000):
        original = copy()
        folder = original.with_name(f"{original.name}-small")
        folder.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "none", folder], check=True)
        shutil.copytree(original, folder, dirs_exist_ok=True)
        (folder / "filler").write_bytes(bytes(shutil.disk_usage(folder).free - spare))
        run = start(folder)
        errors = run.communicate()[1]
        assert "Traceback" not in errors, errors
        (folder / "filler").unlink()
        steps = [line for line in errors.splitlines() if line.isalpha()] or ["Plan"]
        print(
            f"{spare:,} bytes free: exit {run.process.exitcode} in {steps[-1]}; {check_and_recover(folder)}", flush=True
        )


def together(copy: Callable[[], Path]) -> None:
    runs = [start(folder := copy()), start(folder), start(folder, "--set=name=other")]
    outcomes = [run.communicate() for run in runs]
    for run, (output, errors) in zip(runs, outcomes, strict=True):
        print(f"exit {run.process.exitcode}: {json.loads(output)['model_dir'] if output else errors.strip()}")
    assert sorted(run.process.exitcode for run in runs) == [0, 0, 2]
    print(check_and_recover(folder))


def main(root: Path, experiment: str) -> None:
    if not (root / "base").exists():
        prepare(root / "base")
    numbers = itertools.count()
    {"kills": kills, "disk": disk, "together": together}[experiment](
        lambda: shutil.copytree(root / "base", root / f"{experiment}-{next(numbers)}")
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2])
