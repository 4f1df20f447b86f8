"""The kind of file that each suffix stands for."""

from pathlib import PurePosixPath

from components.corpus.locale_files.base import LocaleFile
from components.corpus.locale_files.fluent_files import FluentFile
from components.corpus.locale_files.json_files import JsonFile
from components.corpus.locale_files.keyed import PropertiesFile, StringsFile
from components.corpus.locale_files.po_files import PoFile
from components.corpus.locale_files.qt_files import QtFile
from components.corpus.locale_files.table_files import DelimitedFile, WorkbookFile
from components.corpus.locale_files.text_files import HtmlFile, MarkdownFile, SubtitleFile, TextFile
from components.corpus.locale_files.word_files import WordFile
from components.corpus.locale_files.xcstrings_files import XcstringsFile
from components.corpus.locale_files.xliff_files import XliffFile
from components.corpus.locale_files.xml_resources import AndroidFile, ResxFile, StringsdictFile
from components.corpus.locale_files.yaml_files import YamlFile
from serving.documents.document import Document
from serving.documents.formats import MARKDOWN
from serving.documents.xliff import is_xliff

KINDS: dict[str, type[LocaleFile]] = {
    **dict.fromkeys((".po", ".pot"), PoFile),
    **dict.fromkeys((".xlf", ".xliff"), XliffFile),
    ".ts": QtFile,
    **dict.fromkeys((".json", ".arb"), JsonFile),
    **dict.fromkeys((".yaml", ".yml"), YamlFile),
    ".xml": AndroidFile,
    ".properties": PropertiesFile,
    ".strings": StringsFile,
    ".stringsdict": StringsdictFile,
    ".xcstrings": XcstringsFile,
    **dict.fromkeys((".resx", ".resw"), ResxFile),
    ".ftl": FluentFile,
    **dict.fromkeys((".html", ".htm"), HtmlFile),
    **dict.fromkeys(MARKDOWN, MarkdownFile),
    ".docx": WordFile,
    **dict.fromkeys((".srt", ".vtt"), SubtitleFile),
    ".txt": TextFile,
    **dict.fromkeys((".csv", ".tsv"), DelimitedFile),
    ".xlsx": WorkbookFile,
}


def kind_of(name: str) -> type[LocaleFile] | None:
    return KINDS.get(PurePosixPath(name).suffix.lower())


def opened(document: Document) -> LocaleFile:
    kind = kind_of(document.name)
    assert kind is not None
    return (XliffFile if kind is AndroidFile and is_xliff(document.content) else kind)(document)
