"""The reviewer's page and its routes, on a real project whose memory is in a real version."""

import asyncio
import json
import re
import shutil
import threading
from contextlib import chdir, contextmanager
from functools import partial

import pytest
import requests
from aiohttp.test_utils import TestServer
from playwright.sync_api import expect

from components.dataset.held import HeldPair
from components.release.amending import amend
from components.workspace.correction_files import CorrectionFiles
from components.workspace.folders import Workspace
from pipeline import breach_search
from pipeline.correcting import StoredCorrections
from pipeline.reviewing import ProjectReview, placeholder_fault
from serving.engines.session import LoadedModel
from serving.files import write_json
from serving.server import corrections
from serving.server.app import Surroundings, make_application
from serving.server.model_source import ModelSource
from serving.server.registry import Models
from serving.settings import ServerSettings
from serving.version import versions_in
from tests.components.conftest import SMALL, Project
from tests.forking import running_server

OVERRIDES = [*SMALL, "memory.exact=true", "data.corrections=corrections"]
HOSTILE = "</script><img src=x onerror=alert(1)>"
ENTRIES = [
    {"source": "打开", "target": "Open", "context": "verb"},
    {"source": "打开", "target": "Opened", "context": "adjective"},
    {"source": "%d 个文件", "target": "%d file", "plural_form": "one"},
    {"source": "%d 个文件", "target": "%d files", "plural_form": "other"},
    *({"source": "关闭", "target": target} for target in ("Shut", "Close", "Close")),
    *({"source": "保存", "target": target, "context": unit} for unit, target in (("7", "Save"), ("8", "Store"))),
]
SUGGESTED = [("你好", "Hi"), (f"看 {HOSTILE}", f"See {HOSTILE}"), ("你好", "Hi"), ("关闭", "Close"), ("再见", "Bey")]


def write_lines(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


@pytest.fixture(scope="module")
def published(tmp_path_factory, generated):
    project = Project(folder := tmp_path_factory.mktemp("review"))
    project.overrides = OVERRIDES
    project.write("corpus/a.tsv", generated[:400])
    write_lines(folder / "corpus/b.jsonl", ENTRIES)
    project.write("corrections/ours.tsv", [("删除 %s", "Delete")])
    with chdir(folder):
        project.run()
    slipped = [HeldPair(f"第{n}句", f"Line {n + 1}", "/x/vendor.tsv", n, "It may have slipped.") for n in range(1, 42)]
    write_json(project.workspace.held, slipped)
    write_lines(project.workspace.suggestions, [{"source": source, "target": target} for source, target in SUGGESTED])
    return folder


@pytest.fixture
def team(published, tmp_path, monkeypatch):
    project = Project(shutil.copytree(published, tmp_path / "team"))
    monkeypatch.chdir(project.folder)
    project.overrides = OVERRIDES
    return project


@contextmanager
def serving(team, port=0, loaded=None, suggestions=None, **settings):
    """Serves the project as `m`, and one without a version as `other`. The reviewer's page needs no loaded model."""
    jobs = {"m": team.job(), "other": team.job("name=other", "languages.target=ar")}
    stored = {name: StoredCorrections(CorrectionFiles.of(Workspace(job)), team.folder) for name, job in jobs.items()}
    empty = (ModelSource(name, dict, may_wait=True, project=project) for name, project in stored.items())
    models = Models(loaded) if loaded else Models(*empty)
    reviewed = {name: ProjectReview(project) for name, project in stored.items()}
    surroundings = Surroundings(suggestions, reviewed=reviewed, fault_of=placeholder_fault)
    server = TestServer(make_application(models, ServerSettings(corrections=True, **settings), surroundings), port=port)
    (thread := threading.Thread(target=(loop := asyncio.new_event_loop()).run_forever)).start()
    try:
        asyncio.run_coroutine_threadsafe(server.start_server(), loop).result()
        yield Reviewer(str(server.make_url("")))
    finally:
        asyncio.run_coroutine_threadsafe(server.close(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class Reviewer:
    def __init__(self, root):
        self.root, self.page = root, f"{root}/review"

    def post(self, route, status=200, headers=None, **fields):
        reply = requests.post(f"{self.page}/{route}", json={"model": "m", **fields}, headers=headers)
        assert reply.status_code == status, reply.text
        return reply.json()

    def decide(self, listed, source, target, approved, status=200, **sense):
        return self.post("decisions", status, list=listed, source=source, target=target, approved=approved, **sense)

    def pairs(self, listed, **fields):
        return [(item["source"], item["target"]) for item in self.post("list", list=listed, **fields)["items"]]

    def targets(self, source):
        return sorted(target for found, target in self.pairs("memory", query=source) if found == source)


def test_decisions_show_at_once_and_alike_after_a_restart_and_once_they_are_published(team):
    def seen(reviewer):
        sources = ("你好", "再见", "关闭", "保存", "打开", "第1句", "第2句", "第3句", "删除 %s")
        counts = reviewer.post("list", list="held")["counts"]
        return {source: reviewer.targets(source) for source in sources}, counts, reviewer.pairs("held")[0]

    with serving(team) as reviewer:
        before = reviewer.post("list", list="held")["counts"]
        reviewer.decide("suggestions", "你好", "Hi", "Hi")
        reviewer.decide("suggestions", "再见", "Bey", "Bye")
        reviewer.decide("suggestions", "关闭", "Close", None)
        reviewer.decide("held", "第1句", "Line 2", "Line 2")
        reviewer.decide("held", "第2句", "Line 3", "Line 2")
        reviewer.decide("held", "第3句", "Line 4", None)
        reviewer.decide("held", "删除 %s", "Delete", "Delete %s")
        reviewer.decide("conflicts", "保存", "Save", "Store")
        for target in ("Open it", "Open up", "Open it"):
            reviewer.decide("memory", "打开", "Open", target, context="verb")
        reviewer.decide("memory", "打开", "Opened", None, context="adjective")
        at_once = seen(reviewer)
    with serving(team) as reviewer:
        restarted = seen(reviewer)
        amend(team.workspace)
        assert at_once == restarted == seen(reviewer)

    assert team.workspace.served_version() == 2
    assert at_once[0] == {
        "你好": ["Hi"],
        "再见": ["Bye"],
        "关闭": ["Close", "Shut"],
        "保存": ["Store"],
        "打开": ["Open it"],
        "第1句": ["Line 2"],
        "第2句": ["Line 2"],
        "第3句": [],
        "删除 %s": ["Delete %s"],
    }
    assert [before[name] for name in ("suggestions", "held", "conflicts")] == [4, 42, 2]
    assert at_once[1] == before | {"suggestions": 1, "held": 38, "conflicts": 1, "memory": before["memory"] + 3}


def test_conflicts_lie_within_one_sense_and_a_search_looks_at_both_sides(team):
    with serving(team) as reviewer:
        conflicts = reviewer.post("list", list="conflicts")["items"]
        by_target = reviewer.post("list", list="memory", query="%D FILE")["items"]
        total = reviewer.post("list", list="memory")["total"]
        pages = [reviewer.pairs("memory", start=start) for start in range(0, total, 20)]

        assert reviewer.pairs("memory", query="adjective") == [("打开", "Opened")]
        assert reviewer.pairs("memory", query=".*") == []
        assert reviewer.pairs("memory", start=10**6) == pages[-1]

    assert [(item["source"], item["context"]) for item in conflicts] == [("关闭", ""), ("保存", "")]
    assert conflicts[0]["translations"] == [{"target": "Close", "times": 2}, {"target": "Shut", "times": 1}]
    assert [(item["target"], item["plural_form"]) for item in by_target] == [("%d file", "one"), ("%d files", "other")]
    assert len({pair for page in pages for pair in page}) == total > 400


def test_a_bad_or_second_decision_is_refused_with_its_reason_and_changes_nothing(team):
    with team.workspace.suggestions.open("ab") as file:
        file.write(b'\n[1]\n{"source": "cut')
    with serving(team) as reviewer:
        reviewer.decide("suggestions", "再见", "Bey", None)
        before = reviewer.post("list", list="suggestions")

        broken = reviewer.decide("held", "删除 %s", "Delete", "Delete", 400)
        reviewer.decide("suggestions", "再见", "Bey", "Bye", 409)
        reviewer.decide("held", "打开", "Open", None, 409)
        reviewer.decide("memory", "打开", "Never there", None, 409)
        for approved in (" ", "x" * 200_000, 1, ["x"]):
            reviewer.decide("suggestions", "你好", "Hi", approved, 400)
        reviewer.decide("memory", "你好", "", "Hi", 400, plural_form="some")
        reviewer.post("decisions", 400, list="memory", source="关闭", target="Shut")
        for bad in ({"list": "all"}, {"start": -1}, {"start": "1"}, {"query": "x" * 501}, {"query": {}}):
            reviewer.post("list", 400, **{"list": "memory"} | bad)
        reviewer.post("list", 404, list="memory", model="none")

        assert reviewer.post("list", list="suggestions") == before
    assert broken["error"].endswith("The source has %s, and this has none.")
    assert before["unreadable"] == {"count": 2, "lines": [6, 7]}
    assert team.workspace.suggestions.read_bytes().endswith(b'\n[1]\n{"source": "cut')
    assert [file.name for file in (team.folder / "corrections").glob("*.*l")] == []


def test_a_posted_correction_that_is_held_is_listed_until_its_source_is_corrected_again(team):
    with serving(team) as reviewer:
        for target, is_listed in (("Copy", True), ("Copy %s", False)):
            requests.post(f"{reviewer.root}/corrections", json={"model": "m", "source": "复制 %s", "target": target})
            assert (("复制 %s", "Copy") in reviewer.pairs("held")) == is_listed


def test_approving_an_excluded_pair_is_not_called_a_success(team):
    team.write("excluded.tsv", [("你好", "Hi")])
    team.overrides = [*OVERRIDES, "data.exclude=excluded.tsv"]
    amend(team.workspace)

    with serving(team) as reviewer:
        assert "exclude" in reviewer.decide("suggestions", "你好", "Hi", "Hi", 400)["error"]
        assert reviewer.targets("你好") == []
        assert ("你好", "Hi") in reviewer.pairs("suggestions")


def test_the_routes_are_behind_the_key_its_models_and_the_guards_against_other_pages(team):
    (keys := team.folder / "keys").write_text("all\nlimited models=other\n")
    removal = {"list": "memory", "source": "关闭", "target": "Shut", "approved": None}
    limited = {"Authorization": "Bearer limited"}

    def refused(reviewer, status, headers):
        for route in ("list", "decisions"):
            reviewer.post(route, status, headers, **removal)

    with serving(team, api_key_file=keys) as reviewer:
        refused(reviewer, 401, {})
        refused(reviewer, 401, {"Authorization": "Bearer wrong"})
        refused(reviewer, 403, limited)
        assert requests.get(f"{reviewer.page}/models").status_code == 401
        assert [model["name"] for model in requests.get(f"{reviewer.page}/models", headers=limited).json()] == ["other"]
        assert not re.search("[\u4e00-\u9fff]|Chinese", requests.get(reviewer.page).text)
    with serving(team, cors=True) as reviewer:
        refused(reviewer, 403, {"Host": "evil.example"})
        refused(reviewer, 403, {"Origin": "https://evil.example"})
        refused(reviewer, 403, {"Origin": "http://localhost:1", "Sec-Fetch-Site": "same-site"})
        assert requests.post(f"{reviewer.page}/decisions", {"model": "m", **removal}).status_code == 403
        assert reviewer.targets("关闭") == ["Close", "Shut"]


@pytest.fixture
def with_a_glossary(team):
    team.write("terms.tsv", [("关闭", "turn off"), ("打开", "open"), ("保存", "save")])
    team.overrides = [*OVERRIDES, "decoding.glossary=terms.tsv"]
    team.run()
    return team


def breaching(reviewer):
    while reviewer.post("list", list="terms")["unchecked"]:
        pass
    return reviewer.pairs("terms")


def test_a_translation_that_breaks_the_glossary_is_listed_until_it_is_corrected_or_kept(with_a_glossary, monkeypatch):
    monkeypatch.setattr(breach_search, "SECONDS_A_TURN", 0.002)
    team = with_a_glossary
    with serving(team) as reviewer:
        assert reviewer.post("list", list="terms")["unchecked"]
        assert sorted(breaching(reviewer)) == [("保存", "Store"), ("关闭", "Close"), ("关闭", "Shut")]
        reviewer.decide("terms", "关闭", "Shut", None, 400)
        reviewer.decide("terms", "关闭", "Shut", "Shut")
        assert reviewer.targets("关闭") == ["Close", "Shut"]
        reviewer.decide("terms", "保存", "Store", "Save it", context="8")
        assert breaching(reviewer) == [("关闭", "Close")]
        reviewer.decide("terms", "关闭", "Shut", "Turn off", 409)
    amend(team.workspace)
    with serving(team) as reviewer:
        assert breaching(reviewer) == [("关闭", "Close")]
        team.write("terms.tsv", [("关闭", "close")])
        team.run()
        assert breaching(reviewer) == [("关闭", "Shut")]


def test_the_page_names_the_broken_term_and_takes_both_decisions(with_a_glossary, page, monkeypatch):
    monkeypatch.setattr(breach_search, "SECONDS_A_TURN", 0.005)
    with serving(with_a_glossary) as reviewer:
        page.goto(reviewer.page)
        page.get_by_role("button", name="Terms").click()
        expect(page.locator("#extent")).to_have_text("1 to 3 of 3", timeout=60_000)
        store, shut = (page.locator(".item", has_text=text) for text in ("Store", "Shut"))
        expect(store).to_contain_text("'保存' should be 'save'.")

        shut.get_by_role("button", name="Keep").click()
        expect(page.locator("#told")).to_have_text("Kept “Shut” for “关闭”.")
        store.press("e")
        store.get_by_role("textbox").fill("Save")
        page.keyboard.press("Control+Enter")

        expect(page.locator("#extent")).to_have_text("1 to 1 of 1", timeout=60_000)
        assert reviewer.targets("保存") == ["Save", "Save"]


@pytest.mark.slow
def test_everything_can_be_done_by_keyboard(team, page):
    told, focused, press = page.locator("#told"), page.locator(".item:focus .source"), page.keyboard.press

    def open_list(name):
        page.get_by_role("button", name=name).press("Enter")
        expect(page.locator("#extent")).to_contain_text(" of ")
        press("j")

    with serving(team) as reviewer:
        page.goto(reviewer.page)
        expect(focused).to_have_text("你好")
        page.keyboard.down("a")
        expect(told).to_have_text("Approved “Hi” for “你好”.")
        expect(focused).to_have_text(f"看 {HOSTILE}")
        page.keyboard.down("a")  # The key is still held.
        page.keyboard.up("a")
        page.keyboard.type("jjke!")
        press("Escape")
        page.keyboard.type("r")
        expect(focused).to_have_text("再见")
        press("e")
        press("Control+a")
        page.keyboard.type("Bye, jerk")  # These letters are no shortcuts in a field.
        press("Control+Enter")
        expect(page.locator(".item .source")).to_have_text([f"看 {HOSTILE}"])

        open_list("Held")
        press("a")
        expect(page.locator(".item:focus .fault")).to_contain_text("The source has %s, and this has none.")
        page.faults.clear()  # The browser logs the refusal.
        page.keyboard.type("j" * 20)
        press("Enter")
        expect(focused).to_have_text("第20句")
        expect(page.locator("#extent")).to_have_text("21 to 40 of 42")

        open_list("Conflicts")
        press("2")
        expect(focused).to_have_text("保存")
        page.keyboard.type("/打开")
        press("Enter")
        expect(page.locator(".item .tag")).to_have_text(["Context: adjective", "Context: verb"])
        expect(focused).to_have_text("打开")
        page.keyboard.type("rr")
        expect(told).to_have_text("Removed “Opened” for “打开”.")

        page.get_by_role("button", name="Add a correction").press("Enter")
        for text in ("打开", "Turn on", "switch"):
            page.keyboard.type(text)
            press("Tab")
        press("Control+Enter")
        expect(page.locator(".item .target")).to_have_text(["Turn on", "Open"])

        assert [reviewer.targets(source) for source in ("再见", "关闭")] == [["Bye, jerk"], ["Shut"]]


def test_on_a_phone_a_double_tap_decides_once_and_an_edit_outlasts_a_restart_with_keys(team, page):
    (keys := team.folder / "keys").write_text("right\n")
    sent, first = [], page.locator(".item").first
    page.on("request", lambda request: request.url.endswith("decisions") and sent.append(request))
    page.set_viewport_size({"width": 360, "height": 700})

    with serving(team) as reviewer:
        page.goto(reviewer.page)
        page.get_by_role("button", name="Held").click()
        page.locator(".item").nth(1).get_by_role("button", name="Refuse").click()
        expect(page.locator("#extent")).to_have_text("1 to 20 of 41")
        page.locator(".item").nth(1).get_by_role("button", name="Refuse").dispatch_event("click", {"detail": 2})
        page.get_by_role("button", name="Add a correction").click()
        first.get_by_role("button", name="Edit").click()
        first.get_by_label("The right translation").fill("Delete %s")
        sizes = (
            "all => all.filter(one => one.checkVisibility()).map(one => Math.min(one.offsetWidth, one.offsetHeight))"
        )
        assert min(page.locator("button, select, input, textarea").evaluate_all(sizes)) >= 44
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert len(sent) == 1
        assert not page.faults

    with serving(team, int(reviewer.root.rpartition(":")[2]), api_key_file=keys):
        first.get_by_role("button", name="Save and approve").click()
        expect(page.locator("#key")).to_be_focused()
        page.keyboard.type("right\n")
        expect(page.locator(".item:focus")).to_be_visible()
        first.get_by_role("button", name="Save and approve").evaluate("button => [button.click(), button.click()]")
        expect(page.locator("#told")).to_have_text("Approved “Delete %s” for “删除 %s”.")
        assert len(sent) == 3

        page.select_option("#model", "other")
        expect(page.locator("h1")).to_have_text("Review: Chinese to Arabic")
        expect(page.locator("#extent")).to_have_text("No pair is held.")
    page.faults.clear()  # The browser logs the 401.


@pytest.mark.slow
def test_the_playground_tells_origins_and_keeps_a_correction_through_restarts(team, page, monkeypatch):
    monkeypatch.setattr(LoadedModel, "_warm_up", lambda *_: None)
    monkeypatch.setattr(corrections, "LOOK_SECONDS", 3_600)
    (keys := team.folder / "keys").write_text("right\n")
    stored = StoredCorrections(CorrectionFiles.of(team.workspace), team.folder)
    loaded = ModelSource("m", partial(versions_in, team.workspace.serving), project=stored)
    origin, told, field = page.locator(".origin"), page.locator("#sent"), page.get_by_label("Your correction")
    send, translate = (page.get_by_role("button", name=name) for name in ("Send the correction", "Translate"))

    with serving(team, loaded=loaded) as reviewer:
        page.goto(f"{reviewer.root}/")
        page.fill("#text", "关闭")
        expect(origin).to_contain_text("A draft from your memory")
        page.get_by_role("button", name="Correct it").click()
        send.click()
        expect(origin).to_contain_text("An approved translation")
        expect(page.get_by_text("the model itself translated nothing here")).to_be_visible()
        page.fill("#text", "关闭\n保存\n找东西")
        expect(origin).to_contain_text("Of 3 lines or sentences, 1 is an approved translation and 1 is a draft")

        page.fill("#text", "找 %s")
        expect(origin).to_contain_text("Translated by the model")
        page.get_by_role("button", name="Correct it").click()
        send.click()
        expect(told).to_contain_text("Change it first")
        field.fill("Find")
        send.click()
        expect(told).to_contain_text("It is held for a reviewer")
        assert not page.faults

    port, suggestions = int(reviewer.root.rpartition(":")[2]), {"m": team.workspace.suggestions}
    with serving(team, port, loaded, suggestions, api_key_file=keys):
        translate.click()
        page.fill("#key", "right")
        expect(page.get_by_text("First set TRANSLOOM_API_KEY")).to_be_visible()
        expect(field).to_have_value("Find")
        send.click()
        expect(told).to_contain_text("The source has %s, and this has none.")
        field.fill("Find %s")
        send.evaluate("button => [button.click(), button.click()]")
        expect(told).to_contain_text("Saved.")
        assert team.workspace.suggestions.read_text().count("Find") == 1
    with serving(team, port, loaded):
        page.fill("#key", "")
        page.get_by_role("button", name="Correct it").click()
        expect(page.locator("#key")).to_be_hidden()
        page.get_by_role("button", name="Cancel").click()
        expect(field).to_be_hidden()
    page.faults.clear()  # The browser logs the refusal.


@pytest.mark.slow
def test_the_command_offers_the_page_and_serves_what_is_approved_there(team):
    flags = ["--corrections", "--suggestions", *(f"--set={override}" for override in OVERRIDES)]
    with running_server(team.folder / "job.yaml", *flags) as url:
        reviewer = Reviewer(url.partition("/v1/")[0])
        replies = [
            requests.post(f"{reviewer.root}/suggest", {"q": "找 %s", "s": target, "source": "zh", "target": "en"})
            for target in ("Find", "Find %s")
        ]
        reviewer.decide("suggestions", "找 %s", "Find %s", "Find %s")

        assert [reply.status_code for reply in replies] == [400, 200]
        assert requests.post(f"{url}:predict", json={"instances": ["找 %s"]}).json() == {"predictions": ["Find %s"]}
