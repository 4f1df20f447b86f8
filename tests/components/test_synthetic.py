"""Which monolingual text a run has translated, and what work a change of it or of the second model causes."""

import gzip
import json
import shutil

import pyarrow as pa
import pytest

from components.corpus.hashing import text_hash
from components.corpus.parts import read_rows
from components.models.second_models import StoredSecondModel
from components.release.upkeep.erase import erase_removed
from components.steps.synthesize.pairs import write_pairs
from components.steps.tokenize.synthetic import synthetic_tokens
from components.steps.vocabulary.choose import choose_tokenizer
from components.tables import write_table
from model.errors import InputError
from model.tokens import BACK_TRANSLATED

GERMAN = ["Der Hund läuft über die Wiese und sucht seinen Ball.", "Zwei Kinder spielen am Strand mit einem Eimer."]


@pytest.fixture
def synthetic(project, marian_folder):
    """A project with both kinds. Its second models are never run."""

    def write_text(name, lines):
        (project.folder / name).parent.mkdir(exist_ok=True)
        (project.folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")

    project.write_text = write_text
    project.overrides = [
        f"synthetic.back_translate={{text: english, model: {marian_folder}, prefix: ''}}",
        f"synthetic.distil={{text: chinese/*.txt, model: {marian_folder}}}",
    ]
    return project


@pytest.fixture
def with_text(synthetic, generated):
    synthetic.write_text("chinese/a.txt", [pair.chinese for pair in generated[1_000:1_100]])
    known = {pair.english for pair in generated[:1_100]}
    synthetic.english = [*dict.fromkeys(pair.english for pair in generated[2_000:] if pair.english not in known)]
    synthetic.write_text("english/a.txt", synthetic.english[:100])
    return synthetic


def chosen(project, kind):
    return set(project.selection.texts.rows[kind]["hash"].to_pylist())


def hashes(texts):
    return set(map(text_hash, texts))


def cache(plan, kind, translations):
    stored = StoredSecondModel(plan.workspace, kind, plan.second_models[kind]).translations
    keys = pa.array(map(text_hash, translations), pa.uint64())
    table = pa.table({"hash": keys, "text": list(translations), "translation": list(translations.values())})
    write_table(stored.path_for(keys.to_numpy()), table)
    return stored


def test_text_that_matches_a_held_out_pair_is_left_out_and_counted(with_text, generated):
    with_text.write("test.tsv", [("订单 XJ-20 已经发货。", "Order XJ-20 has shipped.")])
    with_text.write_text("chinese/b.txt", [*(pair.chinese for pair in generated[:400]), "订单 AB-77 已经发货"])
    with_text.write_text(
        "english/b.txt", [*(pair.english.upper() for pair in generated[:400]), "Order Q-1 has shipped"]
    )

    summary = with_text.run("data.test=test.tsv")

    sources, targets = zip(*with_text.held_out, strict=True)
    assert len(sources) == 21
    assert chosen(with_text, "distil") == hashes(pair.chinese for pair in generated[:400] + generated[1_000:1_100]) - (
        hashes(sources)
    )
    upper = {pair.english.upper() for pair in generated[:400]} - {target.upper() for target in targets}
    assert chosen(with_text, "back_translate") == hashes([*with_text.english[:100], *upper])
    assert summary.dropped_texts["distil"] == {"held_out": 21, "duplicate": 380}
    assert summary.pairs["synthetic"] == 480 + 100 + len(upper)


def test_text_is_cleaned_and_each_dropped_line_is_listed(with_text):
    good = with_text.english[100:140]
    lines = [*good, "", GERMAN[0], "word " * 1_000, "The cafÃ© is open and the dog is there.", good[0]]
    saved = "\ufeff" + "".join(f" {line} \r\n" for line in lines)
    (with_text.folder / "english/b.txt.gz").write_bytes(gzip.compress(saved.encode()))
    with_text.write_text("english/README.md", GERMAN)

    plan = with_text.plan()
    summary = with_text.carry_out(plan)

    assert chosen(with_text, "back_translate") == hashes(with_text.english[:140])
    reasons = ("blank", "wrong_language", "too_long", "garbled", "duplicate")
    assert summary.dropped_texts["back_translate"] == dict.fromkeys(reasons, 1)
    listed = json.loads((plan.dropped / "back_translate/wrong_language.jsonl").read_text())
    assert listed == {"file": str(with_text.folder / "english/b.txt.gz"), "line": 42, "text": GERMAN[0]}
    assert any("README.md" in warning for warning in plan.inputs.warnings)


@pytest.mark.parametrize(
    ("name", "lines", "problem"),
    [
        ("english/b.txt", GERMAN * 5, "b.txt: this should be English text, and it is in another language"),
        ("english/b.txt", ["我爱机器学习。"] * 5, "b.txt: this should be English text, and it is in Chinese"),
        ("chinese/b.txt", ["She is at the school."] * 5, "b.txt: this should be Chinese text, and it is in English"),
        ("english/b.txt", ["She is here.\t她在这里。"], "b.txt:1: every line has a tab"),
        ("english/b.po", ['msgid "She is here."'], "b.po: monolingual text is plain text"),
        ("english/a.txt", [" "], "synthetic.back_translate.text: there is no text in"),
    ],
)
def test_a_file_that_is_not_such_text_is_an_error(with_text, name, lines, problem):
    with_text.write_text(name, lines)

    with pytest.raises(InputError, match=problem):
        with_text.plan()


def test_each_change_gets_the_least_work_that_applies_it(with_text, marian_folder, tmp_path):
    assert with_text.run().decision.work == "fresh"
    assert json.loads(with_text.workspace.version(1).manifest().fingerprint["model"])[2] == {"preset": "student"}

    (with_text.folder / "english/a.txt").unlink()
    with_text.write_text("english/renamed.txt", with_text.english[:100][::-1])
    assert with_text.plan(f"synthetic.distil.model={shutil.copytree(marian_folder, tmp_path / 'm')}").unchanged_because

    with_text.write_text("english/b.txt", with_text.english[90:130])
    summary = with_text.run()
    assert (summary.decision.work, summary.changes.new_texts) == ("finetune", 30)
    assert with_text.selection.texts.rows["back_translate"]["new"].to_numpy().sum() == 30

    decision = with_text.run("synthetic.distil.beam_size=3").decision
    assert (decision.work, decision.require) == ("retrain", "improvement")

    (with_text.folder / "english/b.txt").unlink()
    summary = with_text.run("synthetic.distil.beam_size=3")
    assert (summary.decision.work, summary.decision.require) == ("retrain", "no_regression")
    assert summary.changes.removed_texts == 30


def test_a_pair_whose_side_the_weights_know_as_text_is_never_held_out(with_text, generated):
    later = generated[1_000:1_100] + generated[3_000:3_300]
    with_text.write_text("english/b.txt", [pair.english for pair in generated[3_000:3_200]])
    with_text.run()
    before = with_text.held_out

    with_text.write("corpus/b.tsv", later)
    with_text.run()

    assert with_text.held_out - before
    assert with_text.held_out - before <= {*generated[3_200:3_300]}


def test_translations_that_are_unsound_or_held_out_are_not_trained_on(with_text, generated, tmp_path):
    plan = with_text.plan("synthetic.distil=null", "synthetic.back_translate.weight=0.5")
    with_text.carry_out(plan)
    texts, held_out = sorted(with_text.english[:100], key=len, reverse=True), min(with_text.held_out)[0]
    sources = {pair.english: pair.chinese for pair in generated}
    cache(plan, "back_translate", {text: sources[text] for text in texts[3:]} | {"Not asked for.": "没有。"})
    cache(plan, "back_translate", dict(zip(texts[:4], [f" {held_out}", "", texts[2], sources[texts[3]]], strict=True)))

    (result,) = write_pairs(plan, with_text.selection, {"back_translate": 0}, tmp_path / "made").values()

    assert result.dropped == {"held_out": 1, "empty": 1, "untranslated": 1}
    tokenizer = choose_tokenizer(plan, with_text.selection, tmp_path / "made")
    pairs = pa.concat_tables(synthetic_tokens(plan, tmp_path / "made", tokenizer, False)).to_pylist()
    assert {(pair["source"][0], pair["weight"]) for pair in pairs} == {(BACK_TRANSLATED, 0.5)}
    decoded = [(tokenizer.source.decode(pair["source"][1:]), tokenizer.target.decode(pair["target"])) for pair in pairs]
    assert decoded == [(sources[text], text) for text in sorted(texts[3:], key=text_hash)]


def test_erasing_takes_removed_text_out_of_the_caches(with_text, generated):
    with_text.carry_out(plan := with_text.plan())
    trained, kept, removed = min(with_text.trained)[0], generated[1_000].chinese, generated[1_001].chinese
    stored = cache(plan, "distil", dict.fromkeys([trained, kept, removed], "A translation."))

    with_text.write_text("chinese/a.txt", [kept])
    erase_removed(with_text.workspace)

    assert [table["text"].to_pylist() for _, table in stored.parts()] == [[trained, kept]]
    lines = read_rows(with_text.workspace.texts.iterdir(), ["text"])["text"].to_pylist()
    assert {*lines} == {kept, *with_text.english[:100]}


def test_a_damaged_cache_of_text_is_read_again(with_text):
    with_text.run()
    expected = chosen(with_text, "back_translate")
    for part in with_text.workspace.texts.glob("*/part-*"):
        part.write_bytes(b"PAR1")

    with_text.run(fresh=True)

    assert chosen(with_text, "back_translate") == expected


@pytest.mark.parametrize(
    ("override", "problem"),
    [
        ("synthetic.back_translate.text=[]", "back_translate needs `text`"),
        ("synthetic.distil.model=job.yaml", "synthetic.distil.model: it is this configuration's own model"),
        ("synthetic.distil.model=other.yaml", r"synthetic.distil.model: .*serving/other-en holds no model"),
        ("synthetic.distil.model=absent.yaml", r"synthetic.distil.model: .*absent.yaml holds no model"),
        ("synthetic.back_translate.prefix=null", "Set synthetic.back_translate.prefix to one of"),
        ("synthetic.distill={}", "Did you mean synthetic.distil?"),
        ("data.train=[]", "without data.train, set data.test"),
    ],
)
def test_a_wrong_setting_is_named(with_text, override, problem):
    other = "{name: other, languages: {source: zh, target: [de, en]}, synthetic: {distil: {model: job.yaml}}}"
    (with_text.folder / "other.yaml").write_text(other)

    with pytest.raises(InputError, match=problem):
        with_text.plan(override)
