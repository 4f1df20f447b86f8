"""The CTranslate2 engine gives the graph's guarantees, whatever the weights are."""

import shutil
import subprocess
import sys
import time
import weakref
from dataclasses import replace

import ctranslate2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.origin import Pretrained
from model.pretrained.checkpoint import read_checkpoint
from model.search.constraints import History
from model.tokens import FIRST_BYTE, FIRST_RESERVED
from serving.client import alternatives, detailed, segments, translate
from serving.engines import answering, gpu, on_demand, searching
from serving.engines.hypotheses import Sentence, loops
from serving.engines.loading import load_model
from serving.engines.session import LoadedModel
from serving.engines.translators import seconds_for_a_sentence
from serving.memory.entries import TranslationMemory
from serving.savedmodel.export import export_model
from serving.savedmodel.shortlist import Shortlist
from serving.savedmodel.to_ctranslate2 import write_for_the_engine
from serving.segments import Segment
from serving.settings import DecodingSettings, Languages
from serving.text.marks import CLOSING, FREE, OPENING, ORDERED
from serving.version import TEXT_RULES, Manifest, VersionFolder
from tests.serving.test_guarantees import SPANS, TAG, WORDS

SETTINGS = DecodingSettings(3, 0, 8, protect_patterns=(r"@@\w+",), engine="ctranslate2", quantization="float32")


@pytest.fixture(scope="module")
def version(exported, tmp_path_factory):
    """Mixed signs in the last norm keep the random weights from echoing one piece, so that both searches get work."""
    model = VersionFolder(exported).model()
    table = model.weights["embedding/table"].copy()
    table[FIRST_RESERVED:FIRST_BYTE] = 0  # So it never writes a span of its own accord.
    model = model.trained(
        {**model.weights, "embedding/table": table, "decoder_norm/gamma": np.float32([1, -1] * 16)}, {}
    )
    manifest = replace(VersionFolder(exported).manifest(), decoding=SETTINGS)
    return export_model(model, manifest, tmp_path_factory.mktemp("engine")).path


@pytest.fixture(scope="module")
def engine(version):
    return load_model(version, warm_up=False, for_a_server=True)


def test_greedy_search_gives_the_graphs_words_and_a_lost_span_falls_back_for_its_sentence_alone(
    version, engine, generated, monkeypatch
):
    def greedy(model, texts):
        return [found[0].translation for found in alternatives(model, texts, 1, 1)]

    def searched(text):
        engine.recent.clear()
        before = engine.searched.copy()
        greedy(engine, [text])
        return engine.searched - before

    monkeypatch.setattr(answering, "ATTEMPTS", 1)
    texts = [pair.chinese for pair in generated[:8]]
    without_a_loop = next(text for text in texts if searched(text) == {"engine": 1})
    texts += [paragraph := f"{without_a_loop}\n你爱%s和{{a}}。", "12", "cat"]

    assert greedy(engine, texts) == greedy(LoadedModel(version, warm_up=False), texts)
    assert searched(paragraph) == {"engine": 1, "fallback": 1}
    assert not [name for name in engine.signatures if name.startswith("stage_")]


def test_a_sentence_that_loops_gets_a_second_search_before_the_graph_is_loaded(exported, version, tmp_path):
    echoing = VersionFolder(shutil.copytree(version, tmp_path / "1"))
    write_for_the_engine(VersionFolder(exported).model(), SETTINGS, echoing.ctranslate2)
    engine, ids = load_model(echoing.path, warm_up=False), echoing.tokenizer().source.encode(["我爱你"])[0]
    (first,) = ctranslate2.Translator(str(echoing.ctranslate2)).translate_batch(
        [list(map(str, ids))], beam_size=1, max_decoding_length=8
    )

    ((found,),) = alternatives(engine, ["我爱你"], 1, 1)

    assert loops(list(map(int, first.hypotheses[0])))
    assert (bool(found.translation), +engine.searched, engine._network.value) == (True, {"engine": 1}, None)


@pytest.mark.parametrize(
    ("text_rules", "searches", "who"), [(2, [[3]], "fallback"), (TEXT_RULES, [[3, 14], [3, 14]], "engine")]
)
def test_an_earlier_version_gets_neither_a_filler_nor_a_second_search(
    exported, version, tmp_path, monkeypatch, text_rules, searches, who
):
    echoing, seen, search = VersionFolder(shutil.copytree(version, tmp_path / "1")), [], searching._started
    write_for_the_engine(VersionFolder(exported).model(), SETTINGS, echoing.ctranslate2)
    echoing.write_manifest(replace(echoing.manifest(), text_rules=text_rules))
    monkeypatch.setattr(searching, "padded_lengths", lambda *_: [14])  # Random weights ramble on about a filler.
    engine = load_model(echoing.path, warm_up=False)

    def watched(translator, sources, *how):
        seen.append(list(map(len, sources)))
        return search(translator, sources, *how)

    monkeypatch.setattr(searching, "_started", watched)
    next(alternatives(engine, ["我爱你"], 1, 1))

    assert (seen, +engine.searched) == (searches, {who: 1})


def test_a_sentence_is_searched_once_for_as_long_as_it_is_asked_for_alike(engine):
    def searches(texts, beam_size=0, n_best=1):
        before = engine.searched.total()
        return list(alternatives(engine, texts, beam_size, n_best)), engine.searched.total() - before

    engine.recent.clear()
    (first, twin, with_a_span), count = searches(["他喝茶", "他喝茶", "他喝 %s"])

    assert (first, count) == (twin, 2)
    assert searches(["他喝茶"]) == ([first], 0)
    assert searches(["他喝 %d"]) == ([[(with_a_span[0][0].replace("%s", "%d"), with_a_span[0][1])]], 0)
    assert (searches(["他喝茶"], 2)[1], searches(["他喝茶"], 3, 2)[1]) == (1, 1)


def test_the_graphs_network_is_loaded_when_it_is_needed_even_from_a_pruned_version_and_then_let_go(
    version, tmp_path, monkeypatch
):
    monkeypatch.setattr(on_demand, "IDLE_SECONDS", 0.5)
    pair, copy = {"source": ["我爱你"], "target": ["I love you"]}, shutil.copytree(version, tmp_path / "1")
    engine, expected = load_model(copy, warm_up=False), LoadedModel(version, warm_up=False).predict("score", pair)
    shutil.rmtree(copy)
    assert engine._network.value is None
    assert not [weight for weight in engine._restorer.weights.values() if weight.dtype == "float32"]

    for _ in range(2):
        assert engine.predict("score", pair) == expected
        loaded, deadline = weakref.ref(engine._network.get()), time.monotonic() + 60
        while loaded() and time.monotonic() < deadline:
            time.sleep(0.1)
        assert loaded() is None


def test_translating_imports_none_of_the_libraries_for_training(version):
    program = (
        "import sys, pipeline.models as m; m.open_model(sys.argv[1], ()).predict('detailed', {'text': ['我']});"
        "import serving.server.app; print(*{'keras', 'jax', 'scipy', 'tensorflow_text'} & {*sys.modules}); import h5py"
    )

    assert subprocess.check_output([sys.executable, "-c", program, version], text=True) == "\n"


@given(st.lists(st.tuples(st.sampled_from(SPANS), st.sampled_from(WORDS)), max_size=6))
def test_every_span_and_line_break_is_kept_in_every_alternative(engine, items):
    text = "".join(span + word for span, word in items)

    for output, _ in next(alternatives(engine, [text], 2, 2)):
        assert [output.count(kept) for kept in (*SPANS, "\n")] == [text.count(kept) for kept in (*SPANS, "\n")]
        assert TAG.findall(output) == TAG.findall(text)


def test_a_row_does_not_depend_on_its_neighbours_or_on_the_signature(engine, generated):
    texts = [pair.chinese for pair in generated[:12]] + ["", "我%s"]

    together = list(translate(engine, texts))

    engine.recent.clear()
    assert together == [next(translate(engine, [text])) for text in texts]
    assert together == [row.translation for row in detailed(engine, texts)]
    engine.recent.clear()
    assert together == [
        text.decode() for text in engine.run("serving_default", {"text": texts}, 0, True)["translation"]
    ]


@pytest.mark.parametrize(("threads_are_faster", "searches_at_once"), [(True, 1), (False, 2)])
def test_a_lone_sentence_gets_every_core_if_that_is_faster_and_the_same_result_as_in_a_batch(
    version, generated, monkeypatch, threads_are_faster, searches_at_once
):
    def seconds(translator):
        assert seconds_for_a_sentence(translator) > 0
        return 1 if (translator.num_translators == 1) == threads_are_faster else 2

    monkeypatch.setattr("serving.engines.translators.seconds_for_a_sentence", seconds)
    monkeypatch.setattr("serving.engines.translators.NARROWEST_FOR_THREADS", 32)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1})
    engine, texts = load_model(version, warm_up=False, for_a_server=True), [pair.chinese for pair in generated[:6]]

    alone = [next(translate(engine, [text])) for text in texts]
    engine.recent.clear()

    assert alone == list(translate(engine, texts))
    engine.run("serving_default", {"text": texts}, 0, True)  # All are recent, so the background has nothing to search.
    assert engine._translators._background.value is None
    assert [engine._translators.chosen(sentences).num_translators for sentences in (1, 2)] == [searches_at_once, 2]


def test_the_engine_writes_only_pieces_that_are_on_some_shortlist(version, tmp_path):
    model = VersionFolder(version).model()
    candidates = np.zeros((model.tokenizer.size, 2), "int32")
    candidates[400] = 410, 450
    shortlist, source = Shortlist(np.int32([420, 430]), candidates), [["401", "402", "403"]]
    listed = {*map(str, [*range(FIRST_BYTE), 410, 420, 430, 450])}
    write_for_the_engine(model, SETTINGS, tmp_path, shortlist)

    def greedy(folder, **options):
        (result,) = ctranslate2.Translator(str(folder)).translate_batch(
            source, beam_size=1, max_decoding_length=8, **options
        )
        return result.hypotheses[0]

    whole = VersionFolder(version).ctranslate2
    others = [[str(token)] for token in range(model.tokenizer.size) if str(token) not in listed]
    assert greedy(tmp_path) == greedy(whole, suppress_sequences=others) != greedy(whole)


@given(st.lists(st.integers(100, 102), min_size=1, max_size=14))
def test_a_loop_is_what_the_graphs_search_bars(tokens):
    history, is_barred = History(*[np.zeros((1, 1, 0), "int32")] * 2), False
    for position, token in enumerate(tokens):
        is_barred |= token in np.asarray(history.looping_tokens(position, 0))
        history = history.extended(np.full((1, 1, 1), token, "int32"))

    assert loops(tokens) == is_barred


@pytest.mark.parametrize(("fixture", "prefix"), [("marian_folder", ">>eng<< "), ("t5_folder", "translate it: ")])
def test_a_pretrained_models_stand_ins_become_spans_again_only_if_all_are_right(request, fixture, prefix):
    tokenizer = read_checkpoint(request.getfixturevalue(fixture), Pretrained("m", "1", "mit", prefix)).tokenizer
    (marked,) = tokenizer.source.encode([f"{OPENING}我{CLOSING} {ORDERED} 你 {ORDERED}{FREE}"])
    sentence = Sentence(marked, tokenizer)
    echo = sentence.source[len(tokenizer.prefix_ids) :]

    def spans(written):
        tokens = sentence.translation(written, frozenset(), False)
        return tokens and [token - FIRST_RESERVED for token in tokens if FIRST_RESERVED <= token < FIRST_BYTE]

    assert spans(echo) == [0, 1, 2, 3, 4]
    assert spans([echo[-1], *echo[:-1]]) == [4, 0, 1, 2, 3]
    assert spans(echo[::-1]) is spans(echo[:-1]) is spans([*echo, echo[-1]]) is None


@pytest.mark.slow
@pytest.mark.parametrize(("fixture", "prefix"), [("marian_folder", ">>eng<< "), ("t5_folder", "translate it: ")])
def test_both_pretrained_families_run_on_the_engine(request, fixture, prefix, tmp_path):
    model = read_checkpoint(request.getfixturevalue(fixture), Pretrained("m", "1", "mit", prefix))
    decoding = replace(SETTINGS, max_output_length=3)
    export_model(model, Manifest("m", 1, Languages("zh", "en"), model.architecture, 99, 0, decoding), tmp_path)
    engine, texts = load_model(tmp_path, warm_up=False), ["我爱你", "他们喝茶", "你爱 %s 和 <b>我</b>"]

    ours, theirs = (
        [found[0].translation for found in alternatives(loaded, texts, 1, 1)]
        for loaded in (engine, LoadedModel(tmp_path, warm_up=False))
    )

    assert ours == theirs
    assert +engine.searched == {"engine": 2, "fallback": 1}


@pytest.mark.parametrize(
    ("library", "types", "device"),
    [("libnone.so", {"int8"}, "cpu"), ("libc.so.6", {"float32"}, "cpu"), ("libc.so.6", {"int8"}, "cuda")],
)
def test_a_gpu_is_taken_only_if_it_can_do_the_search(monkeypatch, library, types, device):
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(ctranslate2, "get_supported_compute_types", lambda device: types)
    monkeypatch.setattr(gpu, "CUBLAS", library)

    assert gpu.usable_device("int8") == device


def test_both_engines_give_each_row_its_own_terms(version, engine):
    asked = [
        Segment("我爱 tea。他爱 cat。", terms={"tea": "Tee"}),
        Segment("我爱"),
        Segment("%s tea", terms={"tea": "Chai"}),
    ]

    for model in (engine, LoadedModel(version, warm_up=False)):
        found = [row.translation for row in segments(model, asked)]
        assert [[term for term in ("Tee", "Katze", "Chai", "%s") if term in text] for text in found] == [
            ["Tee", "Katze"],
            [],
            ["Chai", "%s"],
        ]
        engine.recent.clear()
        assert found == [row.translation for one in asked for row in segments(model, [one])]


@pytest.mark.slow
def test_only_a_short_sentence_without_a_choice_gets_the_short_beam(exported_with_fuzzy_memory, tmp_path):
    plain, decoding = VersionFolder(exported_with_fuzzy_memory), replace(SETTINGS, beam_size=4, short_beam_size=2)
    memory = TranslationMemory(["我爱你们"], ["I love you all, " * 4], {}, is_fuzzy=True)
    export_model(plain.model(), replace(plain.manifest(), decoding=decoding), tmp_path, memory=memory)
    engine = load_model(tmp_path, warm_up=False)

    def beam(text, **inputs):
        return engine._prepared({"text": [text], **{name: [value] for name, value in inputs.items()}})["beam_size"][0]

    assert beam("他喝茶") == 2
    assert beam("他喝茶", beam_size=3) == 3
    assert (
        beam("他喝茶" * 15) == beam("他喝茶", n_best=2) == beam("他喝茶", terms='{"茶": "Tee"}') == beam("我爱你") == 4
    )
