"""A job folder's training, through kills, faults and time limits."""

import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sentencepiece import SentencePieceProcessor

from components.steps.vocabulary.learn import learn_vocabulary
from model.architecture import Architecture
from model.errors import InputError
from model.settings import TrainingSettings
from model.tokenizer import SOURCE_MODEL
from model.training.checkpoint import Progress
from model.training.checkpoint_file import CheckpointFile
from model.training.devices import Devices
from model.training.job import CHECKPOINT, START, TrainingJob
from model.training.job_runner import run_job
from model.training.recipes import ENDLESS, PRESETS, Recipe
from model.training.stopping import best_check, is_out_of_patience

JOB = TrainingJob(Architecture(1, 1, 16, 32, 2), Recipe(70, 512, 1e-2, 10, 0.2, clip_norm=1), {"pairs.parquet": 1.0})
TERMINATED_AT_40 = """
import signal, sys
from pathlib import Path
from model.training import checkpoint_file
from model.training import devices
from model.training import job
from model.training import job_runner

folder = Path(sys.argv[1])
checkpoints = checkpoint_file.CheckpointFile(folder / job.CHECKPOINT, 1e6)
stop = lambda point: point.step == 40 and signal.raise_signal(signal.SIGTERM)
job_runner.run_job(job.TrainingJob.read(folder), folder, devices.Devices(micro_batches=2), checkpoints, stop)
"""


@pytest.fixture(scope="module")
def vocabulary(generated):
    return learn_vocabulary([text for pair in generated[:300] for text in pair], 500)


@pytest.fixture
def folder(tmp_path, vocabulary, generated):
    encode = SentencePieceProcessor(model_proto=vocabulary).encode
    sources, targets = (encode(list(side)) for side in zip(*generated[:300], strict=True))
    pq.write_table(pa.table({"source": sources, "target": targets}), tmp_path / "pairs.parquet")
    (tmp_path / SOURCE_MODEL).write_bytes(vocabulary)
    JOB.write(tmp_path)
    return tmp_path


def train(folder, checkpoint=CHECKPOINT, **recipe):
    job = replace(JOB, recipe=replace(JOB.recipe, **recipe))
    return run_job(job, folder, Devices(micro_batches=2), CheckpointFile(folder / checkpoint, 0))


@pytest.mark.slow
def test_40_steps_a_kill_and_30_more_give_the_weights_of_70(folder):
    killed = subprocess.run([sys.executable, "-P", "-c", TERMINATED_AT_40, folder], capture_output=True, timeout=300)
    assert killed.returncode == -signal.SIGTERM, killed.stderr

    (resumed, summary), (unbroken, _) = train(folder), train(folder, "other.npz")

    assert (summary["resumed_from"], summary["steps"]) == (40, 70)
    for name, array in unbroken.items():
        np.testing.assert_allclose(resumed[name], array, atol=1e-5)  # TensorFlow sums in no fixed order.


def test_a_loss_that_turns_nan_leaves_the_last_good_checkpoint(folder):
    train(folder, steps=3)

    with pytest.raises(InputError, match=r"Lower training\.learning_rate"):
        train(folder, learning_rate=1e38)

    kept = CheckpointFile(folder / CHECKPOINT, 0).latest()
    assert kept.step >= 3
    assert all(np.isfinite(array).all() for array in kept.variables)
    assert not [name for name in os.listdir(folder) if name.startswith(".")]


def test_frozen_embeddings_do_not_change_while_the_rest_learns_within_a_time_budget(folder, vocabulary):
    size = SentencePieceProcessor(model_proto=vocabulary).vocab_size()
    table = np.random.default_rng(0).normal(0, 0.25, (size, 16)).astype("float32")
    np.savez(folder / START, **{"embedding/table": table})

    weights, summary = train(folder, frozen_embeddings=True, steps=ENDLESS, minutes=0.05)

    np.testing.assert_array_equal(weights["embedding/table"], table)
    assert weights["decoder_norm/beta"].any()
    assert summary["seconds"] >= 3
    assert summary["checks"][-1]["share_done"] == 1


def test_the_best_check_goes_by_bleu_and_patience_lasts_while_bleu_or_loss_improves():
    def checks(*scores):
        return [Progress(step, 0, 0, loss, bleu) for step, (loss, bleu) in enumerate(scores, 1)]

    overfitting = checks((3, 20), (2, 30), (2.1, 31), (2.2, 30.5), (2.3, 30.9))
    slow_start = checks((6, 0.3), (5, 0.1), (4, 0.2))

    assert (best_check(overfitting).step, best_check(slow_start).step) == (3, 3)
    assert [is_out_of_patience(history, 2) for history in (overfitting[:4], overfitting, slow_start)] == [
        False,
        True,
        False,
    ]


def test_recipes_adapt_to_the_corpus_and_are_the_papers_on_a_large_one():
    small, large = (TrainingSettings().recipe(PRESETS["base"], tokens) for tokens in (500_000, 140_000_000))
    brief = TrainingSettings(minutes=1).recipe(PRESETS["base"], 140_000_000, tokens_per_second=50_000)

    assert (large.steps, large.batch_tokens, large.warmup_steps) == (100_000, 25_000, 4_000)
    assert (large.dropout, large.rdrop) == (0.1, 0)
    assert (small.batch_tokens, small.dropout, small.rdrop) == (4_096, 0.3, 5)
    assert (brief.steps, brief.warmup_steps) == (ENDLESS, 30)
