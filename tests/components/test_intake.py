"""Files that arrive late, half-written or broken, and folders that vanish."""

import contextlib
import re
import threading

import pytest

from model.errors import InputError


@contextlib.contextmanager
def growing(path):
    stop = threading.Event()

    def append():
        with path.open("a", buffering=1) as file:
            while not stop.wait(0.02):
                file.write("更多\tmore\n")

    path.touch()
    writer = threading.Thread(target=append)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()


def test_unfinished_files_are_deferred_and_named_and_used_once_whole(served, generated):
    corpus = served.folder / "corpus"
    served.write("corpus/b.tsv.part", generated[400:405])
    (corpus / "c.zh").write_text("你好\n")

    with growing(corpus / "d.tsv"):
        plan = served.plan("data.settle_seconds=1")

    assert plan.unchanged_because
    assert [warning.partition(": ")[0] for warning in plan.inputs.warnings] == [
        f"Deferred {corpus / name}" for name in ("b.tsv.part", "c.zh", "d.tsv")
    ]

    (corpus / "b.tsv.part").rename(corpus / "b.tsv")
    (corpus / "c.en").write_text("Hello\n")
    assert served.run().new_pairs == 5 + 1 + 1


def test_a_known_file_that_is_being_written_again_counts_as_it_was(served):
    (served.folder / "corpus/a.tsv").write_text("")

    with growing(served.folder / "corpus/a.tsv"):
        plan = served.plan("data.settle_seconds=1")

    assert plan.unchanged_because
    assert "Its earlier contents are used." in plan.inputs.warnings[0]


def test_a_run_reads_the_bytes_that_it_digested(project, generated):
    plan = project.plan()
    project.write("corpus/a.tsv", generated[1_000:1_400])

    project.carry_out(plan)

    assert project.trained | project.held_out == set(generated[:400])


@pytest.mark.parametrize(
    ("name", "content"), [("bad.tsv", b"a\tb\nno tab\n"), ("bad.zip", b"PK"), ("bad.tsv.gz", b"?")]
)
def test_an_unreadable_file_stops_a_first_run_and_is_set_aside_later(project, generated, name, content):
    bad = project.folder / "corpus" / name
    bad.write_bytes(content)
    with pytest.raises(InputError, match=name):
        project.plan()
    bad.unlink()
    project.run()

    bad.write_bytes(content)
    project.write("corpus/good.tsv", generated[400:410])
    plan = project.plan()

    assert [warning.startswith(f"Set aside {bad}") for warning in plan.inputs.warnings] == [True]
    assert project.carry_out(plan).new_pairs == 10


def test_an_unreadable_test_set_always_stops_the_run(served):
    (served.folder / "test.tsv").write_text("no tab\n")

    with pytest.raises(InputError, match=r"test\.tsv:1"):
        served.plan("data.test=test.tsv")


def test_a_drop_folders_glob_may_match_nothing_yet(project):
    (project.folder / "drops").mkdir()

    assert "matches no file" in project.plan("data.train=[corpus, drops/*.tsv]").inputs.warnings[0]
    with pytest.raises(InputError, match="no such file"):
        project.plan("data.train=[corpus, dorps/*.tsv]")


def test_losing_over_a_tenth_of_the_pairs_stops_every_run_until_it_is_allowed_once(served, generated):
    served.write("corpus/a.tsv", generated[:359])

    for _ in range(2):
        with pytest.raises(InputError, match=r"41 of the 400 known pairs .*--allow-removal"):
            served.plan()
    served.plan(allow_removal=True)

    assert served.run().removed_pairs > 30


def test_losing_a_tenth_or_excluding_more_needs_no_permission(served, generated):
    served.write("corpus/a.tsv", generated[:360])
    served.write("unwanted.tsv", generated[:100])

    assert served.run("data.exclude=unwanted.tsv").removed_pairs > 100


def test_a_file_that_was_read_without_languages_keeps_that_reading_until_fresh(project, generated, monkeypatch):
    project.write("corpus/b.tsv", [("Chinese", "English"), generated[400]])
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("components.corpus.locate.replace", lambda found, **changes: found)
        project.run()
    assert ("Chinese", "English") in project.trained | project.held_out

    assert project.plan().unchanged_because
    project.run(fresh=True)
    assert ("Chinese", "English") not in project.trained | project.held_out


def test_our_own_files_are_no_corpus(served):
    plan = served.plan("data.train=.")

    assert plan.unchanged_because
    assert not [warning for warning in plan.inputs.warnings if "/state/" in warning or "/serving/" in warning]


def test_an_unchanged_file_keeps_an_earlier_readers_pairs_until_it_is_read_again(project, generated, monkeypatch):
    drafts = {*generated[400:410]}
    entries = (
        f'{"#, fuzzy" * (pair in drafts)}\nmsgid "{pair[0]}"\nmsgstr "{pair[1]}"\n' for pair in generated[400:450]
    )
    (project.folder / "corpus/b.po").write_text("".join(entries))
    with monkeypatch.context() as earlier_release:  # Its reader took every entry.
        earlier_release.setattr("components.dataset.intake.READER_VERSION", 1)
        earlier_release.setattr("serving.documents.po_syntax._FUZZY", re.compile("never"))
        project.run()
    assert drafts <= project.trained | project.held_out

    for _ in range(2):
        plan = project.plan()
        assert plan.unchanged_because
        (warning,) = plan.inputs.warnings
        assert re.search("b.po would now be read differently: 10 pair.*go, and 0 .*run --reread", warning)
    project.write("corpus/c.tsv", generated[450:500])
    assert project.run().decision.work == "finetune"

    assert project.run(reread=True).decision.work == "retrain"
    assert not drafts & (project.trained | project.held_out)
    plan = project.plan()
    assert (bool(plan.unchanged_because), plan.inputs.warnings) == (True, [])
