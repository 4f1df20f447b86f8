"""Xcode's string catalogues, which hold every language in one file."""

from collections.abc import Iterator
from typing import Self

from components.corpus.locale_files.base import Change, Known, LocaleFile, Translate, Wanted
from components.corpus.locale_files.outline import Path
from components.corpus.locale_files.plurals import with_forms
from model.errors import InputError
from serving.documents.document import line_end_of
from serving.documents.json_resources import loaded
from serving.documents.languages import target_tag
from serving.documents.xcstrings import AS_XCODE_NAMES, Node, as_xcode_writes
from serving.segments import Sense


def _units(node: Node, path: Path) -> Iterator[tuple[Path, Node]]:
    """Yields each node that has a text."""
    if "stringUnit" in node:
        yield path, node
    for name, inner in node.get("substitutions", {}).items():
        yield from _units(inner, (*path, name))
    for kind, variants in node.get("variations", {}).items():
        for name, inner in variants.items():
            yield from _units(inner, (*path, kind, name))


class XcstringsFile(LocaleFile):
    has_marks, has_sources = True, True

    def read(self) -> None:
        self._catalogue = loaded(self.document, self.document.decoded())
        self._nodes, self._paths = dict[str, Node](), dict[str, Path]()
        self._language = AS_XCODE_NAMES.get(tag := target_tag(self.document) or "", tag)
        self._wanted, self._others = dict[str, Wanted](), list[str]()
        self._reshaped = list[tuple[set[str], set[str]]]()  # The keys of a translation, and of its unlike source.
        try:
            for name, entry in self._catalogue["strings"].items():
                self._add(name, entry, entry.get("localizations", {}), self._catalogue["sourceLanguage"])
        except (KeyError, TypeError, AttributeError) as error:
            cause = f"this is no string catalogue ({error!r})"
            raise InputError(f"{self.document.name}: {cause}. Save it again with Xcode.") from None

    def _add(self, name: str, entry: Node, languages: Node, source: str) -> None:
        ours = languages.get(source) or {"stringUnit": {"value": name}}
        sources = {path: str(node["stringUnit"]["value"]) for path, node in _units(ours, (name,))}
        is_wanted = entry.get("shouldTranslate", True) and entry.get("extractionState") != "stale" and name.strip()
        theirs = languages.get(self._language, {})
        for path, node in _units(theirs, (name,)):
            key, unit = ".".join(path), node["stringUnit"]
            if not is_wanted:
                is_approved = path in sources and unit.get("value") and unit.get("state") == "translated"
                self.obsolete |= {key: (sources[path], unit["value"])} if is_approved else {}
                continue
            self._nodes[key], self._paths[key] = node, path
            self.texts[key] = "" if unit.get("state") == "new" else unit.get("value", "")
            if unit.get("state") != "translated":
                self.marks[key] = "open"
        if is_wanted and theirs and ("variations" in ours) != ("variations" in theirs):
            self._reshaped += [({".".join(path) for path, _ in _units(theirs, (name,))}, set(map(".".join, sources)))]
        for path, text in sources.items() if is_wanted else ():
            form = path[-1] * (path[-2:-1] == ("plural",))
            self._wanted[".".join(path)] = Wanted(text, Sense(name * (source in languages), form))
            self._others += [".".join(path)] * (form == "other")

    def wanted(self, target: Self | None, known: Known) -> dict[str, Wanted]:
        """A shape that the lock knows is that of an earlier source, and any other is one that a person has chosen."""
        unwanted = {key for theirs, ours in self._reshaped if theirs.isdisjoint(known) for key in ours}
        wanted = {key: entry for key, entry in self._wanted.items() if key not in unwanted}
        return with_forms(wanted, [key for key in self._others if key in wanted], self._language, self.texts)

    def is_spare(self, key: str, source: Self) -> bool:
        return True  # Xcode itself removes the keys that have gone.

    def updated(self, target: Self | None, change: Change, translate: Translate) -> Self:
        emptied = self.like(self.document.content)
        for key in change.fill & emptied._nodes.keys():
            emptied._nodes[key]["stringUnit"] = {}
        for key in change.drop:
            emptied._remove(key)
        fresh = self.like(translate(emptied._written()))
        # The translator has filled every gap, also the forms that this language does without.
        for key in fresh.texts.keys() - change.fill - self.texts.keys():
            fresh._remove(key)
        for key in self._nodes.keys() - change.fill - change.drop:
            fresh._nodes[key]["stringUnit"] = self._nodes[key]["stringUnit"]
        return fresh.like(fresh._written())

    def _remove(self, key: str) -> None:
        del self._nodes[key]["stringUnit"]

        def pruned(node: Node) -> Node:
            inner = {name: pruned(value) if isinstance(value, dict) else value for name, value in node.items()}
            node.clear()
            node.update({name: value for name, value in inner.items() if value != {}})
            return node

        pruned(self._catalogue["strings"][self._paths[key][0]]["localizations"])

    def _written(self) -> bytes:
        text = self.document.decoded()
        whole = as_xcode_writes(self._catalogue).replace("\n", line_end_of(text))
        return self.document.encoded(whole + text[len(text.rstrip()) :])
