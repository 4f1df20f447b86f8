"""A run says which files it could not use, and publishes nothing for them."""

import random

import pytest

from components.metrics.results import Evaluation
from components.metrics.scoring import Scores
from components.release.upkeep.monitoring import health
from components.release.verdicts import NOTHING_TO_LEARN, conclude
from components.steps.report.outcome import Present, outcome_of
from components.workspace.records import read_records, report_path
from pipeline import local
from tests.components.conftest import compared


@pytest.mark.parametrize(("name", "content"), [("b.tsv", b"a\tb\nno tab\n"), ("b.zip", b"PK"), ("b.zh", b"alone\n")])
def test_every_run_names_an_unreadable_file_until_it_is_gone(served, webhook, name, content):
    def run():
        record = local.run(served.job(f"notify.webhook={webhook.url}"))
        top = report_path(served.workspace, 1).read_text().partition('id="verdict"')[2].partition("</section>")[0]
        figure = health(served.workspace, read_records(served.workspace))["unused_files"]
        return record.status, name in record.reason, name in top, figure

    (bad := served.folder / "corpus" / name).write_bytes(content)
    assert [run(), run()] == [("incomplete", True, True, 1)] * 2
    bad.unlink()
    assert run() == ("unchanged", False, False, 0)

    body = webhook.received[0]
    assert (body["status"], body["unused_files"][0]["file"], name in body["text"]) == ("incomplete", str(bad), True)


@pytest.mark.parametrize(
    ("name", "content"), [("b.xls", "?"), ("b.txt", "你好;Hello\n"), ("b.po", '#, fuzzy\nmsgid "你"\nmsgstr "You"\n')]
)
def test_a_file_that_is_skipped_or_has_no_pair_is_named_when_it_arrives(served, name, content):
    for other in (name, "README.txt", "logo.png"):
        (served.folder / "corpus" / other).write_text(content)

    first, second = (local.run(served.job()) for _ in range(2))

    assert [unused.file for unused in first.unused_files] == [str(served.folder / "corpus" / name)]
    assert (first.status, second.status) == ("incomplete", "unchanged")


def test_a_published_run_names_a_file_that_cleaning_has_emptied(served, generated):
    sources, targets = zip(*generated[500:1_000], strict=True)
    served.write("corpus/vendor.tsv", zip(sources, random.Random(0).sample(targets, 500), strict=True))
    served.write("corpus/again.tsv", generated[:100])
    served.write("corpus/new.tsv", generated[400:500])

    served.run()

    (unused,) = served.record.unused_files
    assert "vendor.tsv: none of its pairs was used (500 misaligned)" in unused.reason
    outcome = outcome_of(served.record, Present())
    assert outcome.tone == "attention"
    assert outcome.heading == "Published as version 2. 1 file(s) could not be used: vendor.tsv."


@pytest.mark.parametrize("overrides", [(), ("gate.tolerance=2",)])
def test_such_a_file_makes_no_version_in_which_nothing_differs(served, generated, overrides):
    sources, targets = zip(*generated[500:1_000], strict=True)
    served.write("corpus/vendor.tsv", zip(sources, random.Random(0).sample(targets, 500), strict=True))

    served.run(*overrides)

    assert (served.record.status, served.record.version) == ("rejected", 1)
    assert served.record.reason.startswith(NOTHING_TO_LEARN)


@pytest.mark.parametrize(
    ("pretrained", "copying", "publishes"), [("auto", 14.9, False), ("auto", 0.7, True), ("", 14.9, True)]
)
def test_auto_publishes_nothing_that_is_worse_than_copying(project, pretrained, copying, publishes):
    plan = project.plan("model.preset=tiny", f"model.pretrained={pretrained}")
    result, summary = Evaluation(Scores(0.7, 0, ""), compared(0.7, 0), []), project.carry_out(plan)

    found = conclude(plan, summary, lambda *_, **__: result, False, copying)

    assert (bool(found.publishes), "copying the source" in found.reason) == (publishes, not publishes)
