import json
import subprocess
import sys

import numpy as np
import pytest
import sentencepiece
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import prediction_log_pb2

from components.tables import read_arrays
from model.search.beam import BeamSearch
from model.tokens import END, RESERVED_PIECES, START
from model.transformer import Transformer
from model.weights import assign_weights
from serving.client import alternatives, translate
from serving.text.lemma_table import LemmaTable
from serving.version import VersionFolder

TEXTS = ["我爱数学", "她昨天没有在学校喝咖啡。", "你"]
TEXT_OPS_IN_TF_SERVING = {"SentencepieceOp", "SentencepieceTokenizeOp", "SentencepieceDetokenizeOp"}
# Imports nothing of this project's, as the server does not.
BARE_SESSION = """
import json, sys
import tensorflow as tf
import tensorflow_text
session = tf.compat.v1.Session(graph=tf.Graph())
with session.graph.as_default():
    signatures = tf.compat.v1.saved_model.loader.load(session, ["serve"], sys.argv[1]).signature_def
texts = json.loads(sys.argv[2])
values = {"text": texts, "source": texts, "target": texts, "beam_size": [3] * 3, "n_best": [2] * 3}
def run(name, output):
    feeds = {tensor.name: values[key] for key, tensor in signatures[name].inputs.items()}
    return session.run(signatures[name].outputs[output].name, feeds)
answers = run("serving_default", "translation"), run("n_best", "translations")[:, 0], run("attention", "translation")
assert run("score", "token_count").all()
print(json.dumps([[text.decode() for text in texts] for texts in answers]))
"""


def test_every_signature_runs_in_a_fresh_process_under_the_session_loader(exported, loaded):
    command = [sys.executable, "-P", "-c", BARE_SESSION, exported, json.dumps(TEXTS)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [list(translate(loaded, TEXTS))] * 3


@pytest.mark.parametrize("fixture", ["exported", "exported_with_memory", "exported_with_fuzzy_memory"])
def test_the_graph_has_only_ops_that_tf_serving_has(request, fixture):
    exported = request.getfixturevalue(fixture)
    (meta_graph,) = saved_model_pb2.SavedModel.FromString((exported / "saved_model.pb").read_bytes()).meta_graphs
    functions = meta_graph.graph_def.library.function
    nodes = [*meta_graph.graph_def.node, *(node for function in functions for node in function.node_def)]
    ops = {node.op for node in nodes}

    assert {op for op in ops if not hasattr(tf.raw_ops, op)} == TEXT_OPS_IN_TF_SERVING
    assert not [op for op in ops if "PyFunc" in op or op.startswith("Xla")]
    assert not [
        node for node in (*nodes, *functions) if "_XlaMustCompile" in node.attr and node.attr["_XlaMustCompile"].b
    ]


def test_the_weights_are_stored_once(exported):
    stored = sum(path.stat().st_size for path in (exported / "variables").iterdir())

    weights = read_arrays(VersionFolder(exported).weights)
    output_layer = weights["embedding/table"].nbytes  # It is laid out apart from the embeddings.
    assert stored - LemmaTable("en").rows.numpy().nbytes < 1.2 * (
        sum(array.nbytes for array in weights.values()) + output_layer
    )


def test_there_is_a_warm_up_request_for_every_signature(exported, loaded):
    records = tf.data.TFRecordDataset(str(VersionFolder(exported).warm_up_requests)).as_numpy_iterator()
    requests = [prediction_log_pb2.PredictionLog.FromString(record).predict_log.request for record in records]

    warmed_up = {request.model_spec.signature_name for request in requests}
    assert warmed_up == set(loaded.signatures) - {"__saved_model_init_op"}


@pytest.mark.filterwarnings("ignore:You are using a softmax")
def test_the_graph_gives_what_plain_search_gives_from_the_folders_own_files(exported, loaded):
    folder = VersionFolder(exported)
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(folder.vocabulary))
    model = Transformer(folder.manifest().shape, pieces.vocab_size())
    assign_weights(model, read_arrays(folder.weights))
    ids = pieces.encode(TEXTS[0])
    options = (np.array([value], "int32") for value in (3, 1, min(3 * len(ids) + 10, 32)))

    expected = BeamSearch(model, np.array([[*ids, END]], "int32"), *options, alpha=1.0).run()

    ((actual,),) = alternatives(loaded, TEXTS[:1], beam_size=0, n_best=1)
    assert actual.translation.split() == pieces.decode(np.trim_zeros(expected.tokens.numpy()[0, 0]).tolist()).split()
    assert actual.score == pytest.approx(float(expected.scores[0, 0]), abs=1e-3)


def test_a_sentence_is_the_same_alone_and_in_a_batch_of_several_searches(loaded, generated):
    texts = [source for source, _ in generated[:150]]

    together = list(translate(loaded, texts))

    assert len(set(together)) > 10
    assert together[::15] == [next(translate(loaded, [text])) for text in texts[::15]]


def test_blank_and_broken_rows_fail_nothing(loaded):
    answers = loaded.predict("serving_default", {"text": ["", " \t\n", b"\xff", "\ufffd", TEXTS[0]]})["translation"]

    assert answers[:2] == ["", " \t\n"]
    assert answers[2] == answers[3]
    assert answers[4] == next(translate(loaded, TEXTS[:1]))
    assert loaded.predict("serving_default", {"text": []}) == {"translation": []}


def test_options_are_per_row_and_clamped(loaded):
    outputs = loaded.predict("n_best", {"text": TEXTS, "beam_size": [1, 10**6, -5], "n_best": [1, 4, 0]})
    counts = [sum(score > -1e8 for score in row) for row in outputs["scores"]]

    assert counts == [1, 4, 1]
    assert outputs["scores"][1] == sorted(outputs["scores"][1], reverse=True)
    assert outputs["translations"][0][0] == next(alternatives(loaded, TEXTS[:1], 1, 1))[0].translation


def test_score_gives_the_models_log_probability(exported, loaded):
    folder = VersionFolder(exported)
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(folder.vocabulary))
    model = Transformer(folder.manifest().shape, pieces.vocab_size())
    assign_weights(model, read_arrays(folder.weights))
    first, second = RESERVED_PIECES[:2]
    source, labels = ([*pieces.encode(text), END] for text in (f"我{first}爱{second}", f"I {second} love {first} %d"))
    logits = model(np.array([source]), np.array([[START, *labels[:-1]]]))[0]

    found = loaded.predict("score", {"source": ["我%s爱{x}", "我"], "target": ["I {x} love %s %d", "the " * 40]})

    assert found["token_count"] == [len(labels), 41]
    expected = tf.nn.log_softmax(logits).numpy()[range(len(labels)), labels].sum()
    assert found["log_probability"] == pytest.approx([expected, -1e9], abs=1e-3)


def test_attention_keeps_to_each_sentence_and_to_the_past(loaded):
    found = loaded.run("attention", {"text": ["我爱%s。你好。", "", "你爱我。" * 100]})
    alone = loaded.run("attention", {"text": ["你好。"]})

    source, target = found["source_length"][0], found["target_length"][0]
    last_source, last_target = alone["source_length"][0], alone["target_length"][0]
    cross = found["cross_attention"][0, :, :, :target, :source]
    assert b"%s" in found["source_tokens"][0].tolist()
    assert found["spans"].tolist() == [[b"%s"], [b""], [b""]]
    assert cross.sum(-1) == pytest.approx(1, abs=1e-5)
    assert cross[..., -last_target:, -last_source:] == pytest.approx(alone["cross_attention"][0], abs=1e-5)
    assert not np.triu(found["decoder_attention"], 1).any()
    assert not found["encoder_attention"][1].any()
    assert found["sentences_left_out"][0] == 0 < found["sentences_left_out"][2] < 100
