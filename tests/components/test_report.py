import pyarrow as pa
import pytest
from playwright.sync_api import expect

from components.metrics.results import SetResult
from components.metrics.significance import Difference
from components.steps.report.details import Details
from components.steps.report.page import report_page
from components.steps.report.sentences import ScoredSet, marked
from components.workspace.records import Record

SCRIPT = "<script>alert(1)</script> $x_$"


def test_a_report_of_ten_thousand_sentences_is_small_and_shows_the_changes_as_text(project, generated, tmp_path, page):
    sources, targets = map(list, zip(*(generated * 2)[:9_998], strict=True))
    table = pa.table(
        {
            "source": [*sources, SCRIPT, "坏" * 100_000],
            "target": [*targets, "It got better today.", "It was fine before."],
            "served": [*targets, f"It {SCRIPT} today.", "It was fine before."],
            "candidate": [*targets, "It got better today.", "It was broken before."],
        }
    )
    result = SetResult(SCRIPT, len(table), 99, 99, 0, Difference(99, 98, 1, (-0.5, 2), 0.2, 0.8), p_adjusted=0.2)
    counts = {"pairs": {"train": 9, "dev": 1, "test": 1}, "dropped": {"empty": 1}, "files": {SCRIPT: "digest"}}
    record = Record(2, "rejected", f"Because {SCRIPT}", 1, parent=1, sets=[result], warnings=[SCRIPT], **counts)
    job = project.job("notify.webhook=https://hooks.example/s3cret", "data.dev=https://me:s3cret@a.example/?k=s3cret")
    dropped = {"empty": [{"file": SCRIPT, "line": 7, "source": SCRIPT, "target": ""}]}

    html = report_page("m", record, [record], Details(job, [table], dropped, {}, {}, {"Train": 3.0}))

    (tmp_path / "report.html").write_text(html)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((tmp_path / "report.html").as_uri())
    assert len(html.encode()) < 200_000
    assert "s3cret" not in html
    expect(page.locator("h1")).to_have_text("Rejected: version 1 stays in service")
    expect(page.locator("ins")).to_contain_text(["got", "better", "broken"])
    expect(page.locator("#scores")).to_contain_text("-0.50 to +2.00")
    page.locator("summary").press("Enter")
    expect(page.locator("details dd").nth(1)).to_have_text(SCRIPT)
    assert page.evaluate("[document.scripts.length, document.documentElement.scrollWidth]") == [0, 360]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3


def test_chrf_by_length_puts_each_sentence_in_its_group():
    short, long = "one two three four", "one two three four five six seven eight nine"
    table = pa.table({"target": [short, long] * 5, "candidate": [short, "no"] * 5})

    assert ScoredSet("a", table, "en").by_length() == (["4", "9"], {"candidate": [100, pytest.approx(0, abs=10)]})


def test_differences_in_chinese_are_marked_by_character():
    assert marked("我爱你。", "我恨你。") == [("我", False), ("爱", True), ("你。", False)]
