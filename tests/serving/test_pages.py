"""The playground and the attention maps, in a real browser."""

import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

from model.errors import InputError
from serving.client import translate
from serving.pages.attention_maps import KINDS, View, attend, labels
from serving.pages.attention_picture import attention_picture, heat_maps
from tests.forking import running_server
from tests.serving.projects import copy_without_warm_up

HOSTILE = "我爱'</script><img src=x onerror=alert(1)> $x$ 𠀀"
DRAWN = "rows => rows.map(row => [...row.querySelectorAll('td')].map(cell => +cell.dataset.weight))"


def test_the_playground_works_by_keyboard_on_a_phone_and_tells_of_errors_and_a_stop(exported, loaded, tmp_path, page):
    for version in "12":
        copy_without_warm_up(exported, tmp_path / version)
    (expected,) = translate(loaded, [HOSTILE])
    page.set_viewport_size({"width": 360, "height": 700})

    with running_server(tmp_path, "--versions=2") as url:
        page.goto(url.partition("v1/")[0])
        expect(page.locator("#text")).to_be_focused()  # Autofocus can come after the load event.
        page.keyboard.type(HOSTILE)
        expect(page.locator(".translation")).to_have_text(expected)
        for key in ["Tab"] * 4 + ["End"]:
            page.keyboard.press(key)
        expect(page.locator("#results h2")).to_have_text(["Version 2", "Version 1"])
        page.keyboard.press("Tab")

        first = page.locator("#results section").first
        expect(first.get_by_text("attends to")).to_be_visible()
        expect(first.locator(".spans code")).to_have_text(["</script>", "<img src=x onerror=alert(1)>", "$x$"])
        assert first.locator(".alternatives li").count() == 4
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        command = first.locator("pre").text_content()
        assert subprocess.run(command, shell=True, capture_output=True, text=True).stdout.count("onerror") == 1
        assert not page.faults

        page.fill("#text", "长" * 40_000)
        expect(page.get_by_role("alert")).to_contain_text("answered 400")
    page.get_by_role("button", name="Translate").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.faults.clear()  # The browser logs both failed requests.


def test_the_page_draws_the_models_own_weights_for_two_texts(embedded, loaded, transloom, tmp_path, page):
    texts = [HOSTILE, "我爱你。他们喝茶。"]
    transloom("attention", embedded, *texts, "--out", tmp_path / "a.html")
    page.goto((tmp_path / "a.html").as_uri())

    expect(page.locator("h2")).to_have_text(texts)
    for number, text in enumerate(texts):
        found = loaded.run("attention", {"text": [text]})
        for kind, head in ((kind, head) for kind in KINDS for head in ("", "2")):
            page.select_option("#kind", kind)
            page.select_option("#head", head)
            drawn = np.array(page.locator("tbody").nth(number).locator("tr").evaluate_all(DRAWN))
            heads = found[f"{kind}_attention"][0, 0]
            assert drawn == pytest.approx(heads[1] if head else heads.mean(0), abs=1e-5)
            assert drawn.sum(1) == pytest.approx(1, abs=1e-4)
            assert np.triu(drawn, 1).any() == (kind != "decoder")

    page.select_option("#kind", "encoder")
    page.get_by_role("button", name="𠀀").click()
    expect(page.locator("tr.picked th")).to_contain_text([f"𠀀{number}" for number in "₁₂₃₄"])
    expect(page.get_by_text("“𠀀” attends to")).to_be_visible()


def test_a_picture_draws_the_weights_and_has_a_glyph_for_chinese_and_japanese(loaded, caplog):
    attended, view = attend(loaded, "我爱 $x_$ ひらがな"), View(layer=1, head=2)
    attended.maps["cross"].queries[:] = attended.maps["decoder"].keys[:] = ["语"] * len(attended.maps["cross"].queries)
    weights = loaded.run("attention", {"text": [attended.text]})

    images = [image.get_array() for axes in heat_maps([attended], view).axes for image in axes.images]
    png, svg = (attention_picture([attended], View("cross"), kind) for kind in ("png", "svg"))

    for image, kind in zip(images, KINDS, strict=True):
        assert image.data == pytest.approx(weights[f"{kind}_attention"][0, 0, 1])
    assert png.startswith(b"\x89PNG")
    assert "ひ₃" in svg.decode()
    assert not caplog.records
    with pytest.raises(InputError, match="--head 3: the model has 2"):
        heat_maps([attended], View(head=3))


@pytest.mark.parametrize(("text", "cause"), [("12", "nothing to translate"), ("你爱我。" * 100, "over 256 pieces")])
def test_a_text_that_cannot_be_drawn_whole_is_refused(loaded, text, cause):
    with pytest.raises(InputError, match=cause):
        attend(loaded, text)


def test_byte_pieces_are_labelled_with_their_character():
    assert labels(["▁a", "<0xC3>", "<0xA9>", "<0x21>", "<0xE7>", "▁"]) == ["a", "é₁", "é₂", "!", "�", "␣"]
