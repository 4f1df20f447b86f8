import json
import shutil
from types import SimpleNamespace

import pytest

from pipeline.demo.project import write_pairs

CONFIG = """
name: toy
languages: {source: zh, target: en}
data: {train: corpus, test: test.tsv, settle_seconds: 0}
vocabulary: {size: 700}
model: {layers: 1, width: 64, feed_forward: 128}
training: {steps: 300, finetune_steps: 120, batch_tokens: 512, learning_rate: 0.008}
"""


@pytest.fixture(scope="session")
def material(generated):
    """The tests' pairs. The first model sees no question, so that questions are new material for it."""
    statements = [pair for pair in generated if "吗" not in pair.chinese]
    questions = [pair for pair in generated if "吗" in pair.chinese]
    return SimpleNamespace(test=statements[:200], train=statements[200:], questions=questions)


@pytest.fixture(scope="session")
def first_run(tmp_path_factory, transloom, material):
    folder = tmp_path_factory.mktemp("first run")
    (folder / "job.yaml").write_text(CONFIG)
    write_pairs(folder / "test.tsv", material.test)
    write_pairs(folder / "corpus/a.tsv", [*material.train, material.train[0], ("词 " * 300, "This is a word. " * 90)])
    for module in ("model", "pipeline"):
        (folder / f"{module}.py").write_text("raise SystemExit('The wrong module was imported.')")
    done = transloom("run", "job.yaml", "--json", cwd=folder, forked=False)
    return SimpleNamespace(
        folder=folder, config=folder / "job.yaml", result=json.loads(done.stdout), stderr=done.stderr
    )


def copied_config(first_run, folder):
    """Copies the project to a name that would not match itself if it were taken for a glob pattern."""
    return shutil.copytree(first_run.folder, folder / "我的 copy [v2]") / "job.yaml"


@pytest.fixture
def config(first_run, tmp_path):
    """The configuration in a copy of the first run's folder, which a test may change."""
    return copied_config(first_run, tmp_path)
