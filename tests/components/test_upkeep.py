import pytest

from components.release.overruling import promote, rollback
from components.release.upkeep.erase import erase_removed
from components.release.upkeep.monitoring import health
from components.release.upkeep.prune import prune
from components.tables import read_table
from components.workspace.records import read_records
from model.errors import InputError
from pipeline import local
from serving.files import children, files_under
from serving.version import versions_in


def all_text(workspace):
    return "\n".join(
        str(read_table(file).to_pydict()) if file.suffix == ".parquet" else file.read_text(errors="replace")
        for file in files_under(workspace.root)
    )


def test_a_reexported_memory_leaves_no_trail_of_caches_versions_or_candidates(served, generated):
    served.overrides = ["keep={versions: 2, runs: 3}"]
    workspace = served.workspace
    for number in range(1, 9):
        served.write("corpus/a.tsv", generated[: 400 + 5 * number])
        served.run(passes=number % 2)
        prune(workspace)

    assert list(versions_in(workspace.serving)) == [4, 5]
    assert [child.name for child in children(workspace.candidates)] == ["5", "7", "9"]
    assert [len(children(cache)) for cache in (workspace.pairs, workspace.file_hashes, workspace.snapshots)] == [
        1,
        1,
        0,
    ]
    assert len(read_records(workspace)) == 9
    with pytest.raises(InputError, match="The runs that have one: 5, 7, 9"):
        promote(workspace, 3, "")


def test_the_served_versions_parent_is_never_pruned(served, generated):
    served.overrides = ["keep.versions=1"]
    for number in (1, 2):
        served.write("corpus/a.tsv", generated[: 400 + 5 * number])
        served.run()
        prune(served.workspace)

    assert list(versions_in(served.workspace.serving)) == [2, 3]
    assert rollback(served.workspace).version == 4


def test_removed_and_excluded_text_is_erased_and_comes_back_if_wanted_again(served, generated):
    excluded, removed = min(served.held_out), ("秘密", "A secret")
    served.write("corpus/b.tsv", [removed])
    served.run()
    (served.folder / "corpus/b.tsv").unlink()
    served.write("unwanted.tsv", [excluded])
    served.overrides = ["data.exclude=unwanted.tsv"]
    assert all(source in all_text(served.workspace) for source, _ in (excluded, removed))

    erase_removed(served.workspace)
    summary = served.run()

    assert not any(
        f"{source}{quote}" in all_text(served.workspace) for source, _ in (excluded, removed) for quote in "'\"\t"
    )
    assert summary.dropped == {"excluded": 1, "held_out": 39}

    served.overrides = []
    served.run()
    assert excluded in served.held_out


def test_monitoring_counts_rejections_in_a_row_and_pairs_not_learnt(served, generated):
    def figures():
        found = health(served.workspace, read_records(served.workspace))
        assert 0 <= found["served_age_seconds"] < 3_600
        return found["rejections_in_a_row"], found["pairs_not_learnt"]

    for number in (1, 2):
        served.write("corpus/a.tsv", generated[: 400 + 5 * number])
        served.run(passes=False)
    local.run(served.job())
    assert figures() == (2, 10)

    promote(served.workspace, 2, "")
    assert figures() == (0, 5)


def test_the_webhook_gets_verdicts_and_failures_and_cannot_fail_a_run(served, webhook, monkeypatch):
    monkeypatch.setenv("HOOK", webhook.url)
    served.overrides = ["notify.webhook=$HOOK"]

    webhook.status = 500
    assert local.run(served.job()).status == "unchanged"
    with pytest.raises(InputError):
        local.run(served.job("data.train=missing"))

    assert [(body["name"], body["status"], body["version"]) for body in webhook.received] == [
        ("m", "unchanged", 1),
        ("m", "failed", 1),
    ]
    assert "no such file" in webhook.received[1]["reason"] == read_records(served.workspace)[-1].reason
