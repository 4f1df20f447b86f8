import shutil

import numpy as np
import pytest

from components.metrics.calibration import judge_confidence
from serving.client import detailed, translate
from serving.confidence import FEWEST_SENTENCES, fit_calibration, needs_little_editing
from serving.engines.calibrating import DevPairs, calibrate
from serving.engines.session import LoadedModel
from serving.version import VersionFolder


def test_a_fit_finds_the_true_chances_and_ignores_evidence_that_never_varies():
    random = np.random.default_rng(0)
    evidence = np.c_[random.normal(-3, 2, 5_000), np.zeros(5_000)]
    is_good = random.random(5_000) < 1 / (1 + np.exp(-(0.8 * evidence[:, 0] + 2)))

    found = fit_calibration(evidence, is_good)

    assert (*found.weights, found.bias) == pytest.approx((0.8, 0, 2), abs=0.15)
    assert fit_calibration(evidence[: FEWEST_SENTENCES - 1], is_good[: FEWEST_SENTENCES - 1]) is None
    assert 3 < fit_calibration(evidence[:100], np.ones(100, bool)).bias < 6
    assert fit_calibration(evidence[:100], np.ones(100, bool), prior=(1, 0)).weights[0] > 0.2


def test_little_editing_is_a_fifth_of_the_characters():
    assert needs_little_editing(["Datei", "Dates", "Dxtes", ""], ["Datei"] * 4).tolist() == [True, True, False, False]


def test_the_calibration_error_is_the_mean_gap_within_bins():
    translations = ["right"] * 15 + ["no"] * 15 + ["right"] * 30

    result = judge_confidence([0.25] * 30 + [1.0] * 30, translations, ["right"] * 60, 0)

    assert result.calibration_error == pytest.approx(0.125)
    assert [band.good for band in result.thirds] == [0.75, 0.5, 1]


def test_an_exports_confidence_is_the_share_of_its_dev_translations_that_are_good(
    exported, loaded, generated, tmp_path
):
    sources = [pair.chinese for pair in generated[:120]]
    targets = [text if row % 4 == 0 else "?" for row, text in enumerate(translate(loaded, sources))]
    version = VersionFolder(exported)

    folder = VersionFolder(shutil.copytree(version.path, tmp_path, dirs_exist_ok=True))
    calibrate(folder, DevPairs(sources, targets, np.zeros(0, bool)))

    *rows, both, copied = detailed(LoadedModel(tmp_path, warm_up=False), [*sources, sources[0] + sources[1], "12"])
    assert folder.manifest().calibration.sentences > 100
    assert np.mean([row.confidence for row in rows]) == pytest.approx(0.25, abs=0.04)
    assert both.confidence == pytest.approx(min(rows[0].confidence, rows[1].confidence), rel=1e-3)
    assert copied.confidence == 1
