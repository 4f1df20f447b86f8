"""How each format's time and memory grow: python benchmarks/document_sizes.py [SUFFIX ...]

Each file has 5,000 and then 50,000 distinct texts, and is translated in a process of its own. A stand-in that costs
almost nothing takes the model's place, so the figures are those of parsing, checking and writing.
"""

import io
import json
import multiprocessing
import resource
import sys
import time
import zipfile
from collections.abc import Mapping

import openpyxl

from serving.documents.document import Document
from serving.documents.formats import BY_SUFFIX
from serving.settings import Languages

SIZES = 5_000, 50_000
# What comes before the entries, an entry with its number and its text, and what comes after them.
FORMATS = {
    ".po": ("", '#, python-brace-format\nmsgid "@TEXT"\nmsgstr ""\n\n', ""),
    ".xlf": (
        "<xliff><file><body>",
        '<trans-unit id="@N"><source>@TEXT <x id="1"/></source></trans-unit>\n',
        "</body></file></xliff>",
    ),
    ".ts": (
        "<TS><context><name>a</name>",
        "<message><source>@TEXT</source><translation/></message>\n",
        "</context></TS>",
    ),
    ".json": ("{", '"k@N": "@TEXT",\n', '"a": "b"}'),
    ".arb": ("{", '"k@N": "{n, plural, one {a word} other {@TEXT}}",\n', '"a": "b"}'),
    ".yml": ("en:\n", '  k@N: "@TEXT"\n', ""),
    ".xml": ("<resources>", '<string name="k@N">@TEXT <b>now</b></string>\n', "</resources>"),
    ".properties": ("", "k@N=@TEXT\n", ""),
    ".strings": ("", '/* A note */\n"k@N" = "@TEXT";\n', ""),
    ".stringsdict": (
        "<plist><dict>",
        "<key>k@N</key><dict><key>a</key><string>@TEXT</string></dict>\n",
        "</dict></plist>",
    ),
    ".xcstrings": ('{"sourceLanguage": "en", "strings": {', '"@TEXT": {},\n', '"a": {}}}'),
    ".resx": ("<root>", '<data name="k@N"><value>@TEXT</value></data>\n', "</root>"),
    ".ftl": ("", "k@N = @TEXT\n", ""),
    ".html": ("<html><body>", '<p title="A word">@TEXT <b>now</b> {{ a }}</p>\n', ""),
    ".md": ("", "@TEXT **now**\n\n", ""),
    ".mdx": ("", "<Note>\n@TEXT\n</Note>\n\n", ""),
    ".docx": ('<body xmlns="urn:w">', "<p><r><t>@TEXT</t></r></p>", "</body>"),
    ".srt": ("", "@N\n00:00:01,000 --> 00:00:02,000\n@TEXT\n\n", ""),
    ".txt": ("", "@TEXT\n", ""),
    ".csv": ("", "@TEXT,\n", ""),
    ".xlsx": ("", "@TEXT\n", ""),
}


class StandIn:
    def predict(self, signature: str, inputs: Mapping[str, list]) -> dict[str, list]:
        texts = [text.replace("word", "Wort").replace("Find", "Finde") for text in inputs["text"]]
        others = dict.fromkeys(["confidence", "match_source", "match_target", "match_score"], [0.9] * len(texts))
        return {"translation": texts, "origin": ["model"] * len(texts), **others}


def content_of(suffix: str, size: int) -> bytes:
    before, entry, after = FORMATS[suffix]
    entries = (entry.replace("@TEXT", "Find a word @N of {0}").replace("@N", str(number)) for number in range(size))
    text, file = before + "".join(entries) + after, io.BytesIO()
    if suffix == ".docx":
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("word/document.xml", text)
    elif suffix == ".xlsx":
        sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
        for line in text.splitlines():
            sheet.append([line])
        book.save(file)
    return file.getvalue() or text.encode()


def measured(suffix: str, size: int) -> dict[str, float]:
    BY_SUFFIX[suffix](Document(f"a{suffix}", content_of(suffix, 9), StandIn(), Languages("en", "de")))  # Its imports.
    document = Document(f"a{suffix}", content_of(suffix, size), StandIn(), Languages("en", "de"))
    started, before = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    BY_SUFFIX[suffix](document)
    assert document.counts["translated"] >= size, document.untranslated[:1]
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return {"seconds": round(time.process_time() - started, 2), "MB": grown // 1_000}


def main(suffixes: list[str]) -> None:
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for suffix in suffixes or FORMATS:
            print(
                json.dumps({"format": suffix} | {size: pool.apply(measured, (suffix, size)) for size in SIZES}),
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:])
