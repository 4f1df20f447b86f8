"""YAML."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from ruamel.yaml import events

from components.corpus.locale_files.base import Known, Wanted
from components.corpus.locale_files.json_files import is_own_root
from components.corpus.locale_files.keyed import KeyedFile
from components.corpus.locale_files.outline import Node, Outline, Path
from model.errors import InputError
from serving.documents.keyed import Value
from serving.documents.yaml_resources import RAILS_SETTING, events_of, values_in

_DASH = re.compile(r"(?m)^[ \t-]*(-)\s|(-)\s")


@dataclass
class _Opened:
    """A collection that is being read, with the key of its next value and the end of its latest."""

    event: events.CollectionStartEvent
    path: Path
    start: int
    end: int
    key: events.Event | None = None
    count: int = 0


class YamlFile(KeyedFile):
    def read(self) -> None:
        self._text, roots = self.document.decoded(), list[events.ScalarEvent]()
        self._events = list(events_of(self.document, self._text))
        values = list(values_in(self.document, self._text, self._events, roots))
        if sum(isinstance(event, events.DocumentStartEvent) for event in self._events) > 1:
            raise InputError(f"{self.document.name}: it has several YAML documents. Give each a file of its own.")
        is_nested = all(value.path[1:] for value in values)
        self._has_root = len(roots) == 1 and is_nested and is_own_root(self.document, roots[0].value)
        self.paths = {".".join(path): path for value in values if (path := value.path[self._has_root :])}
        self.texts = {".".join(path): value.text for value in values if (path := value.path[self._has_root :])}
        if any(isinstance(event, events.SequenceStartEvent) for event in self._events):
            leaves = (path for path in self.outline.nodes if path not in self.outline.children)
            listed = {".".join(path): path for path in leaves if any(path[:n] in self._lists for n in range(len(path)))}
            self.listed = {key: self._text[slice(*self.outline.nodes[path][:2])] for key, path in listed.items()}
            self.paths |= listed
        anchors = set[str | None]()
        for event in (event for event in self._events if isinstance(event, events.NodeEvent)):
            if isinstance(event, events.AliasEvent) and event.anchor not in anchors:
                raise self.document.error(event.start_mark.line + 1, f"the anchor of *{event.anchor} is missing")
            anchors.add(event.anchor)

    def translatable(self, values: list[Value]) -> list[Value]:
        return [value for value in values if not RAILS_SETTING.search(".".join(value.path))]

    def wanted(self, target: Self | None, known: Known) -> dict[str, Wanted]:
        """What the target may have through an alias is not missing."""
        wanted = super().wanted(target, known)
        if not target or not any(isinstance(event, events.AliasEvent) for event in target._events):
            return wanted
        borrowed = {*target._borrowed} - {*self._borrowed}

        def is_borrowed(key: str) -> bool:
            path = self.paths.get(key, ())
            return any(path[:depth] in borrowed for depth in range(1, len(path) + 1))

        return {key: entry._replace(is_optional=entry.is_optional or is_borrowed(key)) for key, entry in wanted.items()}

    def is_spare(self, key: str, source: Self) -> bool:
        """Rails keeps a language's rules and formats among its texts."""
        return super().is_spare(key, source) or key.startswith(("i18n.", "date.", "time.", "number.", "support."))

    @cached_property
    def _borrowed(self) -> list[Path]:
        aliases = {event.end_mark.index for event in self._events if isinstance(event, events.AliasEvent)}
        leaves = (path for path, node in self.outline.nodes.items() if node.end in aliases)
        return [path[:-1] if path[-1:] == ("<<",) else path for path in leaves if path not in self.outline.children]

    @cached_property
    def outline(self) -> Outline:
        text, nodes, opened, self._lists = self._text, dict[Path, Node](), list[_Opened](), set[Path]()

        def close(path: Path, start: int, end: int) -> None:
            if opened:
                opened[-1].key, opened[-1].count, opened[-1].end = None, opened[-1].count + 1, end
            nodes[path[self._has_root :]] = Node(start, end, bool(opened and opened[-1].event.flow_style))

        for event in self._events:
            if isinstance(event, events.CollectionEndEvent):
                done = opened.pop()
                self._lists |= {done.path[self._has_root :]} if isinstance(event, events.SequenceEndEvent) else set()
                close(done.path, done.start, event.end_mark.index if done.event.flow_style else done.end)
            if not isinstance(event, events.NodeEvent):
                continue
            parent, path, start = opened[-1] if opened else None, tuple[str, ...](), event.start_mark.index
            if parent and isinstance(parent.event, events.MappingStartEvent):
                if not parent.key:
                    if isinstance(event, events.CollectionStartEvent):
                        raise self.document.error(event.start_mark.line + 1, "this key is not text")
                    parent.key = event
                    continue
                path, start = (*parent.path, getattr(parent.key, "value", "")), parent.key.start_mark.index
            elif parent:
                dash = None if parent.event.flow_style else _DASH.search(text, parent.end, start + 1)
                path, start = (*parent.path, str(parent.count)), dash.start(dash.lastindex or 0) if dash else start
            if isinstance(event, events.CollectionStartEvent):
                opened.append(_Opened(event, path, start, event.start_mark.index))
            else:
                close(path, start, start + len(text[start : event.end_mark.index].rstrip()))
        return Outline(text, {(): Node(0, len(text)), **nodes}, r"#[^\r\n]*")
