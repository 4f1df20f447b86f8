"""A whole Weblate site, unchanged, with `transloom serve` as its DeepL service."""

import io
import zipfile
from dataclasses import replace

import pytest
import requests

from serving.savedmodel.export import export_model
from serving.settings import Languages
from serving.version import VersionFolder
from tests.clients.weblate_site import weblate_site
from tests.serving.projects import KEY, serving, write_project

pytestmark = pytest.mark.clients
SOURCES = ["File", "Two shopping carts", "Empty the shopping cart of %s"]
HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'
CATALOGUE = HEADER + "".join(f'\n#, c-format\nmsgid "{source}"\nmsgstr ""\n' for source in SOURCES)


def test_weblate_saves_the_service_sends_its_glossary_and_fills_a_component(exported, tmp_path):
    plain = VersionFolder(exported)  # It is exported again, since only a graph for English finds English plurals.
    manifest = replace(plain.manifest(), languages=Languages("en", "de"), glossary={})
    config = write_project(tmp_path, export_model(plain.model(), manifest, tmp_path / "export").path, "en", ["de"])
    with serving(config, "--api-key-file=keys.txt", "--access-log") as server, weblate_site(tmp_path) as site:

        def save_service(key):
            fields = {"url": f"{server.root}/", "key": key, "source_language": "auto", "formality": "default"}
            return site.submit("/manage/machinery/deepl/", context="A web shop.", **fields)

        def add_term(source, target):
            fields = {"source": [source], "target": [target], "state": 20}
            site.api("POST", "translations/shop/glossary/de/units/", json=fields)

        def fill():
            """Returns the component's translations, and the glossaries that the server then has."""
            fields = {
                "mode": "translate",
                "q": "state:>=empty",
                "auto_source": "mt",
                "engines": ["deepl"],
                "threshold": 80,
            }
            site.api("POST", "translations/shop/web/de/autotranslate/", json=fields)
            units = site.api("GET", "translations/shop/web/de/units/")["results"]
            glossaries = requests.get(f"{server.root}/v3/glossaries", auth=("", KEY)).json()["glossaries"]
            return [unit["target"][0] for unit in units], glossaries

        assert "Could not fetch supported languages" in save_service("wrong")
        assert not save_service(KEY)

        site.api("POST", "projects/", json={"name": "Shop", "slug": "shop", "web": "https://shop.example/"})
        with zipfile.ZipFile(files := io.BytesIO(), "w") as archive:
            archive.writestr("locale/de.po", CATALOGUE)
        component = {"name": "Web", "slug": "web", "file_format": "po", "filemask": "locale/*.po", "new_lang": "none"}
        site.api("POST", "projects/shop/components/", data=component, files={"zipfile": ("web.zip", files.getvalue())})
        add_term("shopping cart", "Einkaufswagen")
        (file, plural, with_placeholder), (first,) = fill()

        assert file
        assert "Akte" not in file
        assert "Einkaufswagen" in plural
        assert "Einkaufswagen" in with_placeholder
        assert with_placeholder.count("%s") == 1

        add_term("file", "Akte")
        (file, *_), (second,) = fill()

        assert "Akte" in file
        assert (second["glossary_id"], second["dictionaries"][0]["entry_count"]) == (first["glossary_id"], 2)
