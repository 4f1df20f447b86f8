"""JSON and ARB."""

import json
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

import orjson

from components.corpus.locale_files.keyed import KeyedFile
from components.corpus.locale_files.outline import Node, Outline, Path
from model.errors import InputError
from serving.documents.document import Document
from serving.documents.json_resources import COMMENT_KEYS, TOKEN, loaded, without_notes
from serving.documents.keyed import Value
from serving.documents.languages import is_language
from serving.documents.senses import is_language_root
from serving.unpacking import MOST_NESTING


def is_own_root(document: Document, key: str) -> bool:
    """Whether a file's only key names one of its two languages."""
    tags = vars(document.languages).values() if document.languages else ()
    return is_language_root(key := key.lstrip(":")) and any(is_language(key, tag) for tag in tags)


class JsonFile(KeyedFile):
    def read(self) -> None:
        self._text, self.paths, value = self.document.decoded(), {}, None
        with suppress(ValueError):
            value = orjson.loads(self._text if self._text.strip() else "{}")
        value = loaded(self.document, self._text) if value is None else value  # This one names the fault.
        if not isinstance(value, dict | list):
            raise InputError(f"{self.document.name}: this JSON has no keys. Give an object of texts.")
        roots = list(value) if isinstance(value, dict) and len(value) == 1 else []
        self._has_root = any(isinstance(value[key], dict) and is_own_root(self.document, key) for key in roots)
        self.listed: dict[str, str] = {}
        self._add(value[roots[0]] if self._has_root else value, (), "", False)

    def _add(self, collection: Any, path: Path, prefix: str, is_listed: bool) -> None:
        if len(path) > MOST_NESTING:
            loaded(self.document, self._text)
        is_object, texts, paths = isinstance(collection, dict), self.texts, self.paths
        is_listed |= not is_object
        for name, value in collection.items() if is_object else ((str(n), item) for n, item in enumerate(collection)):
            if name.startswith(COMMENT_KEYS):
                continue
            if type(value) is str:
                texts[key := prefix + name] = value
                paths[key] = (*path, name)
            elif isinstance(value, dict | list):
                self._add(value, (*path, name), f"{prefix}{name}.", is_listed)
                continue
            if is_listed:
                self.listed[prefix + name], paths[prefix + name] = json.dumps(value, ensure_ascii=False), (*path, name)

    def translatable(self, values: list[Value]) -> list[Value]:
        return without_notes(values)

    def is_spare(self, key: str, source: Self) -> bool:
        """A message that is still there may have notes of the translator's own."""
        has_parent = (parent := self.paths[key][:-1]) and parent in source.outline.nodes
        return super().is_spare(key, source) or bool(has_parent and key not in self._wanted[0] and self.texts[key])

    def companions(self, path: Path) -> list[Path]:
        return [(*path[:-1], f"@{path[-1]}")]

    @cached_property
    def outline(self) -> Outline:
        text, nodes = self._text, dict[Path, Node]()
        opened = list[list[Any]]()  # For each collection: its member's key or index, and where that begins.
        previous = 0
        for token in TOKEN.finditer(text):
            if token[2]:
                opened[-1][:] = json.loads(token[1]), token.start()
            elif token[0] in "[{":
                opened.append([0 if token[0] == "[" else None, token.end()])
            elif token[0] in ",]}":
                name, start = opened[-1]
                if member := text[start : token.start()].strip() if name is not None else "":
                    start = text.index(member[0], start)
                    path = tuple(str(collection[0]) for collection in opened)
                    nodes[path[self._has_root :]] = Node(start, start + len(member), True)
                opened[-1][:] = name + 1 if isinstance(name, int) else None, token.end()
                opened = opened if token[0] == "," else opened[:-1]
            previous = token.end()
        return Outline(text, {(): Node(0, previous), **nodes})
