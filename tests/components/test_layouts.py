"""A guess at a table's source and target is checked against what its columns hold."""

import json

import pytest

from model.errors import InputError
from tests.components.reading import KEYS, PAIRS, kept
from tests.components.test_formats import delimited, parquet, workbook

NUMBERED = [(number, *pair) for number, pair in enumerate(PAIRS, 1)]
KEYED = [(key, *pair) for key, pair in zip(KEYS, PAIRS, strict=True)]
BACKWARDS = [pair[::-1] for pair in PAIRS]
FRENCH = ["Veuillez fermer la fenêtre avant de partir", "Votre commande a été envoyée", "Réessayer", "Plus de papier"]
FORMATS = {
    "a.csv": delimited,
    "a.tsv": lambda rows: delimited(rows, "\t"),
    "a.xlsx": lambda rows: workbook(Sheet=rows),
    "cells.json": lambda rows: json.dumps(rows),
    "records.json": lambda rows: json.dumps([dict(zip(rows[0], row, strict=True)) for row in rows[1:]]),
    "a.parquet": lambda rows: parquet([dict(zip(rows[0], row, strict=True)) for row in rows[1:]]),
}


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    "rows",
    [
        [("Identifier", "Source phrase", "Translation"), *KEYED],
        [("Schlüssel", "Vorlage", "Fassung"), *KEYED],
        [("#", "English copy", "German copy"), *NUMBERED],
        [("German version", "English version"), *BACKWARDS],
        [("Source", "Target"), *BACKWARDS],
        [("Source", "English", "Target"), *KEYED],
    ],
    ids=lambda rows: "-".join(rows[0]),
)
def test_the_columns_contents_overrule_or_complete_a_header(inspected, name, rows):
    assert kept(inspected({name: FORMATS[name](rows)})) == PAIRS


@pytest.mark.parametrize(("heading", "language"), [("ID", "id"), ("No", "nb"), ("Nr", "nr"), ("id", "id")])
def test_a_column_of_row_numbers_is_no_language(inspected, heading, language):
    rows = [(heading, "Source", "Target"), (1, "Good morning", "Selamat pagi"), (2, "Thank you", "Terima kasih")]

    assert kept(inspected({"a.csv": delimited(rows)}, ("en", language))) == [row[1:] for row in rows[1:]]


@pytest.mark.parametrize("rows", [NUMBERED, KEYED, BACKWARDS, [(*pair, "approved") for pair in PAIRS]])
def test_a_table_without_a_header_is_read_by_its_languages(inspected, rows):
    assert kept(inspected({"a.csv": delimited(rows)})) == PAIRS


@pytest.mark.parametrize("row", [("Reference", "Quelle"), ("English", "Deutsch"), ("Translation", "Übersetzung")])
@pytest.mark.parametrize("place", [1, 3])
def test_a_row_of_data_that_reads_like_a_header_is_data(inspected, row, place):
    rows = [*PAIRS[:place], row, *PAIRS[place:]]

    assert kept(inspected({"a.tsv": delimited(rows, "\t")})) == rows


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([(key, german) for key, _, german in KEYED], "column 1 holds keys"),
        ([(english, number) for number, english, _ in NUMBERED], "column 2 holds numbers"),
        ([(*pair, f"{pair[1]}!") for pair in PAIRS] * 3, "two columns of translations"),
        ([("Cat", "Minou", "Mieze"), ("Dog", "Toutou", "Wauwau"), ("Ox", "Bœuf", "Ochs")], "more than two columns"),
        ([(english, french) for (english, _), french in zip(PAIRS, FRENCH, strict=True)] * 9, "not in the target"),
    ],
)
def test_a_table_that_does_not_settle_it_shows_its_columns_and_the_setting(inspected, rows, cause):
    files = {"a.tsv": delimited(rows, "\t")}
    with pytest.raises(InputError, match=rf"a.tsv:1: .*{cause}.* Its columns are 1 .*`columns: \[SOURCE, TARGET\]`"):
        inspected(files)

    assert inspected(files, columns=[1, 2]).findings().pairs == len(rows)


def test_the_layout_is_shown_with_the_columns_that_are_not_read(inspected):
    (layout,) = inspected({"a.csv": delimited([("Key", "English", "German"), *KEYED])}).findings().layouts

    assert layout.endswith(
        "column 2 'English' is the source and column 3 'German' the target, by their headings. "
        "Not read: column 1 'Key' (keys)."
    )


def test_every_list_of_a_json_file_is_read_or_counted(inspected):
    records = [{"en": english, "de": german} for english, german in PAIRS]
    document = {"authors": ["A", "B"], "train": records[:2], "more": {"test": records[2:]}}

    found = inspected({"a.json": json.dumps(document)})

    assert (kept(found), found.findings().left_out) == (PAIRS, {"other_lists": 2})


def test_every_sheet_is_read_or_counted(inspected):
    cover = [("Client", "Example Ltd"), ("Due", "Friday")]

    found = inspected({"a.xlsx": workbook(Cover=cover, One=[("en", "de"), *PAIRS[:1]], Two=PAIRS[1:])})

    assert (kept(found), found.findings().left_out) == (PAIRS, {"other_sheets": 2})


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_error_values_are_left_out_unless_they_are_translated(inspected, name):
    rows = [*PAIRS, ("Print", "#N/A"), ("#REF!", "Drucken"), ("#N/A", "#REF!"), ("Go", "#NV"), ("#VALUE!", "#WERT!")]

    found = inspected({name: FORMATS[name](rows)})

    assert (kept(found), found.findings().left_out) == ([*PAIRS, rows[-1]], {"error_cell": 4})


def test_a_flood_of_blank_lines_is_counted_and_shifts_no_line_number(inspected):
    found = inspected({"a.tsv": "\n" * 5_000 + delimited(PAIRS, "\t")}).findings()

    assert (found.kept, found.dropped["empty"] + found.left_out["blank"]) == (4, 5_000)
    assert found.examples["kept"][0]["line"] == 5_001


@pytest.mark.parametrize("rows", [2, 5, 40])
def test_a_column_of_credits_is_no_translation_even_beside_sentences_of_one_length(inspected, rows):
    pairs = [(f"我有{n}本书。", f"I have {n} books here.") for n in range(10, 10 + rows)]
    credited = [
        (*pair, f"CC-BY 2.0 (France) Attribution: example.org #{7**n} (user{n})") for n, pair in enumerate(pairs)
    ]

    assert kept(inspected({"a.tsv": delimited(credited, "\t")}, ("zh", "en"))) == pairs


@pytest.mark.parametrize("columns", [{}, {"columns": [1, 2]}])
@pytest.mark.parametrize("header", ["src,value", "text_a,text_b", "Column 1,Column 2", "0,1", "A,B", "Vorlage,Fassung"])
def test_headings_that_name_no_language_are_no_pair(inspected, header, columns):
    assert kept(inspected({"a.csv": f"{header}\n{delimited(PAIRS)}"}, **columns)) == PAIRS


def test_an_export_that_has_only_such_headings_gives_no_pair(inspected):
    assert kept(inspected({"a.csv": "src,value\n", "b.csv": delimited(PAIRS)})) == PAIRS


@pytest.mark.parametrize("row", [("Value", "Wert"), ("String", "Text"), ("Column 1", "Spalte 1"), ("OS:", "BS:")])
def test_a_first_pair_of_such_words_is_kept(inspected, row):
    assert kept(inspected({"a.csv": delimited([row, *PAIRS])})) == [row, *PAIRS]


@pytest.mark.parametrize("columns", [{}, {"columns": [1, 2]}])
@pytest.mark.parametrize("row", [("en", "de"), ("en", "fr"), ("source", "target")])
@pytest.mark.parametrize(("place", "gap"), [(1, ""), (3, ""), (3, "\n")])
def test_a_row_of_tags_among_pairs_loses_none_above_it(inspected, row, place, gap, columns):
    content = delimited(PAIRS[:place], "\t") + gap + delimited([row, *PAIRS[place:]], "\t")

    assert kept(inspected({"a.tsv": content}, **columns)) == [*PAIRS[:place], row, *PAIRS[place:]]


@pytest.mark.parametrize("cover", ["Client,Example Ltd\nDue,Friday\n", "Made by:,Ann\n", "Batch,7\n\n"])
def test_a_cover_above_a_header_is_still_a_title(inspected, cover):
    assert kept(inspected({"a.csv": f"{cover}en,de\n{delimited(PAIRS)}"})) == PAIRS


def test_a_tools_marker_is_no_translation(inspected):
    missing = [
        "[NAB: NOT TRANSLATED]",
        "__STRING_NOT_TRANSLATED__",
        "TODO",
        "[TODO] Print",
        "translation missing: de.a",
    ]
    real = [("[Untranslated]", "[Not translated]"), ("TODO list", "TODO: Liste"), ("Not translated", "Nicht übersetzt")]
    rows = [*PAIRS, *real, *(("Print", marker) for marker in missing), ("Print", "[NAB: REVIEW]Drucken")]
    files = {"a.tsv": delimited(rows, "\t")}

    found = inspected(files)

    assert (kept(found), found.findings().left_out) == (PAIRS + real, {"no_translation": 5, "unapproved": 1})
    assert kept(inspected(files, unapproved=True))[-1] == ("Print", "Drucken")
