"""The guarantees that hold for any weights, shown on an untrained export."""

import html
import re

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from model.tokens import END
from serving.client import alternatives, translate
from serving.savedmodel import details
from serving.savedmodel.graph import TranslationGraph
from serving.settings import MAX_TEXT_BYTES
from serving.text import patterns
from serving.version import VersionFolder
from tests.serving.test_text import decoded

SPANS = ["https://a.com/b?c=d", "me@b.org", "%s", "%(n)d", "%1$s", "{name}", "{{ x }}", "${x}", "👍🏽", "XJ-2000"]
SPANS += ["v1.2.3", "1234567", "<b>", "</b>", '<a href="x">', "</a>", "@@own", "\U0010ff03"]
WORDS = ["我", "爱 ", " the ", "。", "! ", "\n", "，", "数学"]
TAG = re.compile("</?[ab]\\b[^>]*>")


@given(st.lists(st.tuples(st.sampled_from(SPANS), st.sampled_from(WORDS)), max_size=12))
def test_every_span_and_line_break_is_kept_in_every_alternative(loaded, items):
    text = "".join(span + word for span, word in items)

    for output, _ in next(alternatives(loaded, [text], 2, 2)):
        assert [output.count(kept) for kept in (*SPANS, "\n")] == [text.count(kept) for kept in (*SPANS, "\n")]
        assert TAG.findall(output) == TAG.findall(text)


@given(st.text(max_size=30))
def test_no_text_fails_vanishes_or_changes_its_lines(loaded, text):
    (output,) = translate(loaded, [text])

    assert bool(output.strip()) == bool(text.strip())
    assert len(output.splitlines()) == len(text.splitlines())


def test_the_spans_of_real_localisation_files_are_kept(loaded, shared_data):
    texts = []
    for path in (shared_data / "formats").glob("*.po"):
        entries = re.findall(r'^msgid(?:_plural)? ((?:".*"\n)+)', path.read_text(), re.MULTILINE)
        texts += [
            "".join(line[1:-1] for line in entry.splitlines()).replace('\\"', '"').replace("\\n", "\n")
            for entry in entries
        ]
    for path in (shared_data / "formats").glob("*.xlf"):
        texts += map(html.unescape, re.findall(r"<source[^>]*>(.*?)</source>", path.read_text(), re.DOTALL))
    find = patterns.compiled(patterns.protected()).findall
    texts = [text for text in texts if find(text)]

    for text, output in zip(texts, translate(loaded, texts), strict=True):
        assert all(find(output).count(span) == find(text).count(span) for span in find(text)), (text, output)
    print(f"{sum(len(find(text)) for text in texts)} spans in {len(texts)} texts")
    assert len(texts) > 100


@pytest.mark.parametrize("text", ["42", " 3.14. 2. ", "https://a.com/b", "😀！😀", "<br/>%s", "---", "%s " * 200])
def test_text_with_nothing_to_translate_comes_back(loaded, text):
    assert list(translate(loaded, [text])) == [text]


def test_glossary_terms_are_enforced(loaded):
    alone, within = translate(loaded, ["cat", "我爱机器学习和机器学习"])

    assert (alone, within.count("Machine Learning™")) == ("Katze", 2)


def test_a_paragraph_is_its_sentences(loaded):
    whole, first, second = translate(loaded, ["我爱数学。你爱我吗？\r\n\r\n我爱数学。", "我爱数学。", "你爱我吗？"])

    assert whole == f"{first} {second}\r\n\r\n{first}"


def test_a_sentence_past_the_models_length_loses_nothing(loaded):
    clause = "我爱数学我爱数学我爱你，"

    whole, one = translate(loaded, [clause * 2, clause])

    assert whole == f"{one} {one}"


def test_a_row_of_any_size_is_translated_to_its_end(loaded):
    filler = "\n" * MAX_TEXT_BYTES

    long, first, last = translate(loaded, [f"我{filler}你爱%s", "我", "你爱%s"])

    assert long == f"{first}{filler}{last}"


def test_a_model_that_prefers_a_stop_must_write_a_word_and_a_failed_search_is_not_the_source(exported):
    version = VersionFolder(exported)
    model, text, defaults = version.model(), tf.constant(["我爱你", "%s"]), tf.zeros(2, tf.int32)
    table, bias = model.weights["embedding/table"].copy(), np.ones(32, "float32")
    table[[END, model.tokenizer.target.encode(["a."])[0][-1]]] = bias
    weights = {**model.weights, "embedding/table": table, "decoder_norm/gamma": 0 * bias, "decoder_norm/beta": bias}
    graph = TranslationGraph(model.trained(weights, {}), version.manifest())

    @tf.function(autograph=False)
    def answers():
        (prepared, resolved), outputs = graph.resolve(graph.prepare(text), defaults, defaults), []
        for searched in (resolved, resolved._replace(tokens=tf.fill(tf.shape(resolved.tokens), ""))):
            found = graph.restore(prepared, searched)
            whence = graph.provenance(prepared, searched, found)
            outputs.append(details.detailed(graph, text, prepared.senses, found, whence))
        return outputs

    worded, failed = answers()

    assert decoded(worded["origin"]) == ["model", "copy"]
    assert (decoded(failed["translation"]), decoded(failed["origin"])) == (["\ufffd", "%s"], ["failed", "copy"])
    assert failed["confidence"].numpy().tolist() == [0, 1]


def test_a_row_does_not_depend_on_its_neighbours_spans_or_options(loaded):
    rows = [("我爱{a}和<b>你</b>", 1, 1), ("我%s", 32, 32), ("你", 2, 1)]

    def best(rows):
        inputs = dict(zip(("text", "beam_size", "n_best"), map(list, zip(*rows, strict=True)), strict=True))
        return [translations[0] for translations in loaded.predict("n_best", inputs)["translations"]]

    assert best(rows) == [best([row])[0] for row in rows]
