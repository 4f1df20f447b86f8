"""A file in each format. Each entry is a key, a source and a translation, which a source file lacks."""

import io
import json
import zipfile

import openpyxl

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def _each(pattern, entries, between=""):
    return between.join(
        pattern.format(key=key, source=source, target=target, text=target or source) for key, source, target in entries
    )


def _wrapped(before, pattern, after="", between=""):
    return lambda entries, language: before.replace("LANG", language) + _each(pattern, entries, between) + after


def _xliff(entries, language):
    unit = '      <trans-unit id="{key}">\n        <source>{source}</source>\n'
    unit += "        <target>{target}</target>\n" * (language != "en") + "      </trans-unit>\n"
    stated = f' target-language="{language}"' * (language != "en")
    head = (
        f'<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">\n  <file source-language="en"{stated}>\n'
    )
    return f"{head}    <body>\n{_each(unit, entries)}    </body>\n  </file>\n</xliff>\n"


def _xliff2(entries, language):
    unit = '    <unit id="{key}">\n      <segment>\n        <source>{source}</source>\n'
    unit += "        <target>{target}</target>\n" * (language != "en") + "      </segment>\n    </unit>\n"
    stated = f' trgLang="{language}"' * (language != "en")
    head = (
        f'<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en"{stated}>\n  <file id="f">\n'
    )
    return f"{head}{_each(unit, entries)}  </file>\n</xliff>\n"


def _docx(entries, language):
    body = _each("<w:p><w:r><w:t>{text}</w:t></w:r></w:p>", entries)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", f"<w:document {WORD}><w:body>{body}</w:body></w:document>")
    return file.getvalue()


def _xlsx(entries, language):
    book = openpyxl.Workbook()
    for row in [("id", "en", "de"), *entries]:
        book.active.append([cell or None for cell in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def _json(entries, language):
    return json.dumps({"app": {key: target or source for key, source, target in entries}}, indent=2) + "\n"


def _cues(head, comma):
    def written(entries, language):
        cue = "00:00:0{0}{2}000 --> 00:00:0{0}{2}900\n{1}\n"
        return head + "\n".join(cue.format(n, target or source, comma) for n, (_, source, target) in enumerate(entries))

    return written


PO_HEAD = 'msgid ""\nmsgstr ""\n"Language: LANG\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n'
PO_HEAD += '"Plural-Forms: nplurals=2; plural=n != 1;\\n"\n'
QT = "  <message>\n    <source>{source}</source>\n    <comment>{key}</comment>\n"
PLIST = (
    "  <key>{key}</key>\n  <dict>\n    <key>NSStringLocalizedFormatKey</key>\n    <string>{text}</string>\n  </dict>\n"
)

SAMPLES = {
    "a.json": _json,
    "a.arb": _wrapped(
        '{\n  "@@locale": "LANG",\n', '  "{key}": "{text}",\n  "@{key}": {{"description": "Note"}}', "\n}\n", ",\n"
    ),
    "a.yml": _wrapped("# Texts\nLANG:\n  app:\n", "    {key}: {text}\n"),
    "a.properties": _wrapped("", "# On {key}\n{key} = {text}\n"),
    "a.strings": _wrapped("", '/* On {key} */\n"{key}" = "{text}";\n', between="\n"),
    "a.ftl": _wrapped("", "{key} = {text}\n"),
    "a.xml": _wrapped("<resources>\n", '    <string name="{key}">{text}</string>\n', "</resources>\n"),
    "a.resx": _wrapped("<root>\n", '  <data name="{key}">\n    <value>{text}</value>\n  </data>\n', "</root>\n"),
    "a.stringsdict": _wrapped("<plist>\n<dict>\n", PLIST, "</dict>\n</plist>\n"),
    "a.po": _wrapped(PO_HEAD, '\n#: app.py\nmsgid "{source}"\nmsgstr "{target}"\n'),
    "a.xlf": _xliff,
    "a.xliff": _xliff2,
    "a.ts": _wrapped(
        '<?xml version="1.0"?>\n<TS language="LANG">\n<context>\n  <name>App</name>\n',
        QT + "    <translation>{target}</translation>\n  </message>\n",
        "</context>\n</TS>\n",
    ),
    "a.csv": _wrapped("id,en,de\n", "{key},{source},{target}\n"),
    "a.tsv": _wrapped("id\ten\tde\n", "{key}\t{source}\t{target}\n"),
    "a.xlsx": _xlsx,
    "a.txt": _wrapped("", "{text}\n"),
    "a.md": _wrapped("---\nid: a\n---\n\n", "{text}\n", between="\n"),
    "a.mdx": _wrapped("import A from './a'\n\n", "- {text}\n"),
    "a.html": _wrapped('<html lang="LANG"><body>\n', "<p>{text}</p>\n", "</body></html>\n"),
    "a.srt": _cues("", ","),
    "a.vtt": _cues("WEBVTT\n\n", "."),
    "a.docx": _docx,
}


def source_of(name, entries):
    return SAMPLES[name]([(key, source, "") for key, source, *_ in entries], "en")
