"""An i18next and an Android project in git, with three targets and two branches that both sync."""

import subprocess

import pytest

from components.dataset.synced import lock
from components.dataset.synced.repository import Repository
from tests.sync.projects import Project
from tests.sync.samples import SAMPLES, source_of

TARGETS = ("de", "fr", "pt-BR")
LAYOUTS = {
    "a.json": ("web/locales/en/a.json", "web/locales/{lang}/a.json", TARGETS),
    "a.xml": ("res/values/a.xml", "res/values-{lang}/a.xml", ("de", "fr", "pt-rBR")),
}
WORDS = ("apple", "bread", "cheese", "dates", "eggs", "figs", "grapes", "honey", "ice", "jam", "kale", "lime")


@pytest.mark.parametrize("attributes", ["transloom.lock merge=union\n", ""], ids=["union", "plain"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_after_the_merge_each_text_is_still_whose_it_was(tmp_path, monkeypatch, tmp_path_factory, name, attributes):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.run(["git", *identity, *arguments], cwd=tmp_path, capture_output=True, text=True)

    def commit(branch):
        project.sync()
        assert [
            git(*step).returncode for step in (["checkout", "-B", branch], ["add", "-A"], ["commit", "-m", "-"])
        ] == [0] * 3
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("another machine")))

    source, target, folders = LAYOUTS[name]
    project, german = Project(tmp_path, source, target, TARGETS), target.format(lang="de")
    entries = [(word, f"Buy {word}") for word in WORDS]
    project.write(".gitattributes", attributes)
    project.write(source, source_of(name, entries))
    for folder in folders:
        project.write(
            target.format(lang=folder), SAMPLES[name]([(*entry, f"{entry[0]} {folder}") for entry in entries[:-1]], "")
        )
    git("init")
    commit("base")

    # The two new keys lie far apart in the files, and side by side in the lock.
    project.write(source, source_of(name, [("new_a", "Sell it"), entries[0], ("loaf", "Buy bread"), *entries[2:]]))
    project.sync()
    project.edit(german, "SELL IT", "Verkaufen")
    commit("one")
    git("checkout", "base")
    project.write(
        source,
        source_of(name, [*entries[:4], ("eggs", "Boil an egg"), *entries[6:9], ("new_b", "Rent it"), *entries[9:]]),
    )
    project.edit(german, "BUY LIME", "Limetten kaufen")
    commit("two")

    git("merge", "one")
    assert git("diff", "--name-only", "--diff-filter=U").stdout.split() == ([] if attributes else [lock.NAME])
    files = project.files()
    assert not project.needs()
    project.sync()

    assert {name for name, content in project.files().items() if content != files[name]} <= {lock.NAME}
    assert len(lines := project.read(lock.NAME).splitlines()) == 1 + 13 * len(TARGETS)
    assert lines == sorted(lines)
    own = {"Sell it": "edited", "Buy lime": "edited", "Rent it": "draft", "Boil an egg": "draft"}
    for job, folder in zip(project.jobs, folders, strict=True):
        for line in Repository(job).lines():
            if line.source in own:
                assert line.state == (own[line.source] if folder == "de" else "draft")
            else:
                assert (line.state, line.target) == ("approved", f"{line.source[4:]} {folder}")
    assert (project.savings()["reviewed"], ("Buy figs", "figs de") in project.learnt()) == (2, True)
