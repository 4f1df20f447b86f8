"""A version is exported again only if its graph must change."""

import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from components.release.assembly import write_with_weights_of
from components.release.memory import MemoryHashes, VersionMemory
from serving.client import detailed
from serving.engines.session import LoadedModel
from serving.memory.entries import TranslationMemory
from serving.version import VersionFolder
from tests.components.conftest import traced_for


def test_a_version_that_lacks_only_its_calibration_gets_it_without_an_export(generated, tmp_path, monkeypatch):
    source = VersionFolder(shutil.copytree(traced_for(False).path, tmp_path / "1"))
    source.write_manifest(manifest := replace(source.manifest(), fingerprint={"decoding": "the same"}))
    before, texts = source.digests(), [pair.chinese for pair in generated[:120]]
    memory, dev = VersionMemory(TranslationMemory([], [], {}), MemoryHashes()), {"source": texts, "target": ["?"] * 120}
    monkeypatch.delattr("serving.savedmodel.export.export_model")

    version = write_with_weights_of(source, manifest, memory, tmp_path / "2", dev=pa.table(dev))

    confidences = [row.confidence for row in detailed(LoadedModel(version.path, warm_up=False), texts)]
    calibration = version.manifest().calibration
    assert (calibration.sentences > 100, version.manifest().files) == (True, version.digests())
    assert np.mean(confidences) == pytest.approx(1 / calibration.sentences, rel=0.9)
    assert (source.digests(), source.manifest().calibration) == (before, None)
