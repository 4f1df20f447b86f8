"""A repository whose syncs run in this process, with a translator whose output a test can foresee."""

import json
from functools import cached_property

from components.dataset.synced.repository import Repository
from components.workspace.own_places import sync_folders
from pipeline.cli.sync import jobs_of
from pipeline.sync import syncing
from pipeline.sync.savings import savings
from pipeline.sync.translator import Translator
from tests.documents.translators import shouting


class Foreseen(Translator):
    def __init__(self, job, project):
        super().__init__(job)
        self._project = project

    def opened(self):
        self._project.loads += 1
        return self._project.model

    def version(self):
        return str(self._project.version)

    @cached_property
    def terms(self):
        return self._project.terms


class Project:
    def __init__(self, folder, source, target, targets=("de",), source_language="en", **sync):
        self.folder, self.config = folder, folder / "transloom.yaml"
        self.model, self.version, self.terms, self.loads = shouting(), 1, {}, 0
        (folder / "corrections").mkdir(parents=True, exist_ok=True)
        languages = {"source": source_language, "target": list(targets) if targets[1:] else targets[0]}
        files = [{"source": source, "target": target}]
        data = {"corrections": "corrections", "settle_seconds": 0}
        self.config.write_text(
            json.dumps({"name": "m", "languages": languages, "data": data, "sync": {"files": files, **sync}})
        )
        self.jobs = jobs_of(self.config, (), None)

    def write(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        content = json.dumps(content, indent=2, ensure_ascii=False) + "\n" if isinstance(content, dict) else content
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.folder / name).read_bytes().decode()

    def json(self, name):
        return json.loads(self.read(name))

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new, 1))

    def files(self):
        paths = (path for path in self.folder.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}

    def sync_once(self):
        return list(syncing.sync(self.jobs, lambda job: Foreseen(job, self)).locales.values())

    def sync(self):
        """Also checks that the files are then up to date, and that a second sync changes no byte and needs no model."""
        results = self.sync_once()
        assert not [fault for result in results for fault in (*result.failed, *result.untranslated)]
        files, loads = self.files(), self.loads
        assert not self.needs()
        for job in self.jobs:  # Or the second one would read no file.
            (sync_folders(job)[0] / "seal.json").unlink(missing_ok=True)
        self.sync_once()
        assert self.files() == files
        assert self.loads == loads
        return dict(+results[0].texts)

    def approve(self, is_chosen=lambda line: True):
        assert not any(result.failed for result in syncing.approve(self.jobs, is_chosen).locales.values())

    def needs(self):
        found = list(map(Repository, self.jobs))
        assert not [fault for one in found for fault in one.faults.values()]
        return {key: need for one in found for survey in one.surveys.values() for key, need in survey.needs.items()}

    def states(self):
        """The state of each source in the first locale."""
        return {line.source: line.state for line in Repository(self.jobs[0]).lines()}

    def learnt(self):
        return {line[4:6] for lines in Repository(self.jobs[0]).learnt().values() for line in lines}

    def savings(self):
        return savings(map(Repository, self.jobs))
