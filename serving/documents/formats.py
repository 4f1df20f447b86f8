"""The format that each suffix stands for."""

from collections.abc import Callable

from serving.documents import android, docx, html, markdown, po, resources, subtitles, tables, xliff
from serving.documents.document import Document

MOST_BYTES = 100_000_000  # A document is held whole.

BY_SUFFIX: dict[str, Callable[[Document], bytes]] = {
    **dict.fromkeys((".po", ".pot"), po.translate_po),
    **dict.fromkeys((".xlf", ".xliff"), xliff.translate_xliff),
    **dict.fromkeys((".json", ".arb"), resources.translate_json),
    **dict.fromkeys((".yaml", ".yml"), resources.translate_yaml),
    ".xml": lambda document: (
        xliff.translate_xliff if b"<xliff " in document.content[:4_096] else android.translate_android
    )(document),
    ".properties": resources.translate_properties,
    **dict.fromkeys((".html", ".htm"), html.translate_html),
    **dict.fromkeys((".md", ".markdown"), markdown.translate_markdown),
    ".docx": docx.translate_docx,
    **dict.fromkeys((".srt", ".vtt"), subtitles.translate_subtitles),
    ".txt": subtitles.translate_text,
    **dict.fromkeys((".csv", ".tsv"), tables.translate_delimited),
    ".xlsx": tables.translate_xlsx,
}
