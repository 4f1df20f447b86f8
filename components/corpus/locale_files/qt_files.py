"""The files of Qt Linguist."""

import copy
from collections.abc import Iterator
from typing import Self

from components.corpus.formats.qt import text_in
from components.corpus.locale_files.base import Change, Known, Translate, Wanted
from components.corpus.locale_files.outline import Path
from components.corpus.locale_files.xml_files import XmlFile
from serving.documents.document import CHECK_NOTE, DRAFT_NOTE
from serving.documents.languages import require_target, target_tag
from serving.documents.plural_forms import PluralForms, count_of, qt_rule
from serving.documents.senses import qt_context
from serving.documents.xml_trees import Element, insert_before, serialized
from serving.segments import Sense


class QtFile(XmlFile):
    root_name, has_marks, has_sources = "TS", True, True

    def read(self) -> None:
        super().read()
        self._units = dict[Path, Element]()
        for path, unit, _ in self.elements():
            if unit.tag != "message" or not (source := unit.findtext("source", "")).strip():
                continue
            state = "unfinished" if (translation := unit.find("translation")) is None else translation.get("type")
            forms = unit.findall("translation/numerusform") or [translation]
            for key, form in zip(self._keys(path, unit, len(forms)), forms, strict=False):
                if state in ("obsolete", "vanished"):
                    # Of those that have gone, only the vanished ones were finished.
                    self.obsolete |= {key: (source, text_in(form))} if state == "vanished" and text_in(form) else {}
                    continue
                self._units[path], self.paths[key] = unit, path
                self.texts[key], self.sources[key] = text_in(form).strip() and text_in(form), source
                previous = tuple(filter(None, [unit.findtext("oldsource")]))
                self.marks[key] = "confirmed" if not state else "guess" if previous else "open"
                self.previous |= {key: previous} if previous else {}

    def elements(self) -> Iterator[tuple[Path, Element, Element]]:
        for context in self.root.iterchildren("context"):
            yield (name := context.findtext("name", ""),), context, context
            for unit in context.iterchildren("name", "message"):
                names = (unit.findtext("comment", ""), unit.findtext("source", "")) if unit.tag == "message" else ()
                yield (name, "\4".join(names)), unit, unit

    @staticmethod
    def _keys(path: Path, unit: Element, count: int) -> list[str]:
        name = f"{path[0]} {path[1]}".replace(" \4", "\4", 1)
        return [f"{name} [{form}]" for form in range(count)] if unit.get("numerus") == "yes" else [name]

    def wanted(self, target: Self | None, known: Known) -> dict[str, Wanted]:
        if target:
            require_target(target.document, target.root.get("language"))
        rule, wanted = qt_rule(language := self.document.language_tags[1]), {}
        forms = PluralForms(rule, language).categories(count_of(rule) or 2)
        for path, unit in self._units.items():
            context, keys = qt_context(path[0], unit.findtext("comment", "")), self._keys(path, unit, len(forms))
            for key, form in zip(keys, forms if unit.get("numerus") == "yes" else [""], strict=True):
                wanted[key] = Wanted(unit.findtext("source"), Sense(context, form), group=keys[0] * bool(form))
                self.sources[key] = wanted[key].text
        return wanted

    def drafted(self, target: Self | None, change: Change, translate: Translate) -> Self:
        emptied = self.like(self.document.content)
        emptied.root.set("language", target_tag(self.document, "_") or "")
        for path, unit in emptied._units.items():
            if change.fill.isdisjoint(self._keys(path, unit, 1)):
                continue
            theirs: Element = target._units.get(path, unit) if target else unit
            note = copy.deepcopy(theirs.find("translatorcomment"))
            for old in unit.xpath("oldsource|oldcomment|translatorcomment"):
                unit.remove(old)
            if (translation := unit.find("translation")) is None:
                continue
            for element in translation.iter():
                element.text = element.text if len(element) else None
            lines = [] if note is None else (note.text or "").split("\n")
            if kept := [line for line in lines if not line.startswith((DRAFT_NOTE, CHECK_NOTE))]:
                note.text = "\n".join(kept)
                insert_before(translation, note)
        return self.like(translate(serialized(emptied.root, self.document.content)))
