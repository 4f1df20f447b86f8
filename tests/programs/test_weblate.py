"""Weblate's own checks find no fault of placeholders, markup or plurals in the catalogues that were filled."""

import json
from pathlib import Path

import pytest

from tests.programs.conftest import TOOLS, run

pytestmark = pytest.mark.programs


def test_weblate_finds_no_fault(translations, language):
    files = [file for _, file in translations("gettext")]

    done = run(TOOLS.parent / "clients/bin/python", Path(__file__).parent / "loaders/weblate_checks.py", *files)

    found = json.loads(done.stdout.splitlines()[-1])
    assert found["strings"] >= 5_000
    # msgfmt wants the plural's arguments in a first form that is not for 1 alone, and Weblate wants the singular's.
    disputed = [sources for _, sources, _ in found["faults"] if 0 < sources[0].count("%") < sources[-1].count("%")]
    assert len(found["faults"]) == len(disputed) == (2 if language in ("ru", "ar") else 0), found["faults"]
    assert found["faults_when_broken"] > 1_000
