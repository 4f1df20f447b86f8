"""What a run learns from a repository's locale files."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from components.release.amending import amend
from tests.components.conftest import SMALL, served_memory
from tests.components.test_review import serving
from tests.sync.projects import Project as Repository

ZH, EN = "locales/zh.json", "locales/en.json"


@pytest.fixture
def app(project, generated, monkeypatch, tmp_path_factory):
    """A repository in the project's folder, with two approved texts, a draft, and an edited draft."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    app = Repository(project.folder, ZH, "locales/{lang}.json", ["en"], source_language="zh")
    app.model._rewrite = lambda text: dict(generated)[text].replace(".", " there.")
    app.pairs = dict(zip(("kept", "changed", "draft", "edited"), generated[500:504], strict=True))
    app.write(ZH, {key: pair.chinese for key, pair in app.pairs.items()})
    app.write(EN, {key: app.pairs[key].english for key in ("kept", "changed")})
    app.sync()
    app.write(EN, app.json(EN) | {"edited": app.pairs["edited"].english})
    app.write(ZH, app.json(ZH) | {"changed": generated[504].chinese})
    project.overrides = [*SMALL, "memory.exact=true", "data.corrections=corrections"]
    project.overrides.append(f"sync.files=[{{source: {ZH}, target: 'locales/{{lang}}.json'}}]")
    return app


def learnt_of(project, generated):
    return {*project.memory.items(), *project.trained, *project.held_out} - set(generated[:400])


@pytest.mark.parametrize("corpus", ["corpus", "[corpus, locales]", "[corpus, {path: locales, unapproved: true}]"])
def test_only_what_people_wrote_is_learnt_and_with_its_own_source(app, project, generated, corpus):
    project.run(f"data.train={corpus}")

    assert learnt_of(project, generated) == {app.pairs[key] for key in ("kept", "changed", "edited")}
    assert project.record.corrections == {"given": 1, "served": 1}


def test_another_project_that_lists_the_files_or_a_copy_learns_no_draft(app, project, generated):
    project.overrides.pop()
    project.run("data.train=[corpus, locales]")
    assert learnt_of(project, generated) == {app.pairs[key] for key in ("kept", "edited")}

    app.write(ZH, app.json(ZH) | {"changed": app.pairs["changed"].chinese})
    shutil.copytree(project.folder / "locales", project.folder / "corpus/copy")
    project.run()
    assert learnt_of(project, generated) == {app.pairs[key] for key in ("kept", "changed", "edited")}


def test_a_sync_and_a_deleted_key_give_a_run_nothing_to_do(app, project):
    project.run()
    app.sync()
    app.write(ZH, {"renamed": app.pairs["draft"].chinese})
    app.sync()

    assert project.plan().unchanged_because


def test_a_draft_is_approved_on_the_review_page(app, project, page):
    project.run()
    source, draft = app.pairs["draft"].chinese, app.json(EN)["draft"]
    with serving(project) as reviewer:
        assert "Approve it, or edit it" in json.dumps(reviewer.decide("drafts", source, draft, None, 400))
        page.goto(reviewer.page)
        expect(page.locator(".item .target")).to_have_text([draft])
        page.keyboard.type("a")
        expect(page.locator("#extent")).to_have_text("No draft is waiting.")
        reviewer.decide("drafts", source, draft, draft, 409, context="draft")

    assert app.sync()["approved"] == 1
    amend(project.workspace)
    assert served_memory(project)[source] == draft
