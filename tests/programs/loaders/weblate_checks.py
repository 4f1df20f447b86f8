"""Runs Weblate's checks on PO files, in its own environment. A unit's record needs a database, so it is imitated."""

import json
import os
import re
import sys
import tempfile
from types import SimpleNamespace

OTHERS = (
    "plurals bbcode xml-invalid xml-tags xml-chars-around-tags begin_newline end_newline escaped_newline newline-count"
)


def main(files):
    from translate.storage import pypo
    from weblate.checks.flags import Flags
    from weblate.checks.models import CHECKS
    from weblate.formats.ttkit import PoFormat
    from weblate.lang.models import Language, Plural

    checks = [check for name, check in CHECKS.target.items() if name.endswith("_format") and name != "unnamed_format"]
    checks += [CHECKS[name] for name in OTHERS.split()]
    found = {"strings": 0, "faults": [], "faults_when_broken": 0, "same_plurals": 0}
    for file in files:
        store = pypo.pofile.parsefile(file)
        number, formula = Plural.parse_plural_forms(store.parseheader()["Plural-Forms"])
        language = Language(code=store.parseheader()["Language"])
        component = SimpleNamespace(file_format_cls=PoFormat, is_multivalue=False, source_language=Language(code="en"))
        translation = SimpleNamespace(
            plural=Plural(number=number, formula=formula), component=component, language=language
        )
        for entry in (entry for entry in store.units if entry.istranslatable()):
            sides = (entry.source, entry.target)
            sources, targets = ([*map(str, getattr(side, "strings", [side]))] for side in sides)
            flags = Flags(*(flag for line in entry.typecomments for flag in re.findall(r"[\w-]+-format", line)))

            def failing(targets, checks=checks, sources=sources, flags=flags, translation=translation):
                unit = SimpleNamespace(
                    all_flags=flags, state=10, readonly=False, check_cache={}, translation=translation
                )
                unit.source_string, unit.has_multiple_values = sources[0], lambda *_: False
                unit.effective_source, unit.effective_source_plural = sources[0], Plural(number=2, formula="n != 1")
                unit.get_source_plurals = unit.get_effective_source_plurals = lambda: sources
                return [check.check_id for check in checks if check.check_target(sources, targets, unit)]

            found["strings"] += 1
            found["faults"] += [(name, sources, targets) for name in failing(targets)]
            found["faults_when_broken"] += bool(failing([re.sub("[%<]", "", target) for target in targets]))
            found["same_plurals"] += len(failing(targets, [CHECKS["same-plurals"]]))
    print(json.dumps(found))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"DJANGO_SETTINGS_MODULE": "weblate.settings_test", "CI_BASE_DIR": folder}
        import django

        django.setup()
        main(sys.argv[1:])
