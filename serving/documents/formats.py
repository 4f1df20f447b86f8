"""The format that each suffix stands for."""

from collections.abc import Callable

from serving.documents import (
    android,
    apple_strings,
    docx,
    fluent,
    html,
    json_resources,
    markdown,
    plain_text,
    po,
    properties,
    qt,
    resx,
    stringsdict,
    subtitles,
    tables,
    xcstrings,
    xliff,
    yaml_resources,
)
from serving.documents.document import Document

MOST_BYTES = 100_000_000  # A document is held whole.
MARKDOWN = (".md", ".markdown", ".mdx")

BY_SUFFIX: dict[str, Callable[[Document], bytes]] = {
    **dict.fromkeys((".po", ".pot"), po.translate_po),
    **dict.fromkeys((".xlf", ".xliff"), xliff.translate_xliff),
    ".ts": qt.translate_qt,
    **dict.fromkeys((".json", ".arb"), json_resources.translate_json),
    **dict.fromkeys((".yaml", ".yml"), yaml_resources.translate_yaml),
    ".xml": lambda document: (xliff.translate_xliff if xliff.is_xliff(document.content) else android.translate_android)(
        document
    ),
    ".properties": properties.translate_properties,
    ".strings": apple_strings.translate_strings,
    ".stringsdict": stringsdict.translate_stringsdict,
    ".xcstrings": xcstrings.translate_xcstrings,
    **dict.fromkeys((".resx", ".resw"), resx.translate_resx),
    ".ftl": fluent.translate_fluent,
    **dict.fromkeys((".html", ".htm"), html.translate_html),
    **dict.fromkeys(MARKDOWN, markdown.translate_markdown),
    ".docx": docx.translate_docx,
    **dict.fromkeys((".srt", ".vtt"), subtitles.translate_subtitles),
    ".txt": plain_text.translate_text,
    **dict.fromkeys((".csv", ".tsv"), tables.translate_delimited),
    ".xlsx": tables.translate_xlsx,
}
