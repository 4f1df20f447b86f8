"""Every format, as the tools write it and as people save it again."""

import csv
import gzip
import io
import json
import tracemalloc
import unicodedata
import zipfile
from collections import Counter

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.corpus.readers import Corpus
from components.corpus.streams import Stream
from components.steps.ingest.inspection import Inspection
from model.errors import InputError
from pipeline.config import job_from
from serving.settings import Languages

PAIRS = [('He said "yes", twice.', "Er sagte „ja“; zweimal."), ("Size", "Größe"), ("Yes.", "Ja.")]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    def corpus(name, content, languages=("en", "de"), **options):
        path = tmp_path_factory.mktemp("format") / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Corpus((Stream(str(path)),), languages=Languages(*languages), **options)

    return corpus


def read(corpus):
    return [tuple(pair) for pair in corpus.pairs() if any(pair)]


def left_out(corpus):
    return Counter(row.left_out for row in corpus.rows() if row.left_out)


def delimited(rows, separator=",", **options):
    csv.writer(text := io.StringIO(), delimiter=separator, **options).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if isinstance(cell.value, str)):
            cell.data_type = "s"
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(records):
    pq.write_table(pa.Table.from_pylist(records), file := io.BytesIO())
    return file.getvalue()


def tmx(units, prologue=""):
    variants = ("".join(f"<tuv {tag}><seg>{text}</seg></tuv>" for tag, text in unit.items()) for unit in units)
    return f"{prologue}<tmx><body>\n" + "".join(f"<tu>{variant}</tu>\n" for variant in variants) + "</body></tmx>"


EN, DE = 'xml:lang="EN-US"', 'lang="deu"'
RECORDS = [{"de": german, "en": english} for english, german in PAIRS]
TMX = tmx([{DE: german, EN: english} for english, german in PAIRS], '<?xml version="1.0" encoding="UTF-8"?>')
PO = 'msgid ""\nmsgstr "Language: de_DE\\nContent-Type: text/plain; charset=UTF-8\\n"\n' + "".join(
    f"\nmsgid {json.dumps(english)}\nmsgstr {json.dumps(german, ensure_ascii=False)}\n" for english, german in PAIRS
)
TEXTS = {
    "plain.csv": delimited(PAIRS),
    "semicolons.csv": delimited([("Our memory", ""), ("", ""), ("German", "English (US)"), *map(reversed, PAIRS)], ";"),
    "hint.csv": "sep=;\n" + delimited([("Source", "Target"), *PAIRS], ";", quoting=csv.QUOTE_ALL),
    "keys.csv": delimited([("id", "text_de", "Source"), *((n, de, en) for n, (en, de) in enumerate(PAIRS))]),
    "excel.txt": delimited(PAIRS, "\t"),
    "plain.tsv": "en\tde\n" + "".join(f"{english}\t{german}\n" for english, german in PAIRS),
    "lines.jsonl": "\n".join(json.dumps({"source": "web", "translation": record}) for record in RECORDS),
    "list.json": json.dumps(RECORDS, ensure_ascii=False, indent=1),
    "wrapped.json": json.dumps({"name": "memory", "data": RECORDS}),
    "lists.json": json.dumps(PAIRS),
    "memory.tmx": TMX,
    "memory.xml": TMX,
    "messages.po": PO,
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_text_format_reads_the_same_however_it_was_saved(corpus, name):
    text = TEXTS[name].replace("\r\n", "\n")
    windows = text.replace("\n", "\r\n")

    for content in (text, windows.encode("utf-8-sig"), windows.encode("utf-16"), unicodedata.normalize("NFD", text)):
        assert read(corpus(name, content)) == PAIRS
    assert read(corpus(name, text.replace("\n", "\r"))) == PAIRS
    assert read(corpus(f"{name}.gz", gzip.compress(text.encode()))) == PAIRS
    assert read(corpus(name, text.encode("cp1252"), encoding="cp1252")) == PAIRS
    if not text.isascii():
        with pytest.raises(InputError, match=r":\d+: this is not utf-8 text.*`encoding`"):
            read(corpus(name, text.encode("cp1252")))


@pytest.mark.parametrize("name", ["semicolons.csv", "keys.csv", "lines.jsonl", "memory.tmx", "messages.po"])
def test_a_file_for_the_other_direction_is_turned_round(corpus, name):
    assert read(corpus(name, TEXTS[name], ("de", "en"))) == [pair[::-1] for pair in PAIRS]


@pytest.mark.parametrize("name", ["semicolons.csv", "plain.tsv", "lines.jsonl", "memory.tmx", "messages.po"])
def test_a_file_without_the_wanted_languages_lists_its_own(corpus, name):
    with pytest.raises(InputError, match=r"no pairs of en and fr\. Its languages are .*(de|German)"):
        read(corpus(name, TEXTS[name], ("en", "fr")))


@pytest.mark.parametrize("name", ["memory.tmx", "messages.po"])
def test_a_declared_encoding_needs_no_setting(corpus, name):
    assert read(corpus(name, TEXTS[name].replace("UTF-8", "windows-1252").encode("cp1252"))) == PAIRS


cells = st.text('ab ,;"\t\n=\\\u2028é语', min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=4))
def test_tables_round_trip(corpus, pairs):
    rows, records = [("English", "German"), *pairs], [{"en": a, "de": b} for a, b in pairs]
    plain = [tuple(f"{cell.replace('\t', ' ').replace('\n', ' ')}." for cell in pair) for pair in pairs]

    for separator in ",;":
        assert read(corpus("a.csv", delimited(rows, separator))) == pairs
    assert read(corpus("a.tsv", delimited([*rows, ("x", "y")], "\t", quoting=csv.QUOTE_ALL)))[:-1] == pairs
    assert read(corpus("a.tsv", "".join(f"{a}\t{b}\n" for a, b in plain))) == plain
    assert read(corpus("a.jsonl", "\n".join(json.dumps(record, ensure_ascii=False) for record in records))) == pairs
    assert read(corpus("a.parquet", parquet([{"translation": record} for record in records]))) == pairs
    assert read(corpus("a.xlsx", workbook(pairs=rows))) == pairs


def test_quotes_that_are_text_stay_and_join_no_lines(corpus):
    pairs = [('"Stop.', '"Halt.'), ('Please."', 'Bitte."'), ('"Yes."', '"Ja."')]

    assert read(corpus("a.tsv", "".join(f"{a}\t{b}\n" for a, b in pairs))) == pairs


def test_terms_that_could_be_headings_are_data(corpus):
    pairs = [("Source", "Quelle"), ("Target", "Ziel"), ("English", "Englisch"), ("No", "Nein")]

    assert read(corpus("a.csv", delimited(pairs))) == pairs


def test_a_workbook_gives_the_sheets_with_the_languages_and_counts_the_rest(corpus):
    header = ("Deutsch", None, "English")
    book = corpus(
        "a.xlsx", workbook(notes=[("By", "us")], one=[("Title",), header, (7, None, 7)], two=[header, ("Ja",)])
    )

    assert read(book) == [("7", "7"), ("", "Ja")]
    assert left_out(book) == {"other_sheets": 1, "title": 1}


def test_each_row_may_name_its_languages(corpus):
    rows = "sourceLang,targetLang,sourceString,targetString\nen,de,Yes,Ja\nde_DE,en,Nein,No\nen,fr,Yes,Oui\n"

    assert read(corpus("a.csv", rows)) == [("Yes", "Ja"), ("No", "Nein")]


@pytest.mark.parametrize(
    ("table", "columns"),
    [("key,a,b\nk,Yes,Ja\n", ("a", "B")), ("1,Yes,Ja\n", (2, 3)), ("en,de,DE\nYes,Ja,Jo\n", (1, 2))],
)
def test_an_ambiguous_table_shows_its_columns_and_the_setting_settles_it(corpus, table, columns):
    with pytest.raises(InputError, match=r"a\.csv:1: .*Its columns are 1 .*`columns"):
        read(corpus("a.csv", table))
    assert read(corpus("a.csv", table, columns=columns)) == [("Yes", "Ja")]


def test_a_multilingual_memory_gives_the_closest_variety(corpus):
    memory = tmx([{EN: "Net", 'lang="zh-TW"': "網", 'lang="zh_CN"': "网"}, {EN: "Yes", DE: "Ja"}])

    assert read(corpus("a.tmx", memory, ("en", "zh-Hans"))) == read(corpus("a.tmx", memory, ("en", "zh")))
    assert read(corpus("a.tmx", memory, ("en", "zh"))) == [("Net", "网")]
    assert read(corpus("a.tmx", memory, ("zh-Hant", "en"))) == [("網", "Net")]
    assert left_out(corpus("a.tmx", memory)) == {"other_languages": 1}


def test_inline_codes_leave_no_debris(corpus):
    english = (
        "<bpt>{\\b </bpt>Press<ept>}</ept><ph>&lt;br/&gt;</ph><hi>co&#x1F;de</hi> <ph>&lt;a <sub>x</sub></ph> 1&lt;2"
    )

    assert read(corpus("a.tmx", tmx([{EN: english, DE: "<ut>\\i</ut>Ja"}]))) == [("Press code 1<2", "Ja")]


def test_xliff_gives_each_segment_and_no_suggestion_or_history(corpus):
    wrong = "<source>Old</source><target>Alt</target>"
    file = corpus(
        "a.sdlxliff",
        f"""<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:mq="MQXliff">
        <file source-language="de-DE" target-language="en-US"><body><group>
        <trans-unit><source>Eins. Zwei. Drei.</source>
          <seg-source><g><mrk mtype="seg" mid="1">Eins.</mrk></g> <mrk mtype="seg" mid="2">Zwei.</mrk>
            <mrk mtype="seg" mid="3">Drei.</mrk></seg-source>
          <target><mrk mtype="seg" mid="2"><mrk mtype="x-sdl-deleted">Too</mrk>Two.</mrk>
            <mrk mtype="seg" mid="1">One<x id="1"/>.</mrk><mrk mtype="seg" mid="3"/></target></trans-unit>
        <trans-unit><source>Neu</source><mq:insertedmatch>{wrong}</mq:insertedmatch><target state="new">New</target>
          <mq:minorversions><mq:historical-unit>{wrong}</mq:historical-unit></mq:minorversions></trans-unit>
        <trans-unit><source>Offen</source><alt-trans>{wrong}</alt-trans></trans-unit>
        <trans-unit><source>Kopie</source><target state="needs-translation">Kopie</target></trans-unit>
        </group></body></file></xliff>""",
    )
    second = f"""<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" xmlns:m="m" srcLang="en" trgLang="de"><file><unit>
        <m:matches><m:match>{wrong}</m:match></m:matches><ignorable>{wrong}</ignorable>
        <segment><source><pc>Yes</pc><ph/></source><target>Ja</target></segment></unit></file></xliff>"""

    assert read(file) == [("One.", "Eins."), ("Two.", "Zwei."), ("New", "Neu")]
    assert left_out(file) == {"no_translation": 3}
    assert read(corpus("a.xlf", second)) == [("Yes", "Ja")]


def test_po_gives_each_plural_form_and_counts_what_is_unfinished(corpus):
    file = corpus(
        "a.po",
        'msgid "A file"\nmsgid_plural "Files"\nmsgstr[0] "Eine Datei"\nmsgstr[1] "Dateien"\n\n'
        '#, fuzzy\nmsgid "Guess"\nmsgstr "Rat"\n\nmsgid "Open"\nmsgstr ""\n\n#~ msgid "Old"\n#~ msgstr "Alt"\n',
    )

    assert read(file) == [("A file", "Eine Datei"), ("Files", "Dateien")]
    assert left_out(file) == {"fuzzy": 1, "no_translation": 1, "obsolete": 1}


def inspected(location, source="en", target="de"):
    document = {"name": "m", "languages": {"source": source, "target": target}, "data": {"train": location}}
    return lambda folder: Inspection(job_from(document, folder))


def test_a_folder_pairs_test_sets_and_skips_what_is_no_corpus(tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    files = {
        "t-src.en.sgm": '<srcset><doc docid="a"><seg id=1>R&D <b></seg><seg id=2>Alone</seg></doc></srcset>',
        "t-ref.de.sgm": '<refset trglang="de"><doc docid="a"><seg id=1>F&amp;E <b></seg></doc></refset>',
        "ted.en.xml": '<mteval><srcset srclang="english"><seg id="1"> Cat </seg></srcset></mteval>',
        "ted.de.xml": '<?xml version="1.0"?><mteval><refset trglang="german"><seg id=1>Katze</seg></refset></mteval>',
        "train.tags.en-de.en": "<url>a</url>\nDog\n",
        "train.tags.en-de.de": "<url>a</url>\nHund\n",
        "w.xml": '<dataset><doc><src lang="de"><p><seg id="1">Kuh</seg></p></src><hyp lang="en"><seg id="1">Ox</seg>'
        '</hyp><ref lang="en"><p><seg id="1">Cow</seg></p></ref></doc></dataset>',
        "links.xml": "<cesAlign/>",
        "~$book.xlsx": "lock",
        "train.tags.en-de.fr": "<url>a</url>\nChien\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text)

    inspection = inspected("corpus")(tmp_path)

    pairs = {pair["source"]: pair["target"] for pair in inspection.kept_pairs()}
    assert pairs == {"R&D <b>": "F&E <b>", "Cat": "Katze", "Dog": "Hund", "Cow": "Kuh"}
    assert inspection.findings().left_out == {"no_translation": 1, "metadata": 1}
    assert [warning.startswith("Skipped") for warning in inspection.findings().warnings] == [True] * 3


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.tsv", content)
    return file.getvalue()


LAUGHS = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
BAD = {
    "laughs.tmx": (lambda: tmx([{EN: "&e10;", DE: "x"}], f"<!DOCTYPE tmx [{LAUGHS}]>"), "fivefold"),
    "outside.tmx": (lambda: tmx([{EN: "&s;", DE: "x"}], '<!DOCTYPE tmx [<!ENTITY s SYSTEM "secret">]>'), "never read"),
    "deep.tmx": (lambda: tmx([{EN: "<hi>" * 99 + "</hi>" * 99, DE: "x"}]), "nested over 64"),
    "cut.tmx": (lambda: TMX[:-30], r"cut\.tmx:4: this XML"),
    "deep.json": (lambda: "[" * 100_000, "nested over 64"),
    "cut.jsonl": (lambda: TEXTS["lines.jsonl"][:-5], r"cut\.jsonl:3: this is not JSON"),
    "half.jsonl": (lambda: '{"en": "\\ud83d", "de": "x"}\n' * 2, "not text"),
    "open.csv": (lambda: 'en,de\n"Yes,Ja\nNo,Nein\n', r"open\.csv:2: the quotes"),
    "comma.csv": (lambda: "en,de\nYes, please,Ja\n", r"comma\.csv:2: found 3 comma"),
    "syntax.po": (lambda: 'msgid "a"\nmsgstr "b"\nnonsense\n', r"syntax\.po:3: "),
    "not.xlsx": (lambda: "text", "no readable workbook"),
    "not.parquet": (lambda: "text", "no readable Parquet"),
    "bomb.tsv.gz": (lambda: gzip.compress(b"\n" * 2**26, 4), "over 200 times"),
    "bomb.zip": (lambda: zipped(b"\n" * 2**26), "over 200 times"),
    "bomb.xlsx": (lambda: zipped(b"\n" * 2**26), "over 200 times"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_broken_or_hostile_file_is_refused_with_its_cause(tmp_path, monkeypatch, name):
    content, message = BAD[name][0](), BAD[name][1]
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    (tmp_path / "secret").write_text("hidden")
    monkeypatch.chdir(tmp_path)

    with pytest.raises(InputError, match=message):
        inspected(name)(tmp_path)


def test_refusing_deep_json_takes_little_memory(tmp_path):
    (tmp_path / "deep.json").write_text("[" * 20_000)

    tracemalloc.start()
    with pytest.raises(InputError, match="nested over 64"):
        inspected("deep.json")(tmp_path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak < 100_000_000


@pytest.mark.parametrize(
    ("name", "target", "pairs"),
    [
        ("formats/trados*", "de", 111),
        ("formats/tico19.*", "zh", 3_071),
        ("formats/angular*", "de", 412),
        ("formats/oasis-e*", "fr", 2),
        ("formats/oasis-w*", "fr", 2),
        ("formats/django*", "de", 49),
        ("formats/pydocs*", "zh", 120),
        ("formats/*.sgm", "de", 3_003),
        ("formats/wmt-sample*", "ha", 1_000),
        ("formats/*.json", "ro", 16),
        ("formats/*.parquet", "ro", 16),
        ("formats/*.csv", "zh", 306),
        ("ntrex", "zh", 1_997),
    ],
)
def test_public_files_give_their_known_counts(shared_data, tmp_path, name, target, pairs):
    assert inspected(str(shared_data / name), "en", target)(tmp_path).findings().pairs == pairs
