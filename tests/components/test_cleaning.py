import json
import random
import re

import pytest

from components.corpus.streams import Stream
from components.steps.ingest.inspection import Inspection
from pipeline.config import job_from
from pipeline.demo.project import write_pairs

GOOD = [
    ("Open %(name)s with <b>{0}</b>.", "Öffnen Sie <b>{0}</b> mit %(name)s."),
    ("Copy %s to %d.", "Nach %2$d: %1$s kopieren."),
    ("It rose by 5% in a year.", "Es stieg in einem Jahr um 5 %."),
    ("The Lord of the Rings and The Return of the King", "Tolkiens The Lord of the Rings"),
    ("Go", "Fortfahren"),
]
BAD = {
    "empty": ("Alone", ""),
    "too_long": ("word " * 900, "Wort " * 900),
    "untranslated": ("Save as", "save as"),
    "wrong_language": ("The children are playing in the garden.", "Les enfants jouent dans le jardin avec leur chien."),
    "length_ratio": ("The children are playing in the garden behind the old house.", "Ja."),
    "placeholders": ("Delete {name}?", "{Name} löschen?"),
    "duplicate": GOOD[0],
}


@pytest.fixture
def inspect(tmp_path_factory):
    def inspect(pairs, languages=("zh", "en"), **cleaning):
        write_pairs((folder := tmp_path_factory.mktemp("clean")) / "a.tsv", pairs)
        sides = dict(zip(("source", "target"), languages, strict=True))
        document = {"name": "m", "languages": sides, "data": {"train": "a.tsv"}, "cleaning": cleaning}
        return Inspection(job_from(document, folder)).findings()

    return inspect


def test_each_rule_drops_its_pair_with_its_line_and_spares_the_good_ones(inspect):
    found = inspect([*GOOD, *BAD.values()], ("en", "de"))

    assert (found.pairs, found.kept, found.dropped) == (11, len(GOOD), dict.fromkeys(BAD, 1))
    assert [found.examples[rule][0]["line"] for rule in BAD] == list(range(6, 13))


@pytest.mark.parametrize("rule", list(BAD)[1:])
def test_each_rule_has_a_setting(inspect, rule):
    setting = {"max_characters": 9_000, "wrong_language": False} if rule == "too_long" else {rule: False}

    assert inspect([*GOOD, BAD[rule]], ("en", "de"), **setting).dropped == {}


def damaged(pairs, kind, start):
    sources, targets = map(list, zip(*pairs, strict=True))
    if kind == "slipped":
        targets = [*targets[:start], *targets[start + 1 :], "One more."]
    elif kind == "shuffled":
        targets[start:] = random.Random(0).sample(targets[start:], len(pairs) - start)
    else:
        sources[start:], targets[start:] = targets[start:], sources[start:]
    return list(zip(sources, targets, strict=True))


def first_line(warnings):
    (warning,) = warnings
    return int(re.search(r"a\.tsv: misaligned from about line (\d+)", warning)[1])


@pytest.mark.parametrize("start", [0, 700])
@pytest.mark.parametrize(("kind", "told"), [("slipped", "1 line"), ("shuffled", "shuffled"), ("swapped", "swapped")])
def test_a_misaligned_stretch_is_named_and_dropped(inspect, generated, kind, told, start):
    found = inspect(damaged(generated[:1_500], kind, start))

    assert told in found.warnings[0]
    assert abs(first_line(found.warnings) - start) < 30
    assert abs(found.kept - start) < 30


def test_a_slip_that_is_made_good_costs_only_its_stretch(inspect, generated):
    pairs = damaged(generated[:900], "slipped", 600) + generated[900:1_500]

    assert abs(inspect(pairs).dropped["misaligned"] - 300) < 30
    assert "misaligned" not in inspect(pairs, misaligned=False).dropped


@pytest.mark.parametrize("order", [lambda pair: 0, lambda pair: len(pair[0]), lambda pair: (len(pair[1]), pair[1])])
def test_a_sorted_file_is_not_misaligned(inspect, generated, order):
    found = inspect(sorted(generated, key=order))

    assert (found.warnings, found.dropped) == ([], {})


def test_public_corpora_lose_little_and_a_slip_in_one_is_found(inspect, shared_data):
    sides = (Stream(str(shared_data / f"multi30k/train.{side}.gz")).lines() for side in ("en", "de"))
    multi30k = [(english, german.replace("\t", " ")) for english, german in zip(*sides, strict=True)]
    tatoeba = [line.split("\t")[:2] for line in Stream(str(shared_data / "tatoeba-zh-en/train.tsv.gz")).lines()]

    for found in (inspect(multi30k, ("en", "de")), inspect(tatoeba)):
        assert not found.warnings
        assert found.kept > 0.99 * found.pairs
    assert abs(first_line(inspect(damaged(multi30k, "slipped", 14_500), ("en", "de")).warnings) - 14_500) < 100


def test_a_run_trains_on_no_dropped_pair_and_lists_each(project, generated):
    slipped = damaged(generated[400:800], "slipped", 0)
    project.write("corpus/b.tsv", slipped)
    project.write("corpus/c.tsv", [generated[900], ("OK", "OK")])
    project.write("dev.tsv", damaged(generated[1_000:1_400], "slipped", 0))

    summary = project.run("data.dev=dev.tsv")

    listed = {path.stem: path.read_text().splitlines() for path in (project.workspace.dropped / "000001").iterdir()}
    assert {reason: len(lines) for reason, lines in listed.items()} == summary.dropped
    copy = {"file": str(project.folder / "corpus/c.tsv"), "line": 2, "source": "OK", "target": "OK"}
    assert json.loads(listed["untranslated"][0]) == copy
    assert not (project.trained - set(generated)) & set(slipped)
    assert summary.pairs["dev"] == 400
    assert ["dev.tsv" in summary.warnings[0], "b.tsv" in summary.warnings[1]] == [True, True]


def test_a_cleaning_setting_retrains_and_so_does_taking_it_back(project):
    project.write("corpus/b.tsv", [(f"c{number}", f"C{number}") for number in range(50)])
    first = project.run("cleaning.untranslated=false")

    second = project.run()

    assert (second.decision.work, second.removed_pairs) == ("retrain", second.dropped["untranslated"])
    assert second.pairs["test"] == first.pairs["test"]


def test_an_overlap_of_the_target_counts_if_asked_for(project, generated):
    project.write("test.tsv", [("别的句子", generated[0].english.upper())])
    project.overrides = ["data.test=test.tsv", "data.dev=test.tsv"]

    assert "held_out" not in project.run().dropped
    project.run("cleaning.held_out=either")
    assert generated[0] not in project.trained


@pytest.mark.parametrize(
    ("source", "target", "is_kept"),
    [
        ("Open the %1$sshop%2$s now", "Jetzt den %1$sLaden%2$s öffnen", True),
        ("Our %sterms%s apply", "Es gelten die %sBedingungen%s", True),
        ("{n, plural, one {day} other {days}}", "{n, plural, one {Tag} other {Tage}}", True),
        ("A 50% discount", "Ein 50%iger Rabatt", True),
        ("Hello {{ user }}", "Hallo {{user}}", True),
        ("{n, plural, one {day} other {days}}", "{m, plural, one {Tag} other {Tage}}", False),
        ("Hello ${user}", "Hallo ${Nutzer}", False),
        ("Found %@ there", "Dort gefunden", False),
        ("Copy %1 to %2", "%1 kopieren", False),
    ],
)
def test_placeholders_are_those_that_serving_protects(inspect, source, target, is_kept):
    assert inspect([(source, target)], ("en", "de")).dropped == ({} if is_kept else {"placeholders": 1})


def test_an_unchanged_name_is_a_translation_unless_much_of_its_file_is_unchanged(inspect):
    names = [(name, name) for name in ("OK", "Linux", "Status", "PDF", "Times New Roman")]
    sentence = ("This has not been translated by anyone.",) * 2

    assert inspect([*GOOD, *names[:2], sentence], ("en", "de")).dropped == {"untranslated": 1}
    assert inspect([*GOOD, *names], ("en", "de")).dropped == {"untranslated": 5}
    assert inspect([*GOOD, *names[:2]], ("en", "de"), max_unchanged=0).dropped == {"untranslated": 2}


SPANISH = [
    ("Export as a column of a pivot table", "Exportar como columna de tabla de datos"),
    ("Format of the data of a list", "Formato de datos de una lista de valores"),
    ("The file could not be saved in that folder.", "No se ha podido guardar el archivo en esa carpeta."),
    ("Do you want to close all of the windows?", "¿Quiere cerrar todas las ventanas abiertas?"),
]
PORTUGUESE = [
    ("We could not find the page that you asked for.", "Não conseguimos encontrar a página que você pediu."),
    ("Your changes have not been saved yet.", "As suas alterações ainda não foram guardadas."),
    ("You do not have permission to do this.", "Você não tem permissão para fazer isso agora."),
]


def test_related_languages_are_told_apart_only_in_a_file_that_mixes_them(inspect):
    assert inspect(SPANISH, ("en", "es")).dropped == {}

    mixed = inspect([*SPANISH, *PORTUGUESE], ("en", "es"))

    assert {*PORTUGUESE} >= {(pair["source"], pair["target"]) for pair in mixed.examples["wrong_language"]}
    assert mixed.dropped == {"wrong_language": 3}


@pytest.mark.parametrize("encoding", ["cp1252", "latin-1", "mac-roman"])
def test_garbled_text_is_dropped_with_a_warning_and_odd_but_right_text_is_not(inspect, encoding):
    right = [("Not now", "NÃO AGORA"), ("Root of π", "Wurzel √π"), ("The café", "Das Café…")]
    garbled = [("The green door", "Die grüne Tür".encode().decode(encoding)), ("Size", "Gr\ufffde")]

    found = inspect([*right, *garbled], ("en", "de"))

    assert (found.kept, found.dropped) == (3, {"garbled": 2})
    assert re.search(r"a\.tsv:4: 2 of its pairs are garbled.*`encoding`", found.warnings[0])
    assert inspect([*right, *garbled], ("en", "de"), garbled=False).kept == 5


def test_short_chinese_sentences_among_japanese_ones_are_dropped_and_titles_in_kanji_are_not(inspect):
    japanese = [
        (f"The file number {n} cannot be opened.", f"{n}番のファイルを開くことができません。") for n in range(60)
    ]
    chinese = [(f"The JSON data {n} cannot be loaded.", f"不能加载JSON数据{n}。") for n in range(3)]
    chinese += [(f"The value {n} is no valid address.", f"该值不是合法的网络地址{n}。") for n in range(3)]

    found = inspect([*japanese, ("Japan Standard Time", "日本標準時設定"), *chinese], ("en", "ja"))

    assert found.dropped == {"wrong_language": 6}
    assert found.examples["wrong_language"][0]["line"] == 62


@pytest.mark.parametrize(
    ("english", "turkish", "is_kept"),
    [
        ("It stopped at 30%", "%30da durdu", True),
        ("5 percent of %s", "%s için %5i", True),
        ("Half of it, fifty per cent", "Yarısı, yani %50si", True),
        ("%s stopped at 30%", "%30da durdu", False),
        ("Found the files", "%3d dosya bulundu", False),
    ],
)
def test_a_turkish_percentage_with_a_suffix_is_no_placeholder(inspected, english, turkish, is_kept):
    assert inspected({"a.tsv": f"{english}\t{turkish}\n"}, ("en", "tr")).findings().kept == is_kept
