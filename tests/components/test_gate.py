import numpy as np
import pytest
from pydantic import TypeAdapter

from components.metrics import significance
from components.metrics.results import SetResult
from components.metrics.scoring import bleu_from, score, sentence_chrf, sentence_statistics
from components.metrics.significance import Difference, compare, compare_means, holm
from components.metrics.verdict import decide
from components.settings import GateSettings


@pytest.fixture(scope="module")
def system(generated):
    """The `measured` sentences of a simulated system that gets each word wrong with some probability."""
    references = [target for _, target in generated]

    def system(error_rate, seed, sentences=1_000):
        random = np.random.default_rng(seed)
        outputs = [
            " ".join("wrong" if random.random() < error_rate else word for word in reference.split())
            for reference in references[:sentences]
        ]
        return measured(outputs, references[:sentences])

    return system


def measured(outputs, references):
    """Each sentence's statistics for BLEU, and then its chrF."""
    return np.c_[sentence_statistics(outputs, [references], "en"), sentence_chrf(outputs, [references])]


def compared(difference, p_better, pairs=1_000, p_worse=0.5, name="set", **fields):
    found = Difference(30 + difference, 30, difference, (difference - 1, difference + 1), p_better, p_worse)
    return SetResult(name, pairs, found.candidate, 50, comparison=found, **fields)


def passes(*sets, must_improve=True, **settings):
    return decide(sets, sets[0].bleu, GateSettings(**settings), True, must_improve).passes


def from_statistics(candidate, baseline):
    found, in_chrf = compare(candidate[:, :-1], baseline[:, :-1]), compare_means(candidate[:, -1], baseline[:, -1])
    return SetResult("set", len(candidate), found.candidate, 0, comparison=found, chrf_comparison=in_chrf)


@pytest.mark.parametrize(
    "outputs",
    [
        ["The cat sat on the mat.", "", "A dog"],
        ["The cat sat on a mat all day long.", "Yes", "A big dog barks."],
        ["mat a on sat cat", "No", "dog"],  # No longer n-gram matches, so they are smoothed.
        ["The cat", "Yes", "A big dog"],  # There is no 4-gram.
        ["u v w x", "y", "z"],
        ["", "", ""],
    ],
)
def test_summed_statistics_give_sacrebleus_own_score(outputs):
    references = [["The cat sat on a mat.", "Yes", "A big dog barks."]]

    total = sentence_statistics(outputs, references, "en").sum(axis=0)

    assert bleu_from(total) == pytest.approx(score(outputs, references, "en").bleu, abs=1e-10)


@pytest.mark.parametrize(
    ("language", "tokenizer"), [("de", "13a"), ("zh_CN", "zh"), ("jpn", "ja-mecab"), ("th", "char")]
)
def test_the_tokenizer_follows_the_target_language(language, tokenizer):
    assert f"tok:{tokenizer}" in score(["a"], [["a"]], language).signature


def test_a_real_gain_passes_and_a_real_loss_does_not(system):
    better, worse = system(0.2, seed=1, sentences=500), system(0.3, seed=2, sentences=500)
    result = from_statistics(better, worse)

    for gain in (result.comparison, result.chrf_comparison):
        assert 0 < gain.interval[0] < gain.difference < gain.interval[1]
    assert result == from_statistics(better, worse)
    assert passes(from_statistics(better, worse))
    assert not passes(from_statistics(worse, better), must_improve=False)


def test_identical_outputs_never_pass(system):
    same = system(0.3, seed=1, sentences=300)

    result = from_statistics(same, same)

    assert result.comparison.p_better == result.chrf_comparison.p_better == 1
    assert not passes(result)


def test_a_gain_on_short_strings_passes_although_bleu_cannot_see_it():
    words = ["Dateiname", "Seitenrand", "Zeilenhöhe", "Schriftart", "Textfarbe", "Fußzeile", "Bildgröße", "Kopfzeile"]
    long = "Die Datei wurde nicht gefunden ."
    better, worse = (measured([long, *outputs], [long, *words]) for outputs in ([f"{w}n" for w in words], ["x"] * 8))

    verdict = decide([result := from_statistics(better, worse)], 50, GateSettings(), True, True)

    assert result.comparison.p_better == 1
    assert verdict.passes
    assert f"({result.chrf_comparison.difference:+.2f} sentence chrF, +0.00 BLEU, p = 0.00" in verdict.reason


def test_a_gain_in_chrf_never_publishes_a_loss_in_bleu(generated):
    references = [target for _, target in generated[:100]]
    terse = [" ".join(reference.split()[:-1]) for reference in references]
    wordy = [f"{reference} a a a a" for reference in references]
    result = from_statistics(measured(wordy, references), measured(terse, references))
    assert result.chrf_comparison.p_better < 0.001
    assert result.comparison.difference < 0
    assert not passes(result)

    slight = decide([compared(-0.3, 0.7, chrf_comparison=result.chrf_comparison)], 30, GateSettings(), True, True)
    assert not slight.passes  # Although it is within the tolerance.
    assert "gains in chrF but loses in BLEU" in slight.reason


def test_a_result_of_an_earlier_release_loads_and_is_judged_by_its_bleu():
    stored = TypeAdapter(SetResult).dump_python(compared(2, 0.01), exclude={"chrf_comparison"})

    result = TypeAdapter(SetResult).validate_python(stored)

    assert result.change == "+2.00 BLEU"
    assert passes(result)


@pytest.mark.parametrize("sizes", [(2,), (60,), pytest.param((5, 60, 250), marks=pytest.mark.slow)])
def test_equally_good_systems_pass_one_time_in_twenty_at_most(system, sizes, monkeypatch):
    monkeypatch.setattr(significance, "RESAMPLES", 119)  # The test is exact for any number. This one is quick.
    first, second, random, trials = system(0.3, seed=1), system(0.3, seed=2), np.random.default_rng(0), 300

    def trial():
        rows = [random.choice(len(first), size, replace=False) for size in sizes]
        swaps = [random.random((size, 1)) < 0.5 for size in sizes]  # So that neither is better, even by luck.
        return passes(
            *(
                from_statistics(np.where(swap, first[some], second[some]), np.where(swap, second[some], first[some]))
                for some, swap in zip(rows, swaps, strict=True)
            )
        )

    assert sum(trial() for _ in range(trials)) / trials <= 0.05 + 2 * (0.05 * 0.95 / trials) ** 0.5


def test_holm_makes_a_marginal_gain_among_several_sets_insufficient():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert passes(compared(1, 0.04))
    assert not passes(compared(1, 0.04), compared(0, 0.5))


def test_a_measured_drop_over_the_tolerance_blocks_any_gain():
    gain = compared(20, 0.001)

    assert passes(gain, compared(-0.9, 0.9, p_worse=0.01))
    assert not passes(gain, compared(-1.1, 0.8, pairs=200, p_worse=0.2))
    assert passes(gain, compared(-1.1, 0.8), tolerance=2)


def test_a_small_set_blocks_only_when_significantly_worse():
    gain = compared(20, 0.001)

    assert passes(gain, compared(-5, 0.8, pairs=199, p_worse=0.2))
    assert passes(gain, compared(-5, 0.8, pairs=1_000, left_out=900, p_worse=0.2))
    assert not passes(gain, compared(-5, 0.99, pairs=199, p_worse=0.01))


def test_small_losses_cannot_add_up():
    verdict = decide([compared(20, 0.001), compared(-0.6, 0.8, best_earlier=30.6)], 50, GateSettings(), True, True)

    assert not verdict.passes
    assert "1.20 BLEU against the best earlier score" in verdict.reason


def test_no_regression_can_be_enough():
    level = compared(-0.2, 0.7)

    assert not passes(level)
    assert passes(level, must_improve=False)
    assert passes(level, require="no_regression")


def test_the_floor_applies_to_the_first_model_too():
    def first_passes(**settings):
        return decide([SetResult("set", 100, 19.0, 40.0)], 19.0, GateSettings(**settings), False, False).passes

    assert first_passes(min_bleu=19)
    assert not first_passes(min_bleu=19.1)


def test_nothing_to_compare_on_is_no_pass():
    assert not passes(SetResult("set", 100, 99.0, 99.0, left_out=100), must_improve=False)
