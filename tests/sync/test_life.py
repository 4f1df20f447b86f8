"""Edits, renames, deletions, syncs and kills in any order."""

import itertools
import json
import random
from contextlib import suppress
from pathlib import Path

import polib
import pytest
from lxml import etree

from components.dataset.synced import lock
from tests.sync.projects import Project
from tests.sync.samples import SAMPLES, source_of

WORDS = ("Save", "Open", "Share", "Delete the page", "Upload an image", "Back")


class Killed(BaseException):
    pass


def entries_in(name, path):
    """Reads a target without the code under test: each key's or source's text, and whether it is marked."""
    if name == "a.json":
        return {key: (text, False) for key, text in json.loads(path.read_text()).get("app", {}).items()}
    if name == "a.xml":
        return {string.get("name"): (string.text, False) for string in etree.parse(path).getroot()}
    return {entry.msgid: (entry.msgstr, entry.fuzzy) for entry in polib.pofile(path)}


class Life:
    """People write `Text N`, and the model shouts. written: the source that each text of theirs was written for."""

    def __init__(self, folder, name, chance, monkeypatch):
        self.name, self.chance, self.monkeypatch, self.numbers = name, chance, monkeypatch, itertools.count()
        self.project, self.target = Project(folder, f"en/{name}", f"{{lang}}/{name}"), folder / "de" / name
        self.sources = {self.key(): self.source() for _ in range(4)}
        entries = [(key, source, f"Text {next(self.numbers)}") for key, source in self.sources.items()]
        self.written = {text: source for _, source, text in entries}
        self.approved, self.replaced = set(), set()
        self.project.write(f"de/{name}", SAMPLES[name](entries, "de"))
        self.save()
        self.sync()

    def key(self):
        return f"key{next(self.numbers)}"

    def source(self):
        return f"{self.chance.choice(WORDS)} {'abcdefghij'[(number := next(self.numbers)) % 10]}{'x' * (number // 10)}"

    def save(self):
        self.project.write(f"en/{self.name}", source_of(self.name, self.sources.items()))

    def entry(self, key):
        return entries_in(self.name, self.target).get(self.sources[key] if self.name == "a.po" else key)

    def some_key(self):
        return self.chance.choice(sorted(self.sources))

    def removed(self, key):
        """If a source changes, is translated and goes between two syncs, no file shows that it ever existed."""
        if (
            len(self.had.get(key, ())) > 1
            and (entry := self.entry(key))
            and self.written.get(entry[0]) in self.had[key][1:]
        ):
            self.approved |= {(source, entry[0]) for source in self.had[key]}
        return self.sources.pop(key)

    def add(self):
        self.sources[self.key()] = self.source()

    def change(self):
        self.sources[key := self.some_key()] = self.source()
        self.had.setdefault(key, [""]).append(self.sources[key])

    def rename(self):
        self.sources[self.key()] = self.removed(self.some_key())

    def delete(self):
        if len(self.sources) > 1:
            self.removed(self.some_key())

    def edit(self):
        """A person translates the source that they see now, and removes the mark."""
        if not (entry := self.entry(key := self.some_key())):
            return
        text, new = self.target.read_text(), f"Text {next(self.numbers)}"
        if self.name == "a.po":
            catalogue = polib.pofile(self.target)
            found = catalogue.find(self.sources[key])
            found.msgstr, found.flags = new, []
            catalogue.save()
        else:
            old = f'"{key}": "{entry[0]}"' if self.name == "a.json" else f'"{key}">{entry[0]}<'
            self.target.write_text(text.replace(old, old.replace(entry[0], new)))
        self.written[new] = self.sources[key]
        self.replaced.add(entry[0])  # By a person, so it need not be kept.

    def approve(self):
        if (entry := self.entry(key := self.some_key())) and not self.project.needs():
            self.project.approve(lambda line: line.source == self.sources[key])
            self.approved.add((self.sources[key], entry[0]))

    def lose_the_lock(self):
        (self.project.folder / lock.NAME).unlink(missing_ok=True)

    def kill(self):
        """Stops a sync just before or after one of its files is replaced."""
        left, replace = itertools.count(self.chance.randrange(12), -1), Path.replace

        def dying(path, other):
            for step in (lambda: replace(path, other), lambda: None):
                if not next(left):
                    raise Killed
                step()

        with self.monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(Path, "replace", dying)
            self.project.sync_once()

    def sync(self):
        self.had = {key: [source] for key, source in self.sources.items()}
        standing = {key: entry for key in self.sources if (entry := self.entry(key))}
        self.project.sync()
        entries, everything = entries_in(self.name, self.target), b"".join(self.project.files().values()).decode()
        assert len(entries) == len(self.sources)
        for key, entry in standing.items():
            assert self.written.get(entry[0]) != self.sources[key] or self.entry(key)[0] == entry[0]
        for text in self.written.keys() - self.replaced:
            assert f'"{text}"' in everything

    def check(self):
        entries_in(self.name, self.target)
        for source, text in self.project.learnt():
            is_peoples = text.startswith("Text") and self.written[text] == source
            assert is_peoples or (source, text) in self.approved


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("name", ["a.json", "a.xml", "a.po"])
def test_no_persons_text_is_lost_and_no_draft_is_learnt(tmp_path, monkeypatch, name, seed):
    life = Life(tmp_path, name, chance := random.Random(seed), monkeypatch)
    steps = [life.add, life.change, life.rename, life.delete, life.approve, life.lose_the_lock]
    for step in chance.choices([*steps, *[life.edit, life.kill, life.sync] * 2], k=50):
        step()
        life.save()
        life.check()
    life.sync()
