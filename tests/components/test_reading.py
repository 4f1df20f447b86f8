import functools
import gzip
import http.server
import lzma
import unicodedata
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.corpus.hashing import source_key
from components.corpus.locate import locate
from components.corpus.streams import MAX_LINE_CHARACTERS
from components.settings import CorpusEntry, DataSettings, Job
from components.workspace.folders import Workspace
from model.errors import InputError
from serving.settings import Languages
from tests.loopback import listening

PAIRS = [('"Grüße', '"Greetings'), ("Ja.", "Yes.")]
TSV = "".join(f"{source}\t{target}\n" for source, target in PAIRS)


@pytest.fixture
def workspace(tmp_path):
    return Workspace(Job("m", Languages("de", "en"), DataSettings(()), workspace=str(tmp_path / "workspace")))


@pytest.fixture
def read(tmp_path, workspace):
    def read(**entry):
        places = {key: value for key, value in entry.items() if key in ("path", "source", "target")}
        entry |= {key: value if "://" in value else str(tmp_path / value) for key, value in places.items()}
        found = locate(CorpusEntry(**entry), workspace)
        if found.troubles:
            raise InputError(found.troubles[0].message)
        return [tuple(pair) for corpus in found.corpora for pair in corpus.pairs() if any(pair)]

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", TSV.encode()),
        ("a.anything", TSV.encode()),
        ("a.tsv", TSV.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.tsv", TSV.rstrip().encode()),
        ("a.tsv", TSV.replace("\n", "\t\n\n").replace("\t", " \t ").encode()),
        ("a.tsv", TSV.replace("\n", "\tcredit\n").encode()),
        ("a.tsv", unicodedata.normalize("NFD", TSV).encode()),
        ("a.tsv.gz", gzip.compress(TSV.encode(), mtime=0)),
        ("a.tsv.xz", lzma.compress(TSV.encode())),
    ],
    ids=["plain", "suffix", "windows", "no-last-newline", "padded", "third-column", "nfd", "gzip", "xz"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, read, name, content):
    (tmp_path / name).write_bytes(content)

    assert read(path=name) == PAIRS


def test_a_legacy_encoding_is_named_and_can_be_set(tmp_path, read):
    (tmp_path / "a.tsv").write_text(TSV, "cp1252")

    with pytest.raises(InputError, match=r"a\.tsv:1: this is not utf-8.*`encoding`"):
        read(path="a.tsv")
    assert read(path="a.tsv", encoding="cp1252") == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", b"a\tb\nno tab\n", r"a\.tsv:2: found 1 tab-separated"),
        ("a.tsv", b"a\tb\nc\td\te\n", r"a\.tsv:2: found 3 tab-separated"),
        ("a.tsv", b"a\tb\n" * 5_000 + b"\xff\tb\n", r"a\.tsv:5001: this is not utf-8"),
        ("a.tsv", b"a" * (MAX_LINE_CHARACTERS + 1), r"a\.tsv:1: the line is over"),
        ("a.tsv.gz", gzip.compress(TSV.encode())[:-12], r"a\.tsv\.gz: cannot be read"),
        ("a.zip", b"not a zip", r"a\.zip: cannot be read"),
    ],
    ids=["no-tab", "extra-tab", "bad-byte", "long-line", "cut-gzip", "bad-zip"],
)
def test_a_fault_is_told_with_its_place(tmp_path, read, name, content, message):
    (tmp_path / name).write_bytes(content)

    with pytest.raises(InputError, match=message):
        read(path=name)


def test_separators_inside_an_aligned_line_shift_nothing(tmp_path, read):
    (tmp_path / "a.de").write_text("ei\0ns\tzwei\u2028drei\x0cvier\rfünf\nsechs\n\n\n")
    (tmp_path / "a.en").write_text("one\nsix")

    assert read(source="a.de", target="a.en") == [("ei\0ns\tzwei\u2028drei\x0cvier\rfünf", "one"), ("sechs", "six")]


def test_aligned_lines_that_end_in_cr_alone_are_refused(tmp_path, read):
    for side in ("de", "en"):
        (tmp_path / f"a.{side}").write_bytes(b"1\r2\r")

    with pytest.raises(InputError, match="CR alone"):
        read(source="a.de", target="a.en")


def test_unequal_line_counts_are_both_given(tmp_path, read):
    (tmp_path / "a.de").write_text("1\n2\n3\n")
    (tmp_path / "a.en").write_text("1\n2\n")

    with pytest.raises(InputError, match=r"a\.de has 3 lines and .*a\.en has 2"):
        read(source="a.de", target="a.en")


def test_a_folder_mixes_tables_aligned_files_and_zips_and_names_what_it_skips(tmp_path, read, workspace):
    folder = tmp_path / "corpus [2026]"
    (folder / "deep").mkdir(parents=True)
    (folder / "README.txt").write_text("Not a corpus")
    (folder / "deep" / "a.tsv").write_text("a\tA\n")
    (folder / "b.deu.txt").write_text("b\n")
    (folder / "b.en.gz").write_bytes(gzip.compress(b"B\n"))
    with zipfile.ZipFile(folder / "opus.zip", "w") as archive:
        for name, text in {"c.de-en.de": "c\n", "c.de-en.en": "C\n", "c.de-en.ids": "1\n"}.items():
            archive.writestr(name, text)

    readme, ids = locate(CorpusEntry(str(folder)), workspace).notes

    assert sorted(read(path=folder.name)) == [("a", "A"), ("b", "B"), ("c", "C")]
    assert "README.txt" in readme
    assert "c.de-en.ids" in ids
    assert read(path="*/**/*.tsv") == [("a", "A")]


def test_two_globs_are_paired_by_name_and_never_by_position(tmp_path, read):
    for name in ("week1.src", "week1.tgt", "week2.src", "week2.tgt"):
        (tmp_path / name).write_text(name)
    assert read(source="*.src", target="*.tgt") == [("week1.src", "week1.tgt"), ("week2.src", "week2.tgt")]

    (tmp_path / "week1.tgt").rename(tmp_path / "week3.tgt")

    with pytest.raises(InputError, match=r"week1\.src: its other side is missing"):
        read(source="*.src", target="*.tgt")


def test_a_zip_at_a_url_is_downloaded_once(tmp_path, read):
    with zipfile.ZipFile(tmp_path / "deu-eng.zip", "w") as archive:
        archive.writestr("_about.txt", "Notes")
        archive.writestr("deu.txt", "Yes.\tJa.\tcredit\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with listening(handler) as server:
        site = f"http://127.0.0.1:{server.server_port}"
        first = read(path=f"{site}/deu-eng.zip", columns=(2, 1))
        with pytest.raises(InputError, match="HTTP 404"):
            read(path=f"{site}/missing.zip")

    assert first == read(path=f"{site}/deu-eng.zip", columns=(2, 1)) == [("Ja.", "Yes.")]


@given(st.text("abcß我1", min_size=1), st.text(" \t.,!?。“\U00010100", max_size=3))
def test_the_key_ignores_case_spaces_and_punctuation_and_nothing_else(text, noise):
    assert source_key(noise.join(text.upper()) + noise) == source_key(text) != source_key(text + "x")


def test_the_key_never_changes():
    assert source_key("Ｈello, 世界!") == 9148670028949927047
