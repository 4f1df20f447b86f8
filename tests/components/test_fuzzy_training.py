"""What training is given when `memory.fuzzy` is on."""

import itertools

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tensorflow as tf

from components.corpus.parts import read_rows
from components.release.plan import folders_of
from components.steps.memory.choose import chosen_memory
from components.steps.tokenize import matches
from components.steps.tokenize.encode import MATCH, TRAIN_SCHEMA
from components.steps.tokenize.matches import MatchFinder
from components.steps.train.match_examples import (
    COPY_SHARE,
    LARGEST_OPENING_SHARE,
    SHARE_WITHOUT_MATCH,
    copy_examples,
    opening_examples,
)
from components.steps.train.shards import write_shards
from components.steps.vocabulary.learn import learn_vocabulary
from model.origin import Pretrained
from model.pretrained.checkpoint import read_checkpoint
from model.tokenizer import Tokenizer
from model.tokens import MATCH_FOLLOWS, PAD
from model.training.recipes import Recipe
from serving.savedmodel.graph import TranslationGraph
from serving.settings import Languages
from serving.version import Manifest

WITH_SPANS = [
    ("他喝 %s 3 茶在 <b>学校</b>", "He put 3 teas and %s in <b>school</b>"),
    ("他喝 {a} 7 茶在 <i>家</i>", "He put 7 teas and {a} at <i>home</i>"),
    ("他喝 XJ-20 7 茶在 <i>家</i>", "He put 7 teas and it at <i>home</i>"),
]


@pytest.fixture(scope="module")
def tokenizer(generated):
    return Tokenizer.joint(learn_vocabulary([side for pair in generated for side in pair], 700))


def finder_for(project, tokenizer):
    plan = project.plan("memory.fuzzy=true")
    project.carry_out(plan)
    memory = chosen_memory(plan, project.selection)
    return plan, memory, MatchFinder(plan, project.selection, tokenizer, memory)


def test_each_pair_gets_another_pairs_translation_and_never_a_held_out_one(project, tokenizer):
    plan, memory, finder = finder_for(project, tokenizer)

    found = [tokenizer.target.decode(ids) for ids in finder.of_training_pairs().to_pylist()]

    rows = project.selection.train["row"].to_numpy()
    targets = read_rows(folders_of(plan, plan.inputs.trainable), ["target"], rows)["target"].to_pylist()
    assert {target for _, target in project.held_out} <= {*memory.text.targets}
    assert {*found} <= {*targets, ""}
    assert found.count("") < 0.15 * len(found)
    assert not any(map(str.__eq__, found, targets))
    shared = [len({*ours.split()} & {*theirs.split()}) for ours, theirs in zip(found, targets, strict=True)]
    by_chance = [len({*ours.split()} & {*theirs.split()}) for ours, theirs in zip(found[::-1], targets, strict=True)]
    assert np.mean(shared) > 1.5 * np.mean(by_chance)


def test_in_a_large_corpus_the_new_pairs_are_the_first_to_get_a_match(
    served, tokenizer, generated, monkeypatch, caplog
):
    served.write("corpus/b.tsv", generated[400:440])
    monkeypatch.setattr(matches, "MOST_PAIRS_MATCHED", 50)
    caplog.set_level("INFO", "transloom")

    lengths = finder_for(served, tokenizer)[2].of_training_pairs().value_lengths().to_numpy()

    assert np.count_nonzero(lengths) <= 50
    assert np.mean(lengths[served.selection.train["new"].to_numpy()] > 0) > 0.85
    assert f"for {np.count_nonzero(lengths)} of 50 pairs, which are a sample of all {len(lengths)}" in caplog.text


def test_a_pretrained_model_is_trained_on_the_matches_that_it_is_served_with(project, t5_folder, generated):
    model = read_checkpoint(t5_folder, Pretrained("m", "1"))
    project.write("corpus/b.tsv", WITH_SPANS[:1])
    project.write("test.tsv", generated[500:510])
    project.write("dev.tsv", generated[510:520])
    project.overrides = ["data.test=test.tsv", "data.dev=dev.tsv"]
    plan, memory, finder = finder_for(project, model.tokenizer)
    pairs = dict([WITH_SPANS[1], *generated[601:605]])
    manifest = Manifest("m", 1, plan.job.languages, model.architecture, 256, 0, plan.job.decoding)
    graph = TranslationGraph(model, manifest, memory=memory.text)

    trained = finder.of_pairs(pa.table({"source": list(pairs), "target": list(pairs.values())})).to_pylist()

    prepared = tf.function(lambda text: graph.recall(graph.prepare(text)), autograph=False)(tf.constant(list(pairs)))
    chosen = graph.stand_ins.chosen(prepared.tokens.to_tensor(PAD))
    served = graph.stand_ins.applied(prepared.matches.tokens.to_tensor(PAD), chosen)[0].numpy()
    assert all(trained)
    is_served = served.any(axis=1)  # Training has some weaker matches too.
    assert (is_served[0], is_served.sum() > 2) == (True, True)
    assert list(itertools.compress(trained, is_served)) == [row[row != PAD].tolist() for row in served[is_served]]
    # Its code is no span of the pair, so the match's reserved pieces would be numbered otherwise.
    assert finder.of_pairs(pa.table({"source": [WITH_SPANS[2][0]], "target": [WITH_SPANS[2][1]]})).to_pylist() == [[]]


@pytest.fixture
def tokens(tokenizer, generated):
    sources, targets = map(tokenizer.source.encode, zip(*generated[:200], strict=True))
    found = [target[1:] if row % 2 else [] for row, target in enumerate(targets)]
    columns = {"source": sources, "target": targets, "weight": [1] * 200, "new": [True] * 200, "match": found}
    return pa.table(columns, TRAIN_SCHEMA.append(MATCH))


def test_a_pair_is_seen_with_and_without_its_match_and_the_training_gets_no_longer(tokens, tokenizer, tmp_path):
    shards = write_shards([tokens], tokenizer, Languages("zh", "en"), 1, tmp_path)

    seen = dict.fromkeys(
        [("pairs", False), ("pairs", True), ("spans", False), ("copies", True), ("terms", False), ("terms", True)], 0
    )
    for shard in shards:
        for source in pq.read_table(tmp_path / shard.name)["source"].to_pylist():
            seen[shard.name.partition("-")[0], MATCH_FOLLOWS in source] += shard.weight
    real = seen["pairs", False] + seen["pairs", True]
    assert sum(seen.values()) == pytest.approx(200)
    assert seen["pairs", True] / real == pytest.approx((1 - SHARE_WITHOUT_MATCH) / 2)
    assert seen["copies", True] / (seen["copies", True] + real) == pytest.approx(COPY_SHARE)


def test_a_copy_examples_translation_can_be_known_only_from_its_match(tokens, tokenizer):
    examples = copy_examples(tokens, tokenizer, 1).to_pylist()

    real = set(map(tuple, tokens["target"].to_pylist()))
    assert np.mean([tuple(example["target"]) in real for example in examples]) < 0.1
    for example in examples:
        assert example["source"][example["source"].index(MATCH_FOLLOWS) + 1 :] == example["target"][1:]
    assert not copy_examples(tokens.take([0, 2]), tokenizer, 1)


def test_the_opening_copies_random_pieces_for_a_bounded_share_of_the_training(tokens, tokenizer):
    examples = opening_examples(tokens["source"], tokenizer, Recipe(100, 512, 1e-3, 10, 0.0), 100).to_pylist()

    real = tokens["source"].to_pylist()
    for source, target in (example.values() for example in examples):
        assert source[-len(target) - 1 :] == [MATCH_FOLLOWS, *target]
        assert source[: -len(target) - 1] in real
    target_tokens = sum(len(example["target"]) + 1 for example in examples)
    assert target_tokens == pytest.approx(LARGEST_OPENING_SHARE * 100 * 512, rel=0.05)


def test_turning_fuzzy_matches_on_trains_again_and_alone_they_answer_only_with_corrections(served, generated):
    assert served.run("memory.fuzzy=true").decision.work == "retrain"

    served.write("fixes/a.tsv", [(generated[0].chinese, "Corrected.")])
    served.carry_out(plan := served.plan("memory.fuzzy=true", "data.corrections=fixes"))

    memory = chosen_memory(plan, served.selection).text
    assert (len(memory), [memory.targets[entry] for entry in memory.answering]) == (400, ["Corrected."])
    assert served.run("memory={exact: true, fuzzy: true}", "data.corrections=fixes").decision.work == "export"
