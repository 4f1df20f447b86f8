"""gettext's catalogues. The source is a template, or the catalogue of the source language."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Self

from components.corpus.locale_files.base import Change, Known, Translate, Wanted
from components.corpus.locale_files.outline import Node, Outline, OutlinedFile, Path
from serving.documents import po, po_header
from serving.documents.document import CHECK_NOTE, DRAFT_NOTE
from serving.documents.languages import is_language
from serving.documents.plural_forms import PluralForms, count_of, gettext_rule
from serving.documents.po_syntax import Message, Parser, header_fields
from serving.segments import PLURAL_FORMS, Sense

_HEADER: Path = ("",)
_OWN_NOTES = (po.FROM_MEMORY_COMMENT, f"# {DRAFT_NOTE}", f"# {CHECK_NOTE}")
_TRANSLATORS_NOTE = re.compile(r"#(?![.:,|~!])")


def _name(message: Message) -> str:
    return message.msgid if message.context is None else f"{message.context}\4{message.msgid}"


def _forms(message: Message, forms: PluralForms, count: int) -> Iterator[tuple[str, str]]:
    """Yields the key and the source of each form."""
    if message.plural is None:
        yield _name(message), message.msgid
    for form in range(count * (message.plural is not None)):
        yield f"{_name(message)} [{form}]", message.plural or "" if forms.translates_plural(form) else message.msgid


class PoFile(OutlinedFile):
    has_marks, has_sources, keeps_renamed = True, True, False

    def read(self) -> None:
        self._text, self._line_end = po.text_of(self.document)
        self._all = list(Parser(self.document.name, self._text, self.document.encoding).messages())
        self._header, self.paths = header_fields(self._all), {}
        self._messages = [message for message in self._all if message.msgid and not message.is_obsolete]
        forms = self._forms(self._header)
        for message in (message for message in self._all if message.msgid):
            path, texts = (_name(message),), message.translations
            for (key, source), text in zip(_forms(message, forms, len(texts)), texts, strict=True):
                if not message.is_obsolete:
                    self.texts[key], self.sources[key], self.paths[key] = text, source, path
                    self.marks[key] = "confirmed" if not message.is_fuzzy else "guess" if message.previous else "open"
                    if message.previous:
                        self.previous[key] = message.previous
                elif text and not message.is_fuzzy:
                    self.obsolete[key] = source, text

    def _forms(self, header: Mapping[str, str]) -> PluralForms:
        return PluralForms(header.get("plural-forms", ""), header.get("language", ""), self.document.language_tags[1])

    def wanted(self, target: Self | None, known: Known) -> dict[str, Wanted]:
        file = target or self
        is_empty = not target or not any(target.texts.values())
        fields = po_header.missing_fields(file.document, file._header, is_empty)
        header = file._header | {name.lower(): value for name, value in fields.items()}
        count = count_of(header.get("plural-forms", "")) or count_of(gettext_rule(self.document.language_tags[1])) or 2
        forms, wanted = self._forms(header), {}
        categories = forms.categories(min(count, len(PLURAL_FORMS)))
        for message in self._messages:
            context, own = message.context or "", message.translations if self._has_own_texts else [""]
            if message.plural is None:
                wanted[_name(message)] = Wanted(own[0] or message.msgid, Sense(context))
                continue
            for form, (key, source) in enumerate(_forms(message, forms, len(categories))):
                text = own[-1 if forms.translates_plural(form) else 0] or source
                wanted[key] = Wanted(text, Sense(context, categories[form]), group=_name(message))
                self.sources[key] = source
        return wanted

    @cached_property
    def _has_own_texts(self) -> bool:
        """In the source language's catalogue, a msgstr is what the program shows, and its msgid may be only a key."""
        languages, label = self.document.languages, self._header.get("language") or self.document.named_language
        return bool(languages and is_language(label, languages.source) and not is_language(label, languages.target))

    def as_asked(self, key: str, wanted: Wanted) -> str:
        return self.sources[key]

    def is_named_by_key(self, key: str) -> bool:
        return self._has_own_texts and any(map(self.texts.get, (key, f"{key.rpartition(' [')[0]} [0]")))

    def drafted(self, target: Self | None, change: Change, translate: Translate) -> Self:
        """Translates a catalogue of only these entries, under the target's header and with its translators' notes."""
        names, file = {*change.fill, *(key.rpartition(" [")[0] for key in change.fill)}, target or self
        header = file._lines(_HEADER) or self._lines(_HEADER)
        entries = [self._emptied(message, target) for message in self._messages if _name(message) in names]
        # Under a header with translations, the stated plural rule stands.
        entries += [['msgctxt "transloom"', 'msgid "-"', 'msgstr "-"']] * bool(target and any(target.texts.values()))
        text = "\n\n".join(map("\n".join, filter(None, [header, *entries]))) + "\n"
        text = re.sub(r"(?<=charset=)(?!(?i:utf-8)\b)[\w.-]+", "UTF-8", text, count=1)  # Another may lack a letter.
        return type(self)(self.document.like(translate(text.replace("\n", file._line_end).encode()), "utf-8"))

    def _emptied(self, message: Message, target: Self | None) -> list[str]:
        lines, path = self._lines((_name(message),)), (_name(message),)
        lines = lines[: len(lines) - 1 - message.extent[2] + message.extent[1]]
        notes = (target._lines(path) if target and path in target.outline.nodes else None) or lines
        notes = [line for line in notes if _TRANSLATORS_NOTE.match(line) and not line.startswith(_OWN_NOTES)]
        lines = [re.sub(r"^(#,.*?|#), *fuzzy\b", r"\1", line) for line in lines if not line.startswith("#|")]
        lines = [line for line in lines if not _TRANSLATORS_NOTE.match(line)]
        return [*notes, *lines, 'msgstr ""' if message.plural is None else 'msgstr[0] ""']

    def _lines(self, path: Path) -> list[str]:
        node = self.outline.nodes.get(path)
        return self._text[node.start : node.end].split("\n") if node else []

    def updated(self, target: Self | None, change: Change, translate: Translate) -> Self:
        if not target:
            return self.drafted(None, change, translate)
        named: set[Path] = {(name,) for key in change.fill for name in (key, key.rpartition(" [")[0])}
        filled = (named & self.outline.nodes.keys()) - {_HEADER}
        fresh = self.drafted(target, change, translate) if filled else None
        gone = {target.paths[key] for key in change.drop} - {*self.outline.nodes}
        gone |= {(f"#~{name}",) for (name,) in filled} & {*target.outline.nodes}  # gettext refuses both at once.
        result = target.like(target.encoded(target.outline.without(gone))) if gone else target
        if not fresh:
            return result
        filled |= {_HEADER} if fresh._header != result._header else set()
        pieces, nodes, position = list[str](), dict[Path, Node](), 0
        for path in dict.fromkeys([_HEADER, *self.outline.nodes]):  # The drafts, among the places of the other entries.
            pieces.append("\n".join(fresh._lines(path)) if path in filled else "-")
            nodes[path], position = Node(position, position + len(pieces[-1])), position + len(pieces[-1]) + 2
        text = result.outline.with_nodes(Outline("\n\n".join(pieces), nodes), filled)
        is_recoded = fresh._header.get("content-type") != result._header.get("content-type")
        document = result.document.like(b"", "utf-8") if is_recoded else result.document
        return type(self)(document.like(document.encoded(text.replace("\n", result._line_end)), document.encoding))

    def encoded(self, text: str) -> bytes:
        return self.document.encoded(text.replace("\n", self._line_end))

    def line_of(self, key: str) -> int:
        return self._by_name[self.paths[key][0]].line

    @cached_property
    def _by_name(self) -> dict[str, Message]:
        return {_name(message): message for message in self._messages}

    @cached_property
    def outline(self) -> Outline:
        """An entry begins with the first comment after the entry before it."""
        starts = [0, *(found.end() for found in re.finditer("\n", self._text + "\n"))]
        nodes, before = dict[Path, Node](), 0
        for message in self._all:
            first, last = message.extent[0] - 1, message.extent[2]
            if first < before:
                raise self.document.error(first + 1, "two entries share this line", "`msgcat` mends that")
            while first > before and self._text.startswith("#", starts[first - 1]):
                first -= 1
            nodes["#~" * message.is_obsolete + _name(message),], before = Node(starts[first], starts[last] - 1), last
        return Outline(self._text, nodes)
