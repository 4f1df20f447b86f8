"""A run is repeated with nothing but what its report shows."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.demo.project import write_pairs

CONFIG = """
name: toy
languages: {source: zh, target: en}
data: {train: corpus.tsv, settle_seconds: 0}
vocabulary: {size: 700}
model: {layers: 1, width: 32, feed_forward: 64}
training: {minutes: 0.15, batch_tokens: 256}
publish: {to: published}
"""


@pytest.mark.slow
def test_a_run_that_was_limited_by_time_is_repeated_from_its_report(generated, transloom, tmp_path, page, webhook):
    (tmp_path / "job.yaml").write_text(CONFIG + f"notify: {{webhook: '{webhook.url}'}}\n")
    write_pairs(tmp_path / "corpus.tsv", generated[:600])
    done = transloom("run", tmp_path / "job.yaml", "--json")
    first, elsewhere = json.loads(done.stdout), tmp_path / "elsewhere"
    page.goto(Path(first["report"]).as_uri())
    elsewhere.mkdir()

    def shell(command, given=None):
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.run(
            command, shell=True, input=given, cwd=elsewhere, env=os.environ | path, capture_output=True, text=True
        )

    (elsewhere / "repeat.yaml").write_text(page.locator("#configuration").text_content())
    assert shell("sha256sum --check", page.locator("#checksums").text_content()).stdout.endswith("corpus.tsv: OK\n")
    repeated = shell(page.locator("#repeat-command").text_content() + " --json")

    assert repeated.returncode == 0, repeated.stderr
    second = json.loads(repeated.stdout)
    assert (second["training"]["steps"], second["pairs"]) == (first["training"]["steps"], first["pairs"])
    assert second["training"]["checks"][-1]["dev_loss"] == pytest.approx(
        first["training"]["checks"][-1]["dev_loss"], rel=0.1
    )
    assert second["model_dir"].startswith(str(elsewhere / "repeat"))
    assert len(webhook.received) == 1
    assert "100000000" not in page.content()
    assert "% done" in done.stderr
