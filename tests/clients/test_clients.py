"""Real clients, unchanged, against `transloom serve` on loopback."""

import functools
import json
import subprocess
from pathlib import Path

import pytest

from tests.serving.projects import KEY, serving, write_project

pytestmark = pytest.mark.clients
PYTHON = Path(__file__).parents[2] / ".toolchain/clients/bin/python"


@pytest.fixture(scope="module")
def answers_of(exported_with_memory, tmp_path_factory):
    config = write_project(tmp_path_factory.mktemp("clients"), exported_with_memory, "en", ["de"])

    @functools.cache
    def run(client):
        command = [PYTHON, Path(__file__).with_name("their_side.py"), client, server.root, KEY]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    with serving(config, "--api-key-file=keys.txt") as server:
        yield run


def test_libretranslatepy(answers_of):
    assert answers_of("libretranslatepy") == {
        "languages": ["en", "de"],
        "translation": "Datei",
        "detected": "en",
        "wrong key": "HTTP Error 403: Forbidden",
    }


def test_deepls_own_package(answers_of):
    found = answers_of("deepl")

    assert (found["languages"], found["translation"]) == (["EN", "DE"], ["Datei", "EN", 4])
    assert found["tagged"] == "<a>Datei</a><x>File</x>"
    assert "Value for 'formality' not supported" in found["formality"]
    assert found["wrong key"].startswith("Authorization failure")


def test_deepls_own_package_makes_glossaries_and_translates_a_document(answers_of):
    found = answers_of("deepl_glossaries")

    assert (found["pairs"], found["names"]) == ([["en", "de"]], ["Old", "Newer"])
    assert found["entries"] == [{"dog": "Wauwau"}, "cart\tKarren\nfile\tAkte"]
    assert [term in found["text"] for term in ("Wauwau", "Karren")] == [True, True]
    assert "Akte" in found["page"]
    assert found["page"].endswith("</p><p>Eins.</p>")
    assert found["used"] > 0
    assert found["deleted"].startswith("Glossary not found")


def test_weblates_libretranslate_machinery(answers_of):
    found = answers_of("weblate")

    assert (found["form"], found["supported"]) == ({}, [True, False])
    assert found["translations"] == {"File": "Datei", "One.": "Eins."}
    assert "403" in found["wrong key"]


@pytest.mark.parametrize(("service", "quality"), [("apertium", 88), ("tmserver", 100)])
def test_weblates_apertium_and_tmserver_machinery(answers_of, service, quality):
    assert answers_of("weblate_desktop_protocols")[service] == {
        "form": {},
        "supported": [True, False],
        "answers": [["Datei", quality], ["Zeilen-\numbruch", quality]],
    }
