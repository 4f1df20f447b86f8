"""The identities that workspaces store. If one of these changes, an upgrade retrains, or moves pairs between splits.

Every value was computed by the first release.
"""

import numpy as np
import pytest

from components.corpus.hashing import digest_of, pair_hash, source_key
from components.corpus.readers import Corpus, Pair
from components.corpus.streams import Stream
from components.dataset.ledger import Ledger, Split
from components.steps.plan.planning import make_plan
from components.steps.train.resuming import training_key
from components.workspace.decisions import FRESH_START
from model.architecture import Architecture
from model.tokenizer import Tokenizer
from model.training.recipes import Recipe
from model.transformer import Transformer
from model.weights import weights_of
from pipeline.config import job_from
from serving.settings import Languages


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("a.tsv", "3ce98961f8fd46323188d2192156bb15"),
        ("a.csv", "8339e344028a7ac432b20e786e5efc65"),
        ("a.xlsx", "6aa4f16c79a90d89c0973564a1b948bb"),
        ("a.tmx", "01e1dda44f85f6a5c9e888a6e84f589b"),
        ("a.po", "0303a263ec85f97406c72364c8baa177"),
        ("a.json", "b6685c8e6348b4a7f721a4b38ad41747"),
        ("a.parquet", "2f10ae76c3eb9f9b24b0e54d37670d57"),
        ("a.other", "3ce98961f8fd46323188d2192156bb15"),
    ],
)
def test_file_digests(tmp_path, name, digest):
    (tmp_path / name).write_bytes(b"The same bytes.")

    assert Corpus((Stream(str(tmp_path / name)),), languages=Languages("en", "de")).digest() == digest


def test_pair_hashes_and_source_keys():
    assert pair_hash(Pair("我爱机器学习", "I love machine learning.")) == 16719952222364893826
    assert source_key("Ｏrder XJ-2000 has shipped!") == source_key("order xj2000 has shipped") == 796253248279358777


def test_held_out_keys(tmp_path):
    keys = np.array([source_key(f"Sentence {number}") for number in range(100)], "uint64")

    ledger = Ledger.read(tmp_path / "none").extended(keys + 1, keys, 1, [Split.TEST, Split.DEV], keys[:0])

    assert np.flatnonzero(ledger.split == Split.TEST).tolist() == [49, 78, 85, 92, 95]
    assert np.flatnonzero(ledger.split == Split.DEV).tolist() == [38, 50, 54, 66, 84]
    assert digest_of(ledger.pair) == "b5b9fbd4bcf4c22ef20bb6df19d52a2c"


def test_fingerprints_and_checkpoint_keys(tmp_path):
    (tmp_path / "train.tsv").write_text("A dog.\tEin Hund.\nA cat.\tEine Katze.\n")
    (tmp_path / "test.tsv").write_text("A horse.\tEin Pferd.\n")
    (tmp_path / "terms.tsv").write_text("dog\tHund\n")
    settings = {
        "name": "golden",
        "languages": {"source": "en", "target": "de"},
        "data": {"train": "train.tsv", "test": "test.tsv", "settle_seconds": 0},
        "model": {"width": 64},
        "training": {"dropout": 0.2, "finetune_steps": 50, "device": "cpu"},
        "cleaning": {"max_ratio": 4.0},
        "decoding": {"beam_size": 2, "glossary": "terms.tsv"},
        "gate": {"tolerance": 2.0},
    }

    plan = make_plan(job_from(settings, tmp_path), "attempt")

    assert plan.fingerprint == {
        "train": "24e8af02b263b2c2318d048265db59adboth",
        "dev": "e3b0c44298fc1c149afbf4c8996fb924",
        "test": "62215ef6aea9ed041cfca481a2813ef5",
        "finetuning": "50",
        "training": '{"dropout": 0.2}',
        "weights": "[]",
        "model": '[{"source": "en", "target": "de"}, {}, {"width": 64}]',
        "decoding": '{"beam_size": 2, "glossary": "0cfddec29acc9b683d53a98a17d54c38b617f860ca060d98a9950175089233fc"}',
        "gate": '{"tolerance": 2.0}',
        "cleaning": '{"max_ratio": 4.0}',
    }
    recipe = Recipe(300, 2_048, 3e-3, 75, 0.2, patience=4, clip_norm=1.0)
    assert training_key(plan, FRESH_START, recipe, Tokenizer.joint(b"pieces")) == "64ba1c0016f43e7b5f4fdb52c67128f0"


def test_weight_names_and_their_order():
    """A checkpoint stores its variables by position."""
    attention = [f"{part}/{array}" for part in ("query", "key", "value", "output") for array in ("kernel", "bias")]
    feed_forward = [f"{part}/{array}" for part in ("inner", "output") for array in ("kernel", "bias")]

    def sublayer(name, parts):
        return [f"{name}_{part}" for part in (*parts, "norm/gamma", "norm/beta")]

    assert list(weights_of(Transformer(Architecture(1, 1, 4, 4, 1, positions="learned"), 8))) == [
        "embedding/table",
        "positions/table",
        *sublayer("encoder_0_self", attention),
        *sublayer("encoder_0_feed_forward", feed_forward),
        *sublayer("encoder", []),
        *sublayer("decoder_0_self", attention),
        *sublayer("decoder_0_cross", attention),
        *sublayer("decoder_0_feed_forward", feed_forward),
        *sublayer("decoder", []),
    ]
