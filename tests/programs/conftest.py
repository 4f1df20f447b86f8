import shutil
import subprocess
from pathlib import Path

import polib
import pytest
from lxml import etree

from pipeline import api
from pipeline.models import open_model
from tests.documents.translators import careless, document_of, written

TOOLS = Path(__file__).parents[2] / ".toolchain/programs"
SAMPLES = Path(__file__).with_name("samples")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout[-2_000:] + done.stderr[-2_000:]
    return done


def emptied_catalogue(file):
    """A compiled catalogue has lost its flags, so xgettext finds them again, as it did in the program's code."""

    def call(entry):
        one, several = (polib.escape(text) for text in (entry.msgid, entry.msgid_plural))
        return f'ngettext("{one}", "{several}", n);' if several else f'gettext("{one}");'

    code = "\n".join(call(entry) for entry in polib.mofile(str(file)) if "\a" not in entry.msgid)
    return run("xgettext", "--language=C", "--from-code=UTF-8", "--output=-", "-", input=code).stdout


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    """The English files: a folder for each program, with the public ones and the samples."""
    folder = tmp_path_factory.mktemp("sources")
    for origin in (TOOLS / "files", SAMPLES):
        shutil.copytree(origin, folder, dirs_exist_ok=True)
    for file in folder.glob("compiled/*.mo"):
        (folder / "gettext" / f"{file.stem}.pot").write_text(emptied_catalogue(file))
    qt = etree.parse(folder / "qt/labelme.ts")
    del qt.getroot().attrib["language"]
    for translation in qt.iter("translation"):
        translation.clear(keep_tail=True)
    qt.write(folder / "qt/labelme.ts", encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def first_day(tmp_path_factory, transloom):
    """The model of the project that `init` writes, before it has any pairs."""
    transloom("init", folder := tmp_path_factory.mktemp("project"), "--source=en", "--target=de")
    api.run(folder / "transloom.yaml")
    return open_model(str(folder / "transloom.yaml"), ())


@pytest.fixture(scope="session", params=["de", "ru", "ar", "ja"])
def language(request):
    return request.param


@pytest.fixture(scope="session")
def translations(request, language, sources, tmp_path_factory):
    """Returns each English file of a program with its translation. No text may be left untranslated."""
    model = request.getfixturevalue("first_day") if language == "de" else careless(language)
    out = tmp_path_factory.mktemp(language)

    def of(program):
        (out / program).mkdir(exist_ok=True)
        files = sorted((sources / program).iterdir())
        for file in (file for file in files if not (out / program / file.name).exists()):
            content = written(document := document_of(file.name, file.read_bytes(), model, language))
            assert (list(map(str, document.untranslated)), document.counts["translated"] > 0) == ([], True)
            (out / program / file.name).write_bytes(content)
        return [(file, out / program / file.name) for file in files]

    return of
