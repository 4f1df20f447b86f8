"""A release of each public file: a quarter of its entries is new."""

import random

import pytest

from components.dataset.synced.repository import Repository
from tests.documents.translators import careless
from tests.sync.projects import Project

pytestmark = pytest.mark.programs


@pytest.mark.parametrize("program", ["i18next", "vue", "icu", "apple", "java", "android", "rails", "gettext", "qt"])
def test_adding_entries_gives_the_texts_of_a_whole_translation(sources, program, tmp_path, monkeypatch):
    def synced(project, name, content):
        project.model = careless("ru")
        project.write(name, content)
        project.sync()
        (survey,) = Repository(project.jobs[0]).surveys.values()
        return survey

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for file in sorted((sources / program).iterdir()):
        name, target = f"en/{file.name}", "{lang}/" + file.name.replace(".pot", ".po")
        at_once, in_steps = (Project(tmp_path / file.name / way, name, target, ["ru"]) for way in ("a", "b"))
        whole = synced(at_once, name, file.read_bytes())
        source = whole.source
        singular = (key for key, entry in whole.wanted.items() if not entry.sense.plural_form)
        paths = sorted({source.paths[key] for key in singular})
        new = set(random.Random(1).sample(paths, len(paths) // 4))
        synced(in_steps, name, source.encoded(source.outline.without(new)))

        assert synced(in_steps, name, file.read_bytes()).texts == whole.texts
