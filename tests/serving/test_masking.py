"""Python's masker against the graph's, and what training is given against what a served model is."""

import gzip
import re

import pyarrow as pa
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from components.steps.tokenize.pairs import PairEncoder
from model.data.stream import SIDES
from model.origin import Pretrained
from model.pretrained.checkpoint import read_checkpoint
from model.tokens import END, PAD, RESERVED_PIECES
from serving.savedmodel.graph import TranslationGraph
from serving.savedmodel.token_rows import numbered
from serving.settings import DecodingSettings, Languages
from serving.text import masking, python_masking
from serving.text.marks import BOUNDARY, CLOSING, FREE, OPENING, ORDERED, SYMBOL
from serving.text.rules import Masked, Rules
from serving.version import Manifest, VersionFolder
from tests.serving.test_text import decoded

DECODING, LANGUAGES = DecodingSettings(protect_patterns=(r"@@\w+",)), Languages("de", "en")
IN_A_SENTENCE = [
    *("tea", "TEA CUPS", "İÇ", "茶", "Łódź", "e\u0301", " ", " ", " ", ":", "37", "(", "(_T)", "R&D", "max_size"),
    *("_File", "_tea", "Sa~ve", "E&xit", "te_a", "&", "_", "&eacute;", "&#39;", "&shy;", "&amp;", "%s", "%d", "{x}"),
    *("XJ-20", "1.250,5", "2,5", "1\xa0250", "@@own", "www.a.de", "<b>", "</b>", "<file>", "<code>a</code>", "🙂"),
    *("-x", "/tmp", ".py", "--all", "a.json", "[b]", "[/b]", '"'),
    *("**", "**tea**", "[tea](a)", "\uffff", RESERVED_PIECES[1]),
]
STRUCTURE = ["<p>", "</p>", "\n", "- ", "3. ", "Yes. ", "→", "<", ">", "{n, plural, one {", "#", "} other {", "}}"]
traced = tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)


def rows_of(pieces):
    return st.lists(st.lists(pieces, max_size=8).map("".join), min_size=20, max_size=40)


class Served:
    """It has no fields in its repr, which Hypothesis would print whole."""

    def __init__(self, model):
        self.graph = TranslationGraph(model, Manifest("m", 1, LANGUAGES, model.architecture, 999, 0, DECODING))
        self.rules, self.encoder = self.graph.rules, PairEncoder(DECODING, LANGUAGES, model.tokenizer)

    @traced
    def mask(self, text):
        return masking.mask(text, self.rules, self.graph.tokenizer.source.encode)[0]

    @traced
    def read(self, text):
        """Returns the ids that the network gets, and each sentence's row."""
        prepared, stand_ins = self.graph.prepare(text), self.graph.stand_ins
        ids = numbered(marked := prepared.tokens.to_tensor(PAD))
        return stand_ins.applied(ids, stand_ins.chosen(marked))[0] if stand_ins else ids, prepared.rows


@pytest.fixture(scope="module", params=["own", "pretrained"])
def served(request, exported, t5_folder):
    is_own = request.param == "own"
    return Served(VersionFolder(exported).model() if is_own else read_checkpoint(t5_folder, Pretrained("m", "1")))


def as_lists(masked):
    return Masked(decoded(masked.text), decoded(masked.spans), masked.rows.numpy().tolist())


@settings(max_examples=15)
@given(rows_of(st.sampled_from(IN_A_SENTENCE + STRUCTURE) | st.text(max_size=2)))
def test_python_and_the_graph_mask_alike_for_a_model_and_for_the_memory(served, rows):
    for_the_memory = Rules.of(DECODING, LANGUAGES)

    assert python_masking.mask(rows, served.rules) == as_lists(served.mask(rows))
    assert python_masking.mask(rows, for_the_memory) == as_lists(masking.mask(tf.constant(rows), for_the_memory)[0])


def test_each_kind_of_span_gets_its_mark(t5_folder):
    marks = {"<a href='x'>": OPENING, "</a>": CLOSING, "<br>": BOUNDARY, "<x/>": SYMBOL, "&amp;": SYMBOL, "😀": SYMBOL}
    marks |= {"%%": SYMBOL, "%s": ORDERED, "{}": ORDERED, "{0}": FREE, "XJ-20": FREE, "½": FREE, "{": SYMBOL}
    rules = Rules.of(DECODING, LANGUAGES, read_checkpoint(t5_folder, Pretrained("m", "1")).tokenizer)

    assert python_masking.mask([" ".join(marks), "<file> "], rules).text == [" ".join(marks.values()), f"{ORDERED} "]


def compared(served, sources):
    """Returns each source that the graph reads as one sentence, with its ids there and in training."""
    ids, rows = (tensor.numpy().tolist() for tensor in served.read(sources))
    encoder = served.encoder._replace(languages=Languages("de", "de"))  # Each source is its own translation.
    trained = encoder.encode(pa.table({"source": sources, "target": sources})).ids["source"].to_pylist()
    return [
        (sources[row], [token for token in sentence if token not in (PAD, END)], trained[row])
        for row, sentence in zip(rows, ids, strict=True)
        if rows.count(row) == 1
    ]


@settings(max_examples=15)
@given(rows_of(st.sampled_from(IN_A_SENTENCE)), st.sampled_from(["{}", "<p>{}</p>", "- {} →", "<i>{}</i>"]))
def test_training_reads_generated_text_as_the_graph_does(served, rows, frame):
    assert [found for found in compared(served, list(map(frame.format, rows))) if found[1] != found[2]] == []


def test_training_reads_software_strings_as_the_graph_does(served, shared_data):
    with gzip.open(shared_data / "software-en-de/train.tsv.gz", "rt") as file:
        sources = [line.partition("\t")[0] for line in file][::20]
    # The graph would cut these into parts.
    sources = [source for source in sources if not re.search(r"[.!?]\S* |^(?!.*</).*[<>]", source)]

    found = compared(served, sources)

    assert len(found) > 0.8 * len(sources)
    assert [source for source, ours, theirs in found if ours != theirs] == []


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (("_File", "_Datei"), ("File", "Datei")),
        (("E&xit", "退出(&X)"), ("Exit", "退出")),
        (("_Insert", "ein_fügen"), ("Insert", "einfügen")),
        (("NEW FILE", "NEUE DATEI"), ("New file", "Neue datei")),
        (("Ascii", "ASCII"), ("Ascii", "ASCII")),
        (("Research", "R&D&nbsp;:"), ("Research", "R&D&nbsp;:")),
        (("Caf&eacute;", "Caf&eacute;"), ("Café", "Café")),
        (("Add 1,250.5 g to max_size", "max_size um 1.250,5 g"), ("Add ① g to ②", "② um ① g")),
        (("<p>Read [this](a)</p>", "<p>Lies [das](a)</p>"), ("Read ①this②", "Lies ①das②")),
        (("%s见{a}和12345", "{a} sees %s, %s"), ("①见②和12345", "② sees ①, %s")),
    ],
)
def test_a_target_loses_what_the_graph_adds_and_only_shared_spans_are_masked(exported, pair, expected):
    tokenizer = VersionFolder(exported).tokenizer()

    encoded = PairEncoder(DECODING, Languages("en", "de"), tokenizer).encode(pa.table([pair[:1], pair[1:]], SIDES))

    texts = (tokenizer.source.decode(ids) for ids in encoded.ids.to_pylist()[0].values())
    assert tuple(text.translate(str.maketrans("".join(RESERVED_PIECES[:2]), "①②")) for text in texts) == expected


def test_spans_past_the_reserved_pieces_stay_as_text(served):
    text = "a" + " %s" * (len(RESERVED_PIECES) + 1)

    assert served.encoder.encode(pa.table([[text], [text]], SIDES)).sources == [f"a {' '.join(RESERVED_PIECES)} %s"]


def test_no_pairs_give_no_ids(served):
    assert not served.encoder.encode(pa.table([pa.array([], pa.string())] * 2, SIDES)).ids
