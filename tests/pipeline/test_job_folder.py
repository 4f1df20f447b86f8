"""Training on another host, with every choice of embeddings and positions that the default lacks."""

import itertools
import shutil
import subprocess
import sys

import numpy as np
import pytest

from model.training.job import START
from model.weights import EMBEDDINGS
from pipeline import local
from pipeline.config import load_job
from pipeline.demo.project import distinct_pairs, write_pairs

CONFIG = """
name: toy
languages: {source: zh, target: en}
data: {train: corpus, settle_seconds: 0}
vocabulary: {size: 700}
model: {layers: 1, width: 48, feed_forward: 96, positions: learned}
embeddings: {cbow: true}
training: {steps: 1000, batch_tokens: 256, learning_rate: 0.008, job_folder: jobs}
"""
AS_A_BARE_HOST = """
import os, runpy, sys
sys.modules.update(dict.fromkeys(["tensorflow", "pydantic", "components", "serving", "pipeline"]))
runpy.run_path("train.py")
assert os.path.samefile(sys.modules["model"].__path__[0], "model")
"""


@pytest.mark.slow
def test_the_pipeline_goes_on_from_the_weights_of_a_host_without_tensorflow(tmp_path, material):
    (tmp_path / "job.yaml").write_text(CONFIG)
    write_pairs(tmp_path / "corpus/a.tsv", material.train[:2_500])
    job = load_job(tmp_path / "job.yaml")

    waiting = local.run(job)
    (folder,) = (tmp_path / "jobs").iterdir()
    assert (waiting.status, waiting.version) == ("waiting", None)
    assert str(folder) in waiting.reason

    host = shutil.copytree(folder, tmp_path / "host")
    done = subprocess.run([sys.executable, "-c", AS_A_BARE_HOST], cwd=host, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    for name in ("weights.npz", "training.json"):
        shutil.copy(host / name, folder)
    record = local.run(job)

    version = tmp_path / "workspace/serving/toy/1"
    assert (record.status, record.training["backend"]) == ("published", "jax")
    assert record.training["embeddings"]["covered"] > 0.5 * record.training["embeddings"]["pieces"]
    assert min(record.bleu, record.training["checks"][-1]["dev_bleu"]) > 80
    served, trained = np.load(version / "assets.extra/weights.npz"), np.load(host / "weights.npz")
    np.testing.assert_array_equal(served["positions/table"], trained["positions/table"])


@pytest.mark.slow
def test_a_new_model_for_a_corpus_of_some_size_starts_from_cbow_without_being_asked(tmp_path):
    (tmp_path / "job.yaml").write_text(CONFIG.replace("embeddings: {cbow: true}", ""))
    write_pairs(tmp_path / "corpus/a.tsv", itertools.islice(distinct_pairs(), 12_500))

    assert local.run(load_job(tmp_path / "job.yaml")).status == "waiting"

    (start,) = tmp_path.glob(f"jobs/*/{START}")
    assert np.median(np.linalg.norm(np.load(start)[EMBEDDINGS], axis=1)) == pytest.approx(1)
