"""Documents through an untrained export, and through the command."""

import json
import re
import shutil
import subprocess

import numpy as np
import polib
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from markdown_it import MarkdownIt

from pipeline import api
from serving.engines.session import LoadedModel
from serving.memory.choosing import memory_of
from serving.savedmodel.replacing import with_memory
from serving.segments import Sense
from serving.version import VersionFolder
from tests.documents.translators import translated

WORDS = st.sampled_from(["tea", "She likes it", "我爱你", "2 cups"])
INLINE = st.recursive(
    WORDS | st.just("run `a*b`"),
    lambda inner: st.builds(
        str.format, st.sampled_from(["{} **{}** x", "{} _{}_ x", "{} [{}](u) x", "{}\n{}"]), inner, inner
    ),
    max_leaves=4,
)
BLOCKS = st.builds(str.format, st.sampled_from(["{}", "# {}", "- {}", "1. {}", "> {}", "```\n{}\n```"]), INLINE)


@given(st.lists(BLOCKS, min_size=1, max_size=3))
def test_a_markdown_file_keeps_its_structure(loaded, blocks):
    def structure(text):
        return re.findall(r"(?s)<code>.*?</code>|<[^<>]*>", MarkdownIt().render(text))

    text = "\n\n".join(blocks)
    result, counts = translated("a.md", text, loaded)

    assert structure(result) == structure(text)
    assert (result != text) == ("translated" in counts)


@given(
    st.lists(st.sampled_from(["1. ", "- ", "## ", "> ", ""]), min_size=2, max_size=3),
    st.sampled_from(["a [b c](u) d", "tea"]),
)
def test_markdown_in_a_row_keeps_its_markers_and_links(loaded, markers, line):
    (output,) = loaded.predict("serving_default", {"text": ["\n".join(marker + line for marker in markers)]})[
        "translation"
    ]

    for marker, translation in zip(markers, output.split("\n"), strict=True):
        assert translation.startswith(marker)
        assert re.findall(r"\[|\]\(u\)|\]", translation) == re.findall(r"\[|\]\(u\)", line)


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="It needs GNU gettext.")
def test_public_catalogues_come_back_passing_msgfmt(loaded, shared_data):
    for path in (shared_data / "formats").glob("*.po"):
        catalogue = polib.pofile(str(path))
        del catalogue[60:]
        for entry in catalogue:
            entry.msgstr, entry.msgstr_plural = "", dict.fromkeys(entry.msgstr_plural, "")

        result, counts = translated("a.po", str(catalogue), loaded, catalogue.metadata["Language"])

        # msgfmt passes over fuzzy entries unless it is told to use them.
        done = subprocess.run(
            ["msgfmt", "--check", "--use-fuzzy", "-o-", "-"], input=result.encode(), capture_output=True
        )
        assert done.returncode == 0, done.stderr
        assert len(polib.pofile(result).untranslated_entries()) == counts.get("skipped", 0) < 5  # It writes any byte.
        assert counts["translated"] > 40


def test_public_xliff_files_come_back_with_every_code(loaded, shared_data):
    for path in (shared_data / "formats").glob("*.xlf"):
        root = etree.parse(path).getroot()
        etree.strip_elements(root, "{*}target")
        language = root.get("trgLang") or root.find("{*}file").get("target-language") or "de"

        result = etree.fromstring(translated("a.xlf", etree.tostring(root), loaded, language)[0])

        targets = list(result.iter("{*}target"))
        assert targets
        for target in targets:
            ours, theirs = (
                sorted((code.tag, *code.items()) for code in side.iterdescendants())
                for side in (target, target.getprevious())
            )
            assert ours == theirs


@pytest.mark.slow
def test_a_folder_goes_on_past_a_broken_file_and_no_input_is_overwritten(exported, embedded, transloom, tmp_path):
    files = {
        "a/ok.json": '{"a": "我爱你", "b": "12"}',
        "bad.json": "{",
        "t.csv": "Key,Chinese,English\nk.1,我,\n",
        "x.png": "",
    }
    for name, content in files.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(content)

    def run(model, out, *more, file="in", code=2):
        return transloom("translate", model, "--file", file, "--out", out, *more, cwd=tmp_path, code=code)

    local, remote = run(exported, "local"), run(embedded, "remote", "--source=zh", "--target=en", "--json")

    assert "bad.json:1: this is not JSON" in local.stderr
    assert local.stdout == "Wrote 2 file(s). Texts: 1 copied, 0 from the memory, 0 drafted, 2 translated, 0 skipped.\n"
    assert json.loads(remote.stdout)["not_documents"] == ["in/x.png"]
    assert sorted(path.name for path in (tmp_path / "local").rglob("*.*")) == ["ok.json", "t.csv"]
    for name in ("a/ok.json", "t.csv"):
        assert (tmp_path / "local" / name).read_text() == (tmp_path / "remote" / name).read_text() != files[name]
    assert "never overwritten" in run(exported, "in/a", file="in/a/ok.json").stderr
    assert "outside" in run(exported, "in/de").stderr


@pytest.mark.slow
def test_files_and_segments_get_the_translation_of_their_own_sense(exported_with_memory, transloom, tmp_path):
    base, senses = VersionFolder(exported_with_memory), [Sense("verb"), Sense("state"), Sense()]
    sides = ["开", "开", "满<br/>换箱"], ["Open", "On", "Full<br/>Change it"]
    memory = memory_of(*sides, np.ones(3, int), np.zeros(3, bool), base.manifest().served_pattern, senses).memory
    model = with_memory(base, memory, tmp_path / "2").path
    lines = "".join(json.dumps({"text": "开", "context": context}) + "\n" for context in ("verb", "state", "door"))

    answers = map(json.loads, transloom("translate", model, "--segments", stdin=lines).stdout.splitlines())

    expected = [("verb", "Open", "memory"), ("state", "On", "memory"), ("door", "On", "draft")]
    assert [(row["context"], row["translation"], row["origin"]) for row in answers] == expected
    translator = api.Translator(model)
    assert [row.translation for row in translator.segments([api.Segment("开", "verb"), {"text": "开"}])] == [
        "Open",
        "On",
    ]
    unit = '<trans-unit id="1"><source>满<x id="1" ctype="lb"/>换箱</source></trans-unit>'
    result, counts = translated("a.xlf", f"<xliff><file><body>{unit}</body></file></xliff>", LoadedModel(model), "en")
    assert ('Full<x id="1" ctype="lb"/>Change it' in result, counts) == (True, {"from_memory": 1})
