"""Writes the fixtures of this folder. Run it with the Python of a checkout of the release that they stand for:

    RELEASE/.venv/bin/python -P tests/released/make_fixtures.py

They are never written again once that release is out, since they record what users have stored with it.
"""

import importlib
import inspect
import itertools
import json
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from pipeline import local
from pipeline.config import load_job
from pipeline.demo.project import distinct_pairs, write_pairs

HERE = Path(__file__).parent
TRANSLOOM = Path(sys.executable).with_name("transloom")
CONFIG = """\
name: released
languages: {source: zh, target: en}
data: {train: [corpus, {path: orders, weight: 2}], settle_seconds: 0}
vocabulary: {size: 640}
model: {layers: 1, width: 32, feed_forward: 64, heads: 2}
training: {steps: 600, batch_tokens: 512, learning_rate: 0.015, checkpoint_seconds: 0}
decoding: {protect_numbers: true}
"""
ELSEWHERE = """\
name: elsewhere
languages: {source: zh, target: en}
data: {train: corpus/statements.tsv, settle_seconds: 0}
vocabulary: {size: 500}
model: {layers: 1, width: 16, feed_forward: 16, heads: 2}
training: {steps: 20, batch_tokens: 256, job_folder: jobs}
"""


def write_project(folder):
    """Version 1, a rejected candidate, a killed warm start on `later/questions.tsv`, and a waiting job folder."""
    pairs = list(itertools.islice(distinct_pairs(), 2_000))
    statements = [pair for pair in pairs if "吗" not in pair.chinese]
    orders = [(f"{zh} XJ-{number}", f"{en} XJ-{number}") for number, (zh, en) in enumerate(statements[:50] * 2)]
    (config := folder / "job.yaml").write_text(CONFIG)
    write_pairs(folder / "corpus/statements.tsv", statements[50:-3])
    write_pairs(folder / "orders/orders.tsv", orders)
    assert local.run(load_job(config)).status == "published"
    write_pairs(folder / "corpus/three.tsv", statements[-3:])
    assert local.run(load_job(config)).status == "rejected"

    write_pairs(questions := folder / "corpus/questions.tsv", [pair for pair in pairs if "吗" in pair.chinese])
    with subprocess.Popen([TRANSLOOM, "run", config]) as run:
        while not list(folder.glob("workspace/state/released/checkpoints/*.npz")):
            time.sleep(0.1)
        run.kill()
    (folder / "later").mkdir()
    questions.rename(folder / "later/questions.tsv")

    (folder / "elsewhere.yaml").write_text(ELSEWHERE)
    assert local.run(load_job(folder / "elsewhere.yaml")).status == "waiting"


def write_schedules(folder):
    for orchestrator, name in (("airflow", "transloom_released.py"), ("kubeflow", "transloom_released.yaml")):
        command = [TRANSLOOM, "schedule", folder / "job.yaml", "--orchestrator", orchestrator, "--out", folder]
        subprocess.run(command, check=True)
        text = (folder / name).read_text()
        (folder / name).write_text(text.replace(str(folder), "@PROJECT@").replace(sys.executable, "@PYTHON@"))


def parameters(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


def public_names():
    """For each module, what it defines: a function with its parameters, a class with its own members too."""
    root, found = Path(local.__file__).parents[1], {}
    for path in sorted(
        file for top in ("model", "serving", "components", "pipeline") for file in root.glob(f"{top}/**/*.py")
    ):
        if path.stem == "__main__":
            continue
        name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        source, names = "\n" + path.read_text(), found.setdefault(name, {})
        for key, value in vars(importlib.import_module(name)).items():
            starts = (f"\ndef {key}(", f"\ndef {key}[", f"\nclass {key}", f"\ntype {key} ", f"\n{key} =", f"\n{key}:")
            if key.startswith("_") or key == "log" or not any(start in source for start in starts):
                continue
            names[key] = parameters(value) if inspect.isfunction(value) else None
            for member, attribute in vars(value).items() if inspect.isclass(value) else ():
                if member == "__init__" or (not member.startswith("_") and f" {member}" in source):
                    names[f"{key}.{member}"] = parameters(attribute) if inspect.isfunction(attribute) else None
    return found


def anonymous(member):
    if Path(member.name).name not in ("logs", "artifacts", "curves", "__pycache__"):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)
    return None


def main():
    lines = [f"{json.dumps(module)}: {json.dumps(names)}" for module, names in public_names().items()]
    (HERE / "names.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    with tempfile.TemporaryDirectory() as name:
        write_project(Path(name))
        write_schedules(Path(name))
        with tarfile.open(HERE / "project.tar.xz", "x:xz") as archive:
            archive.add(name, ".", filter=anonymous)


if __name__ == "__main__":
    main()
