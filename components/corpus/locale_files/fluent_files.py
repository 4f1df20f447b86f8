"""Project Fluent."""

from functools import cached_property
from typing import Self

from fluent.syntax import ast

from components.corpus.locale_files.base import Change, Known, Translate, Wanted
from components.corpus.locale_files.outline import Node, Outline, OutlinedFile, Path
from serving.documents.fluent import NOT_TEXT, entries_in, located
from serving.documents.messages.fluent_patterns import span_of
from serving.segments import Sense


class FluentFile(OutlinedFile):
    """A message is a node, and its entries are its value and its attributes. Terms are copied, and may be adapted."""

    def read(self) -> None:
        self._text, self.paths = self.document.decoded().replace("\r\n", "\n"), {}
        self._nodes, self._frames = dict[Path, Node](), set[str]()
        for entry in entries_in(self.document, self._text):
            if not isinstance(entry, ast.Message | ast.Term):
                continue
            is_term = isinstance(entry, ast.Term)
            name, start = "-" * is_term + entry.id.name, span_of(entry.id)[0] - is_term
            self._nodes[name,] = Node(start, start + len(self._text[start : span_of(entry)[1]].rstrip()))
            self._nodes[name, ""] = Node(start, self._text.index("=", start) + 1)
            if entry.value:
                self._add(name, (name, ""), start, entry.value, is_term)
            for attribute in entry.attributes:
                part, is_frame = attribute.id.name, is_term or bool(NOT_TEXT.fullmatch(attribute.id.name))
                self._add(f"{name}.{part}", (name, part), span_of(attribute.id)[0] - 1, attribute.value, is_frame)

    def _add(self, key: str, path: Path, first: int, pattern: ast.Pattern, is_frame: bool) -> None:
        start, end, indent = located(self._text, pattern)
        self.texts[key], self.paths[key] = self._text[start:end].replace(f"\n{indent}", "\n"), path
        self._nodes[path] = Node(first, end)
        self._frames |= {key} if is_frame else set()

    def wanted(self, target: Self | None, known: Known) -> dict[str, Wanted]:
        return {key: Wanted(text, Sense(key), is_frame=key in self._frames) for key, text in self.texts.items()}

    def is_spare(self, key: str, source: Self) -> bool:
        return key in self._frames

    def updated(self, target: Self | None, change: Change, translate: Translate) -> Self:
        """A value cannot be cut from its message, so one that goes is replaced by the source's empty one."""
        emptied = {key for key in change.drop if (key, "") in self._nodes}
        result = super().updated(target, change._replace(drop=change.drop - emptied), translate)
        return result.joined(self, {(key, "") for key in emptied}) if emptied else result

    def encoded(self, text: str) -> bytes:
        return self.document.encoded(text.replace("\n", "\r\n") if "\r\n" in self.document.decoded() else text)

    @cached_property
    def outline(self) -> Outline:
        return Outline(self._text, self._nodes, r"#(?: [^\n]*)?")
