"""Warnings from TFDV's statistics: anomalies, drift, and a vocabulary that no longer fits."""

import math
from pathlib import Path

import tensorflow_data_validation as tfdv
from tensorflow_metadata.proto.v0 import anomalies_pb2, statistics_pb2

from components.artifacts import SCHEMA
from components.steps.report.details import DRIFT, FEWEST_PAIRS_FOR_DRIFT, MISFIT

NOTABLE_BYTE_SHARE = 0.05
SAME_MEAN_WITHIN = 0.05


def check_data(statistics_folder: Path, anomalies_folder: Path, is_pretrained: bool = False) -> list[str]:
    """Returns the warnings about anomalies in the pairs, and about drift between new and earlier pairs."""
    warnings = []
    for path in sorted(anomalies_folder.glob("Split-*/SchemaDiff.pb")):
        split = path.parent.name.removeprefix("Split-")
        for feature, info in sorted(anomalies_pb2.Anomalies.FromString(path.read_bytes()).anomaly_info.items()):
            warnings.append(f"Odd {feature} among the {split} pairs: {info.description}")
    statistics = _by_split(statistics_folder)
    if statistics.keys() == {"new", "earlier"}:
        warnings += _drift(statistics["new"], statistics["earlier"], is_pretrained)
    return warnings


def feature_means(statistics_folder: Path) -> dict[str, dict[str, float]]:
    """Returns the mean of each feature and the `count` of pairs, for the new and for the earlier pairs."""
    return {
        split: _means(statistics) | {"count": statistics.datasets[0].num_examples}
        for split, statistics in _by_split(statistics_folder).items()
    }


def _by_split(folder: Path) -> dict[str, statistics_pb2.DatasetFeatureStatisticsList]:
    paths = sorted(folder.glob("Split-*/FeatureStats.pb"))
    return {path.parent.name.removeprefix("Split-"): tfdv.load_stats_binary(str(path)) for path in paths}


def _means(statistics: statistics_pb2.DatasetFeatureStatisticsList) -> dict[str, float]:
    return {feature.path.step[0]: feature.num_stats.mean for feature in statistics.datasets[0].features}


def _drift(
    new: statistics_pb2.DatasetFeatureStatisticsList,
    earlier: statistics_pb2.DatasetFeatureStatisticsList,
    is_pretrained: bool,
) -> list[str]:
    warnings = []
    now, before = _means(new), _means(earlier)
    if min(new.datasets[0].num_examples, earlier.datasets[0].num_examples) >= FEWEST_PAIRS_FOR_DRIFT:
        found = tfdv.validate_statistics(new, tfdv.load_schema_text(str(SCHEMA)), previous_statistics=earlier)
        for info in sorted(found.drift_skew_info, key=lambda info: info.path.step[0]):
            feature, (measured,) = info.path.step[0], info.drift_measurements
            if measured.value > measured.threshold:
                how = f"its mean is {now[feature]:.2f} in the new pairs and {before[feature]:.2f} in the earlier ones"
                if math.isclose(now[feature], before[feature], rel_tol=SAME_MEAN_WITHIN, abs_tol=0.01):
                    how = "it varies differently in the new pairs than in the earlier ones, around a similar mean"
                warnings.append(f"{DRIFT} {feature}: {how} (Jensen-Shannon divergence {measured.value:.2f}).")
    if now["byte_share"] > max(NOTABLE_BYTE_SHARE, 2 * before["byte_share"]):
        kind = "unknown" if is_pretrained else "single bytes"
        advice = "Check their languages." if is_pretrained else "`transloom run --fresh` learns a new one."
        warnings.append(
            f"{MISFIT}: {now['byte_share']:.0%} of the new pairs' pieces are {kind}, "
            f"against {before['byte_share']:.0%} before. {advice}"
        )
    return warnings
