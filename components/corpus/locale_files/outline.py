"""Removes, adds and replaces the entries of a file in its own text, whatever its syntax."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from components.corpus.locale_files.base import Change, LocaleFile, Translate
from serving.documents.document import line_end_of, line_finder, spliced

type Path = tuple[str, ...]
type Edit = tuple[int, int, str]

_SPACE, _SPACE_OR_COMMA = re.compile(r"\s*"), re.compile(r"[\s,]*")


class Node(NamedTuple):
    """Where an entry or a group of entries stands, from its key to the end of its value."""

    start: int
    end: int
    has_commas: bool = False  # Between itself and its siblings.


@dataclass
class Outline:
    """A file's nodes, with siblings in their order. Only a file without a root lacks the empty path.

    comment: a pattern for one comment. indented: one for what follows the indentation inside a node.
    """

    text: str
    nodes: dict[Path, Node]
    comment: str = "(?!)"
    indented: str = r"[^\r\n]"

    @cached_property
    def children(self) -> dict[Path, list[Path]]:
        found = defaultdict[Path, list[Path]](list)
        for path in sorted(filter(None, self.nodes), key=self.nodes.__getitem__):
            found[path[:-1]].append(path)
        return dict(found)

    @cached_property
    def _neighbours(self) -> dict[Path, tuple[Path | None, Path | None]]:
        return {
            path: (before, after)
            for paths in self.children.values()
            for before, path, after in zip([None, *paths], paths, [*paths[1:], None], strict=False)
        }

    def without(self, paths: Collection[Path]) -> str:
        edits = list[Edit]()
        for parent in {path[:-1] for path in paths}:
            siblings, runs = self.children[parent], list[tuple[int, int, Path, Path]]()
            gap = _SPACE_OR_COMMA if self.nodes[siblings[0]].has_commas else _SPACE
            for path in (path for path in siblings if path in paths):
                start, end = self._extent(path)
                is_joined = runs and gap.fullmatch(self.text, runs[-1][1], start)
                runs.append(((run := runs.pop())[0], end, run[2], path) if is_joined else (start, end, path, path))
            for start, end, first, last in runs:
                before, after = self._gap_before(start, gap), gap.match(self.text, end)[0]  # type: ignore[index]
                is_wider_before = first == siblings[0] or before.count("\n") > after.count("\n")
                goes_on = last != siblings[-1] and is_wider_before
                edits.append((start, end + len(after), "") if goes_on else (start - len(before), end, ""))
        return spliced(self.text, edits)

    def with_nodes(self, fresh: Self, paths: Collection[Path]) -> str:
        """Returns the text with these nodes as `fresh` has them. A new one follows its neighbour there."""
        line_end = line_end_of(self.text if "\n" in self.text else fresh.text)
        if () in fresh.nodes and () not in self.children:
            return fresh.text if paths else self.text

        def outermost(path: Path) -> Path:
            return next((path[:depth] for depth in range(1, len(path)) if path[:depth] not in self.children), path)

        edits, added = list[Edit](), defaultdict[Path, set[Path]](set)
        for path in set(map(outermost, paths)):
            if node := self.nodes.get(path):
                moved = fresh._moved(path, *fresh.nodes[path][:2], self._indent(path))
                edits.append((node.start, node.end, moved))
            else:
                added[path[:-1]].add(path)
        for parent, new in added.items():
            edits += self._insertions(fresh, parent, new)
        return spliced(self.text, [(start, end, re.sub("\r?\n", line_end, new)) for start, end, new in edits])

    def _insertions(self, fresh: Self, parent: Path, new: set[Path]) -> Iterator[Edit]:
        runs, before = defaultdict[Path | None, list[Path]](list), None
        for path in fresh.children[parent]:
            if path in new:
                runs[before].append(path)
            elif path in self.nodes:
                before = path
        for before, paths in runs.items():
            if not (neighbour := before or next(iter(self.children.get(parent, ())), None)):
                whole = "\n".join(fresh.text[slice(*fresh._extent(path))] for path in paths)
                yield len(self.text.rstrip()), len(self.text), "\n" * bool(self.text.strip()) + whole + "\n"
                continue
            indent, (start, end) = self._indent(neighbour), self._extent(neighbour)
            if before:  # A Fluent attribute stands deeper than the value before it.
                indent += fresh._indent(paths[0])[len(fresh._indent(before)) :] * (not fresh.nodes[before].has_commas)
            texts = [fresh._moved(path, *fresh._extent(path), indent) for path in paths]
            gaps = [self._separator(neighbour, fresh, path, indent) for path in paths]
            if before:
                yield end, end, "".join(gap + text for gap, text in zip(gaps, texts, strict=True))
            else:
                following = fresh._neighbours[paths[-1]][1] or paths[-1]
                gaps = [*gaps[1:], self._separator(neighbour, fresh, following, indent)]
                yield start, start, "".join(text + gap for gap, text in zip(gaps, texts, strict=True))

    def _separator(self, neighbour: Path, fresh: Self, path: Path, indent: str) -> str:
        """Returns what stands before a new node: the source's blank lines, and the target's indentation."""
        node, blank_lines = self.nodes[neighbour], fresh._gap_before(fresh._extent(path)[0], _SPACE).count("\n")
        own = self._gap_before(node.start, _SPACE)
        if node.has_commas and "\n" not in own:
            return "," + (own or " " * (": " in self.text[node.start : node.end]))
        return "," * node.has_commas + "\n" * max(blank_lines, 1) + indent

    def _moved(self, path: Path, start: int, end: int, indent: str) -> str:
        own, text = self._indent(path), self.text[start:end]
        return text if own == indent else re.sub(rf"\n{own}(?={self.indented})", f"\n{indent}", text)

    def _indent(self, path: Path) -> str:
        start = self.nodes[path].start
        lead = self.text[max(start - 200, 0) : start].rpartition("\n")[2]
        return re.match(r"[-\s]*", lead)[0].replace("-", " ")  # type: ignore[index]  # YAML's dashes indent too.

    def _gap_before(self, start: int, gap: re.Pattern[str]) -> str:
        first = start
        while first and gap.fullmatch(self.text[first - 1]):
            first -= 1
        return self.text[first:start]

    def _extent(self, path: Path) -> tuple[int, int]:
        """Takes in the node's own comments. One that stands before several nodes is none of theirs."""
        (start, end, _), (before, after) = self.nodes[path], self._neighbours[path]
        if beside := re.compile(rf"[ \t]*(?:{self.comment})(?=[ \t]*(?:[\r\n]|\Z))").match(self.text, end):
            end = beside.end()
        floor = self.nodes[before].end if before else self.nodes.get(path[:-1], Node(0, 0)).start
        above = re.compile(rf"(?m)^[ \t]*((?:(?:{self.comment})[ \t]*\r?\n[ \t]*)++)\Z").search(self.text, floor, start)
        heads_several = after and re.fullmatch(r"[ \t\r]*\n?[ \t]*", self.text[end : self.nodes[after].start])
        return above.start(1) if above and not heads_several else start, end


class OutlinedFile(LocaleFile):
    """A file whose new entries are cut from a translation of the whole source."""

    paths: dict[str, Path]  # Of the node that holds each key.

    @cached_property
    def outline(self) -> Outline:
        raise NotImplementedError

    def encoded(self, text: str) -> bytes:
        return self.document.encoded(text)

    def drafted(self, target: Self | None, change: Change, translate: Translate) -> Self:
        return self.like(translate(self.document.content))

    def companions(self, path: Path) -> list[Path]:
        """Returns the nodes that only describe this one."""
        return []

    def joined(self, fresh: Self, paths: set[Path]) -> Self:
        return self.like(self.encoded(self.outline.with_nodes(fresh.outline, paths)))

    def line_of(self, key: str) -> int:
        return self._line_at(self.outline.nodes[self.paths[key]].start)

    @cached_property
    def _line_at(self) -> Callable[[int], int]:
        return line_finder(self.outline.text)

    def updated(self, target: Self | None, change: Change, translate: Translate) -> Self:
        fresh = self.drafted(target, change, translate) if change.fill or not target else None
        if not target:
            assert fresh is not None
            return fresh
        filled = {key: fresh.paths[key] for key in change.fill if key in fresh.paths} if fresh else {}
        # A key that the target nests otherwise than the source is written as the source has it.
        unwanted = change.drop | {key for key, path in filled.items() if target.paths.get(key, path) != path}
        while gone := target._removable(unwanted, self):  # A key may stand twice.
            target = target.like(target.encoded(target.outline.without(gone)))
        return target.joined(fresh, set(filled.values())) if fresh else target

    def _removable(self, keys: set[str], source: Self) -> set[Path]:
        """Returns the outermost nodes that hold no other key, and that the source does not have."""
        staying = (path for key, path in self.paths.items() if key not in keys and key in self.texts)
        kept = {path[:depth] for path in staying for depth in range(len(path) + 1)}

        def outermost(path: Path) -> Path:
            above = (path[:depth] for depth in range(1, len(path)))
            return next((one for one in above if one not in kept and one not in source.outline.children), path)

        found = {outermost(path) for key in keys if (path := self.paths.get(key)) and path not in kept}
        return found | {other for path in found for other in self.companions(path) if other in self.outline.nodes}
