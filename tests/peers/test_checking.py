"""t5-small checks new pairs that their form cannot tell from translations. The pairs are generated."""

import pytest

from components.dataset.held import read_held
from components.workspace.folders import Workspace
from pipeline.api import run
from pipeline.config import load_job
from pipeline.demo.project import write_pairs

pytestmark = pytest.mark.pretrained

GOOD = {
    "Delete all files": "Alle Dateien löschen",
    "Keep all files": "Alle Dateien behalten",
    "Lock the account": "Das Konto sperren",
    "Unlock the account": "Das Konto entsperren",
    "Send the payment": "Die Zahlung senden",
    "Cancel the payment": "Die Zahlung abbrechen",
    "Minutes": "Minuten",
    "Status": "Status",
    "%d file": "%d Datei",
    "%d files": "%d Dateien",
}
STRAY = ("The document could not be saved to the disk.", "Am Wochenende fahren wir mit den Kindern ans Meer.")


def test_t5_small_holds_five_slipped_pairs_and_a_stray_one_but_no_good_one(tmp_path):
    config = tmp_path / "job.yaml"
    config.write_text(
        "{name: m, languages: {source: en, target: de}, model: {pretrained: google-t5/t5-small}, "
        "data: {train: corpus, settle_seconds: 0}, memory: {exact: true}}"
    )
    good, slipped = list(GOOD.items()), list(zip(list(GOOD)[:5], list(GOOD.values())[1:6], strict=True))
    write_pairs(tmp_path / "corpus/a.tsv", [*good[:5], STRAY, *good[5:]])
    write_pairs(tmp_path / "corpus/b.tsv", slipped)

    record = run(config).record

    assert [(pair.source, pair.target) for pair in read_held(Workspace(load_job(config)))] == [STRAY, *slipped]
    assert (record.status, record.memory) == ("published", {"entries": len(GOOD)})
