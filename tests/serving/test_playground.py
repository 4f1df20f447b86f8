"""The playground and the attention page where things go wrong or are unusual, in a real browser."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from serving.client import translate
from serving.engines.session import LoadedModel
from serving.pages.attention_maps import View, attend, attention_page
from serving.savedmodel.export import export_model
from serving.savedmodel.to_ctranslate2 import write_for_the_engine
from serving.settings import DecodingSettings
from serving.version import VersionFolder
from tests.forking import running_server
from tests.serving.projects import copy_without_warm_up


@pytest.fixture(scope="module")
def root(exported, tmp_path_factory):
    base = tmp_path_factory.mktemp("two")
    for version in "12":
        copy_without_warm_up(exported, base / version)
    with running_server(base, "--versions=2") as url:
        yield url.partition("v1/")[0]


def source_rows(page):
    return page.locator(".linked .words").nth(1)


def test_a_long_text_keeps_its_spans_and_gets_the_translation_of_its_curl_line(root, loaded, page):
    text = "我爱机器学习。见 https://example.com/a 吧。" + "他们喝茶。" * 130
    page.goto(root)
    page.get_by_role("button", name="Translate").click()
    expect(page.get_by_role("status")).to_have_text("Type or paste a text in Chinese first.")

    page.fill("#text", text)

    expect(page.locator("h1")).to_have_text("Chinese to English")
    expect(page.locator(".translation")).to_have_text(next(translate(loaded, [text])))
    expect(page.locator(".spans code")).to_have_text(["Machine Learning™", "https://example.com/a"])
    expect(source_rows(page)).to_contain_text("机器学习")
    expect(page.get_by_text("are not aligned, since the text is too long")).to_be_visible()
    expect(page.locator(".alternatives mark").first).to_be_visible()
    assert page.locator(".linked").count() > 2
    assert page.locator("#other option").all_text_contents() == ["nothing", "1"]
    page.get_by_role("button", name="Copy", exact=True).click()
    expect(page.get_by_text("Copied.")).to_be_visible()


def test_a_slow_server_a_cut_off_reply_and_a_failed_alignment_are_told_plainly(root, page):
    held = []
    page.goto(root)
    page.route("**/*:predict", lambda route: held.append(route))
    page.fill("#text", "我爱你。")
    expect(page.get_by_role("status")).to_contain_text("Still waiting for the server")

    held[0].fulfill(body='{"predictions": [{"transl')
    expect(page.get_by_role("alert")).to_contain_text("answer was cut off")

    page.unroute("**/*:predict")
    page.route("**/alignment", lambda route: route.fulfill(status=503, body=json.dumps({"error": "full"})))
    page.get_by_role("button", name="Translate").click()
    expect(page.get_by_text("The word alignment could not be loaded. The server is busy.")).to_be_visible()
    expect(page.locator(".translation")).not_to_be_empty()
    expect(page.get_by_role("alert")).to_be_hidden()
    page.faults.clear()  # The browser logs the failed request.


def test_arabic_runs_right_to_left_and_hindi_words_stay_whole(root, page):
    page.goto(root)
    page.fill("#text", "في كل")
    expect(source_rows(page).locator(".word")).to_have_text(["في", "كل"])
    first, second = (word.bounding_box()["x"] for word in source_rows(page).locator(".word").all())
    assert first > second

    page.fill("#text", "हिंदी")
    expect(source_rows(page).locator(".word")).to_have_text(["हिंदी"])


def test_a_pinned_word_stays_and_back_returns_to_the_map_that_was_drawn(loaded, tmp_path, page):
    texts = ["我爱你。", f"他喝 https://example.com/{'a' * 200} 茶。"]
    (file := tmp_path / "a.html").write_text(attention_page([attend(loaded, text) for text in texts], View()))
    page.emulate_media(color_scheme="dark")
    page.goto(file.as_uri())
    page.select_option("#kind", "encoder")
    words = page.locator("#sentences section").first.get_by_role("button")

    words.nth(1).click()
    words.nth(2).hover()
    page.select_option("#head", "2")
    expect(words.nth(1)).to_have_attribute("aria-pressed", "true")
    expect(words.nth(1)).to_have_class(re.compile("shown"))

    drawn = "cells => cells.map(cell => cell.dataset.weight / cell.style.getPropertyValue('--weight'))"
    before = page.locator("td").evaluate_all("cells => cells.map(cell => cell.dataset.weight)")
    assert len({round(scale, 4) for scale in page.locator("td").evaluate_all(drawn)}) == 1
    assert max(page.locator("tbody th").evaluate_all("labels => labels.map(label => label.offsetWidth)")) < 150
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 22, 29)"
    page.goto("about:blank")
    page.go_back()
    assert [page.input_value(name) for name in ("#kind", "#head")] == ["encoder", "2"]
    assert page.locator("td").evaluate_all("cells => cells.map(cell => cell.dataset.weight)") == before


def test_pins_are_let_go_one_by_one_and_outlast_a_change_of_kind(loaded, tmp_path, page):
    texts = [attend(loaded, text) for text in ("我爱你。", "我喝茶。")]
    (file := tmp_path / "a.html").write_text(attention_page(texts, View("encoder")))
    page.goto(file.as_uri())
    first, second = (page.locator("#sentences section").nth(number).get_by_role("button") for number in (0, 1))
    pinned = page.locator("[aria-pressed=true]")

    first.nth(1).click()
    second.nth(1).click()
    first.nth(1).click()
    expect(pinned).to_have_text([second.nth(1).text_content()])

    page.select_option("#kind", "cross")
    first.last.click()
    word = first.last.text_content()
    page.select_option("#kind", "decoder")
    expect(pinned.first).to_have_text(word)
    page.keyboard.press("Escape")
    expect(pinned).to_have_count(0)
    page.select_option("#kind", "encoder")
    expect(pinned).to_have_text([second.nth(1).text_content()])


def test_a_protected_span_is_a_word_of_its_own(root, page):
    page.goto(root)
    page.fill("#text", "Wait XJ-20 for the cat")

    expect(source_rows(page).locator(".word")).to_have_text(["Wait", "XJ-20", "for", "the", "cat"])


@pytest.mark.slow
def test_the_engines_translation_is_aligned_where_the_graph_finds_another(exported, generated, tmp_path, page):
    plain, settings = VersionFolder(exported), DecodingSettings(3, 0, 8, engine="ctranslate2")
    version = export_model(plain.model(), replace(plain.manifest(), decoding=settings), tmp_path / "1")
    version.warm_up_requests.unlink()
    # With so small a model the two searches agree, so the engine gets weights of its own.
    other = plain.model().trained({**plain.model().weights, "decoder_norm/gamma": np.float32([1, -1] * 16)}, {})
    shutil.rmtree(version.ctranslate2)
    version.ctranslate2.mkdir()
    write_for_the_engine(other, settings, version.ctranslate2)
    version.write_manifest(replace(version.manifest(), files=version.digests()))
    texts, shown = [source for source, _ in generated[:3]], []

    with running_server(tmp_path) as url:
        page.goto(url.partition("v1/")[0])
        for text in texts:
            page.fill("#text", text)
            expect(page.locator("pre")).to_contain_text(text)
            expect(page.get_by_text("attends to")).to_be_visible()
            expect(page.get_by_text("can align only")).to_have_count(0)
            shown.append(page.locator(".translation").text_content())

    assert shown != list(translate(LoadedModel(version.path, warm_up=False), texts))


def test_a_refusal_goes_as_soon_as_another_text_is_sent(root, page):
    page.goto(root)
    page.fill("#text", "长" * 40_000)
    expect(page.get_by_role("alert")).to_contain_text("too long")
    page.faults.clear()  # The browser logs the failed request.

    page.route("**/*:predict", lambda route: None)
    page.fill("#text", "我爱你。")

    expect(page.get_by_role("alert")).to_be_hidden()
