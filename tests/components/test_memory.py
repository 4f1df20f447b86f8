"""What goes into the memory, and what corrections and later translations overrule."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from click.testing import CliRunner

from components.corpus.hashing import source_key
from components.corpus.masking import DEFAULT_PATTERN
from components.metrics.chance import seem_shuffled
from components.models.pretrained import translations_path
from components.release.memory import MemoryHashes
from components.steps.memory.choose import chosen_memory
from pipeline import local
from pipeline.cli.prune import prune
from serving.memory.choosing import memory_of
from serving.memory.entries import ANY_SPAN
from serving.memory.keys import best_entries, keys_of
from serving.version import VersionFolder
from tests.components.conftest import pairs_in


@pytest.fixture
def remembering(project):
    (project.folder / "corrections").mkdir()
    project.overrides = ["memory.exact=true", "data.corrections=corrections"]
    project.run()
    return project


def corrected(pairs):
    return [(source, f"Well. {target}") for source, target in pairs]


def test_the_memory_has_held_out_pairs_but_no_excluded_cleaned_or_test_ones(project, generated):
    project.write("test.tsv", generated[400:410])
    project.write("unwanted.tsv", generated[:3])
    project.write("corpus/b.tsv", [("打开 %s", "Open it")])

    summary = project.run("memory.exact=true", "data.test=test.tsv", "data.exclude=unwanted.tsv")

    assert summary.pairs["dev"] > 0
    assert project.memory == dict(generated[3:400])


def test_names_that_stay_the_same_are_in_the_memory_but_untranslated_text_is_not(project, generated):
    copies = [(text, text) for text in ("sRGB", generated[0].chinese, "This sentence has not been translated yet.")]
    project.write("corpus/a.tsv", [*generated[:400], *copies])
    project.write("corpus/b.tsv", [("Open", "Open"), ("Close", "Close"), generated[400]])

    assert project.run("memory.exact=true").dropped["untranslated"] == 4

    assert project.memory == dict([*generated[:401], ("sRGB", "sRGB")])


def test_a_correction_wins_then_the_most_frequent_then_the_latest(remembering, generated):
    (first, usual), (second, _), (third, _) = generated[:3]
    remembering.write("corpus/b.tsv", [(first, usual), (third, "Often."), (third, "Often.")])
    remembering.run()
    remembering.write("corpus/0.tsv", [(first, "Rarely."), (second, "Lately.")])
    remembering.write("corrections/a.tsv", [(third, "Right.")])

    remembering.carry_out(plan := remembering.plan())

    best = best_entries(memory := chosen_memory(plan, remembering.selection).text)
    assert [memory.targets[best[source]] for source in (first, second, third)] == [usual, "Lately.", "Right."]


def test_the_latest_correction_wins_even_if_it_brings_back_an_old_translation(remembering):
    original = min(remembering.trained)
    remembering.write("corrections/b.tsv", corrected([original]))
    remembering.run()
    remembering.write("corrections/a.tsv", [original])

    remembering.run()

    assert remembering.memory[original[0]] == original[1]
    assert [pair for pair in remembering.trained if pair[0] == original[0]] == [original]


def test_corrections_alone_start_no_training_and_the_next_one_learns_them(remembering, generated):
    held_out, trained = sorted(remembering.held_out)[:5], sorted(remembering.trained)[:15]
    remembering.write("corrections/a.tsv", corrections := corrected(held_out + trained))

    assert (remembering.run().decision.train, remembering.record.pending) == ("nothing", [])
    assert dict(corrections).items() <= remembering.memory.items()
    again = local.run(remembering.job())
    assert (again.status, again.corrections, again.memory) == (
        "unchanged",
        {"given": 20, "served": 20},
        {"entries": 400},
    )

    remembering.write("corpus/b.tsv", generated[400:410])
    summary = remembering.run()

    assert (summary.decision.train, summary.new_pairs, summary.dropped["corrected"]) == ("new_with_replay", 10, 20)
    assert remembering.selection.train["new"].to_numpy().sum() == 30
    assert set(corrections) <= remembering.trained
    assert not {*held_out, *trained} & (remembering.trained | remembering.held_out)


def test_corrections_are_never_held_out_or_cleaned_away(project, generated):
    odd = [("Same words", "Same words"), ("好", "A very long answer indeed, " * 4 + "I say.")]
    project.write("fixes.tsv", [*generated[400:500], *odd, ("没有译文", "")])

    summary = project.run("data.corrections=fixes.tsv")

    assert project.memory == dict([*generated[400:500], *odd])
    assert set(project.memory.items()) <= project.trained
    assert summary.dropped["empty"] == 1


def test_a_correction_overrules_the_pairs_that_differ_from_it_only_in_spans(remembering):
    twin, other_case = ("Order XJ-20 here", "Hier XJ-20 kaufen"), ("order XJ-20 here", "hier XJ-20 kaufen")
    remembering.write("corpus/b.tsv", [twin, other_case])
    remembering.write("corrections/a.tsv", [("Order XJ-30 here", "XJ-30 hier bestellen")])

    remembering.run("cleaning.wrong_language=false")

    assert (twin[0] in remembering.memory, twin in remembering.trained) == (False, False)
    assert (other_case[0] in remembering.memory, other_case in remembering.trained) == (True, True)


def test_a_correction_of_a_test_sentence_is_served_but_not_trained_on(project, generated):
    project.write("test.tsv", generated[400:410])
    project.write("fixes.tsv", generated[400:402])

    summary = project.run("data.test=test.tsv", "data.corrections=fixes.tsv")

    assert (project.memory, project.trained & set(generated[400:410])) == (dict(generated[400:402]), set())
    assert pairs_in(project.selection.tests[0]) == set(generated[400:410])
    assert summary.warnings[-1].startswith("2 correction(s) are for sentences of data.dev or data.test.")


def test_switching_the_memory_on_or_off_trains_nothing(served):
    assert (served.run("memory.exact=true").decision.train, len(served.memory)) == ("nothing", 400)
    assert (served.run().decision.train, served.memory) == ("nothing", {})


def test_the_entries_of_test_sentences_and_their_twins_are_found_for_hiding(project):
    sources = ["Open XJ-20 now", "Open {name} now", "open xj-30 now!", "Open it now", "Close XJ-30 now"]
    project.write("fixes.tsv", [(source, f"Please: {source}") for source in sources])
    project.run("data.corrections=fixes.tsv")
    test_set = pa.table({"source": ["Open XJ-30 now"], "key": np.array([source_key("Open XJ-30 now")], "uint64")})

    hidden = MemoryHashes.of(project.workspace.version(1)).entries_for([test_set], DEFAULT_PATTERN)

    assert dict(zip(project.memory, hidden, strict=True)) == dict(zip(sources, [1, 1, 1, 0, 0], strict=True))


def test_the_most_frequent_template_answers_for_other_spans():
    pairs = {"%d files": "%d Dateien", "%i files": "%i Dateien", "%s files": "%s-Dateien"}

    memory = memory_of(list(pairs), list(pairs.values()), np.ones(3, int), np.zeros(3, bool), DEFAULT_PATTERN).memory

    for_any_span = [key.entry for key in keys_of(memory) if key.shape.startswith(ANY_SPAN)]
    assert {memory.templates[entry].target[1:] for entry in for_any_span} == {" Dateien"}


def test_prune_names_the_versions_that_hold_removed_text_and_can_delete_them(remembering):
    remembering.write("unwanted.tsv", [min(remembering.trained)])
    remembering.overrides.append("data.exclude=unwanted.tsv")

    def pruned(*flags):
        settings = [f"--set={override}" for override in remembering.overrides]
        return CliRunner().invoke(prune, ["job.yaml", "--removed", *flags, *settings], catch_exceptions=False).output

    assert "the memory of version 1. Replace the served version" in pruned("--delete-versions")
    remembering.run()
    assert "the memory of version 1. Run this command with --delete-versions." in pruned()
    assert pruned("--delete-versions").splitlines() == [
        "Versions removed: 1. Versions kept: 2, 3.",
        "The text of removed and excluded pairs is erased from the workspace.",
        "The weights of version 2 still trained on some of them.",
    ]


def test_pairs_seem_shuffled_only_if_neither_translations_nor_lengths_fit(generated):
    sources, targets = map(list, zip(*generated[:60], strict=True))
    shuffled, useless, same_length = targets[::-1], ["So."] * 60, ["句子"] * 60

    assert seem_shuffled(sources, targets, shuffled, "en")
    assert not seem_shuffled(sources, useless, targets, "en")
    assert not seem_shuffled(same_length, targets, targets, "en")
    assert not seem_shuffled(sources[:19], targets[:19], shuffled[:19], "en")


def write_po(path, entries):
    path.write_text(
        "".join(f'msgctxt "{key}"\nmsgid "{source}"\nmsgstr "{target}"\n\n' for key, source, target in entries)
    )


def write_xliff(path, entries):
    units = "".join(
        f'<trans-unit id="{key}"><source>{a}</source><target>{b}</target></trans-unit>' for key, a, b in entries
    )
    path.write_text(f'<xliff><file source-language="zh" target-language="en"><body>{units}</body></file></xliff>')


def write_tmx(path, entries):
    side = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'.format
    units = "".join(f'<tu tuid="{key}">{side("zh", a)}{side("en", b)}</tu>' for key, a, b in entries)
    path.write_text(f"<tmx><body>{units}</body></tmx>")


@pytest.mark.parametrize(("suffix", "write"), [("po", write_po), ("xlf", write_xliff), ("tmx", write_tmx)])
def test_a_revision_replaces_only_the_translation_of_its_own_sense(served, suffix, write):
    served.overrides = ["data.conflicts=latest", "memory.exact=true"]
    earlier = [("verb", "开", "Open"), ("state", "开", "On"), ("light", "开", "Lit"), ("switch", "开", "Lit")]
    write(served.folder / f"corpus/b.{suffix}", earlier)
    served.run()
    write(served.folder / f"corpus/c.{suffix}", [("light", "开", "Light"), ("verb", "开", "Start")])

    assert served.run().dropped["superseded"] == 1

    assert {target for source, target in served.trained if source == "开"} == {"On", "Lit", "Light", "Start"}


def test_translations_that_arrive_together_are_equals(project):
    project.write("corpus/b.tsv", [("开", "Open"), ("开", "On")])

    assert "superseded" not in project.run("data.conflicts=latest").dropped


def test_translations_are_not_taken_over_from_a_graph_with_other_text_rules(served, tmp_path):
    version, later = served.workspace.version(1), VersionFolder(tmp_path / "later")

    def cache(**fields):
        later.write_manifest(replace(version.manifest(), **fields))
        return translations_path(served.workspace, later)

    assert cache(run=2, memory_entries=5) == translations_path(served.workspace, version) != cache(text_rules=2)
