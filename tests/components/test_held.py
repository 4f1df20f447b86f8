"""New pairs that are no translations are held for review. No model here has any skill, so their form decides."""

import json
import random

import numpy as np
import pytest

from components.dataset.held import read_held
from components.dataset.ledger import Ledger
from components.release.upkeep.erase import erase_removed
from components.steps.ingest.checking import holding
from components.steps.ingest.checking.chain import OFFSETS, State, likeliest_states
from components.steps.ingest.checking.judge import judge_rows
from model.errors import InputError
from tests.components.conftest import served_memory


def slipped(pairs, by=1):
    return [(source, target) for (source, _), (_, target) in zip(pairs, pairs[by:] + pairs[:by], strict=True)]


def judged(pairs):
    sources, targets = zip(*pairs, strict=True)
    return judge_rows(sources, targets, np.arange(len(pairs)), None)


def held_in(project):
    return [(pair.source, pair.target) for pair in read_held(project.workspace)]


@pytest.fixture
def wrong(generated):
    return slipped(generated[400:440])


@pytest.fixture
def holds(project, wrong):
    """A project whose second run has found a slipped file. The rule for long stretches would catch it earlier."""
    (project.folder / "corrections").mkdir()
    project.overrides = ["memory.exact=true", "data.corrections=corrections", "cleaning.misaligned=false"]
    project.run()
    project.write("corpus/b.tsv", wrong)
    project.run_whole()
    return project


def test_a_slipped_drop_is_held_counted_and_named_and_publishes_nothing(holds, wrong, generated):
    record, held = holds.record, read_held(holds.workspace)
    file = str(holds.folder / "corpus/b.tsv")

    assert held_in(holds) == wrong
    assert [(pair.file, pair.line) for pair in held] == [(file, line) for line in range(1, 41)]
    assert "the source one row later" in held[0].reason
    assert (record.status, record.version, record.held, record.dropped["doubtful"]) == ("rejected", 1, {file: 40}, 40)
    assert record.reason == "No version is published, since no new pair can be used. 40 pair(s) are held for review."
    assert any(warning.startswith(f"{file}:1: 40 pair(s) seem to be no translations") for warning in record.warnings)
    listed = (holds.workspace.dropped / "000002/doubtful.jsonl").read_text().splitlines()
    assert [json.loads(line)["reason"] for line in listed] == [pair.reason for pair in held]
    assert not {*wrong} & (holds.trained | holds.held_out)
    assert served_memory(holds) == dict(generated[:400])
    assert len(Ledger.read(holds.workspace.ledger).pair) == 400


def test_held_pairs_stay_held_without_work_and_only_new_pairs_are_checked(holds, wrong, generated, caplog):
    again = holds.run_whole()
    assert (again.status, again.held, again.pending) == ("unchanged", holds.record.held, [])

    holds.write("corpus/b.tsv", wrong + generated[500:560])
    with caplog.at_level("INFO", holding.log.name):
        later = holds.run_whole()

    assert "Checking 60 new pair(s)" in caplog.text
    assert (later.status, later.held, held_in(holds)) == ("published", again.held, wrong)
    assert served_memory(holds) == dict(generated[:400] + generated[500:560])


def test_a_held_pair_can_be_approved_or_excluded_and_then_its_text_can_be_erased(holds, wrong):
    holds.write("corrections/a.tsv", wrong[:1])
    holds.write("unwanted.tsv", wrong[1:2])
    holds.overrides.append("data.exclude=unwanted.tsv")

    erase_removed(holds.workspace)
    assert held_in(holds) == wrong[2:]
    record = holds.run_whole()

    assert (held_in(holds), list(record.held.values())) == (wrong[2:], [38])
    assert served_memory(holds).items() & wrong == {wrong[0]}
    (holds.folder / "corpus/b.tsv").unlink()
    erase_removed(holds.workspace)
    assert not holds.workspace.held.exists()


def test_mending_a_file_also_frees_its_good_pairs_that_were_held(holds, generated):
    good = generated[400:441]
    holds.write("corpus/b.tsv", [*slipped(good[:20], 2), good[20], *slipped(good[21:], 2)])
    holds.run()
    assert good[20] in held_in(holds)

    holds.write("corpus/b.tsv", good)
    holds.run()

    assert (holds.record.held, held_in(holds), holds.memory) == ({}, [], dict(generated[:441]))


def test_the_check_can_be_turned_off_and_served_pairs_are_never_checked_again(holds, wrong):
    holds.run("cleaning.doubtful=false")
    assert holds.memory.items() >= {*wrong}
    (holds.workspace.state / "checked.npz").write_bytes(b"damaged")

    holds.run()

    assert (held_in(holds), holds.memory.items() >= {*wrong}) == ([], True)


def test_a_first_run_with_only_held_pairs_says_why_it_stops(project, wrong):
    project.write("corpus/a.tsv", wrong)

    with pytest.raises(InputError, match=r"\(40 doubtful\).*a.tsv:1: 40 pair\(s\) seem to be no translations"):
        project.run("cleaning.misaligned=false")


def test_a_held_entry_of_a_catalogue_has_its_context_and_stays_out_whatever_its_length(holds, generated):
    pairs = slipped(generated[500:540])
    pairs[20] = (pairs[20][0], "This translation is far too long for it. " * 4 + "Yes.")
    entries = (f'msgctxt "menu"\nmsgid "{source}"\nmsgstr "{target}"\n\n' for source, target in pairs)
    (holds.folder / "corpus/c.po").write_text("".join(entries))

    holds.run()

    assert [pair.context for pair in read_held(holds.workspace)[40:]] == ["menu"] * 40
    assert holds.memory == dict(generated[:400])


def test_a_pretrained_model_without_skill_holds_no_good_pair(project, marian_folder, generated):
    for number in range(20):
        project.write(f"corpus/small-{number}.tsv", generated[400 + 5 * number : 405 + 5 * number])

    assert project.run(f"model.pretrained={marian_folder}", "model.prefix='>>eng<<'").held == {}


def test_a_slip_in_the_middle_of_a_file_is_found_with_its_direction(generated):
    states = judged([*generated[:500], *slipped(generated[500:560], -1), *generated[560:1_000]])

    assert set(states[500:560]) == {State.ONE_LATE}
    assert not np.delete(states, range(485, 575)).any()


def test_a_long_shuffled_file_is_found(generated):
    sources, targets = zip(*generated[:200], strict=True)

    assert judged(list(zip(sources, random.Random(0).sample(targets, 200), strict=True))).all()


@pytest.mark.parametrize("seed", range(5))
def test_chance_lets_no_stretch_of_a_mostly_shuffled_file_pass_and_its_good_part_still_does(seed):
    evidence = np.random.default_rng(seed).normal(-0.3, 0.8, (3_000, len(OFFSETS)))  # As weak as where rows are alike.
    evidence[:300, 0] += 1

    states = likeliest_states(evidence, np.zeros_like(evidence))

    assert states[320:].all()
    assert not states[:260].any()


@pytest.mark.parametrize("name", ["tatoeba-zh-en/dev.tsv", "software-en-de/dev.tsv", "sap-en-de/post-edits.tsv"])
@pytest.mark.parametrize("order", [lambda pair: 0, lambda pair: pair, lambda pair: len(pair[1])])
def test_real_pairs_pass_in_any_order(shared_data, name, order):
    pairs = [tuple(line.split("\t")[:2]) for line in (shared_data / name).read_text().splitlines()]

    assert not judged(sorted(pairs, key=order)).any()


def test_small_files_are_scored_whole_and_large_ones_share_the_rest():
    assert holding.quota(np.array([10, 5_000, 0, 90_000, 40]), 1_050) == 500
    assert holding.quota(np.array([10, 40]), 1_050) == 40
