"""Runs in the clients' own environment: their_side.py CLIENT ROOT KEY. It prints what the client returned, as JSON."""

import io
import json
import os
import sys
import tempfile
import urllib.error
from contextlib import contextmanager


def failure(call, kind):
    try:
        call()
    except kind as error:
        return str(error)


def libretranslatepy(root, key):
    from libretranslatepy import LibreTranslateAPI

    client = LibreTranslateAPI(root, key)
    return {
        "languages": [language["code"] for language in client.languages()],
        "translation": client.translate("File", "en", "de"),
        "detected": client.detect("The children are playing in the garden.")[0]["language"],
        "wrong key": failure(LibreTranslateAPI(root, "wrong").languages, urllib.error.HTTPError),
    }


def deepl(root, key):
    import deepl

    client = deepl.DeepLClient(key, server_url=root)
    one = client.translate_text("File", target_lang="DE")
    tagged = client.translate_text(
        ["<a>File</a><x>File</x>"], source_lang="EN", target_lang="DE", tag_handling="xml", ignore_tags="x"
    )
    return {
        "languages": [language.code for language in client.get_source_languages() + client.get_target_languages()],
        "translation": [one.text, one.detected_source_lang, one.billed_characters],
        "tagged": tagged[0].text,
        "formality": failure(
            lambda: client.translate_text("a", target_lang="DE", formality="more"), deepl.DeepLException
        ),
        "wrong key": failure(
            deepl.DeepLClient("wrong", server_url=root).get_source_languages, deepl.AuthorizationException
        ),
    }


def deepl_glossaries(root, key):
    import deepl

    client, languages = deepl.DeepLClient(key, server_url=root), {"source_lang": "EN", "target_lang": "DE"}
    old = client.create_glossary_from_csv("Old", "EN", "DE", "dog,Wauwau")
    dictionary = deepl.api_data.MultilingualGlossaryDictionaryEntries("EN", "DE", {"cart": "Karren"})
    new = client.create_multilingual_glossary("New", [dictionary])
    client.update_multilingual_glossary_dictionary_from_csv(new, "EN", "DE", "file,Akte")
    client.update_multilingual_glossary_name(new, "Newer")
    page = io.BytesIO()
    client.translate_document("<p>File</p><p>One.</p>", page, filename="a.html", glossary=new, **languages)
    found = {
        "pairs": [[pair.source_lang, pair.target_lang] for pair in client.get_glossary_languages()],
        "names": [glossary.name for glossary in client.list_multilingual_glossaries()],
        "entries": [
            client.get_glossary_entries(old),
            client.get_multilingual_glossary_entries(new, "EN", "DE").dictionaries[0].entries,
        ],
        "text": client.translate_text("A dog, a cart", glossary_ids=[old, new], context="A shop.", **languages).text,
        "page": page.getvalue().decode(),
        "used": client.get_usage().character.count,
    }
    client.delete_glossary(old)
    client.delete_multilingual_glossary(new)
    return found | {"deleted": failure(lambda: client.get_glossary(old.glossary_id), deepl.GlossaryNotFoundException)}


@contextmanager
def weblate_without_a_database():
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"DJANGO_SETTINGS_MODULE": "weblate.settings_test", "CI_BASE_DIR": folder}
        import django

        django.setup()
        yield


def weblate_desktop_protocols(root, key):
    with weblate_without_a_database():
        from weblate.machinery.apertium import ApertiumAPYTranslation
        from weblate.machinery.tmserver import TMServerTranslation

        def answers(kind, path):
            given = {"url": root.replace("://", f"://weblate:{key}@") + path, "source_language": "auto"}
            service, texts = kind(given), [("File", None), ("Line\nbreak", None)]
            found = service.download_multiple_translations(*map(service.map_language_code, ("en", "de")), texts)
            return {
                "form": kind.settings_form(kind, given).errors,
                "supported": [service.is_supported("en", tag) for tag in ("de", "fr")],
                "answers": [[row["text"], row["quality"]] for rows in found.values() for row in rows],
            }

        return {
            "apertium": answers(ApertiumAPYTranslation, "/"),
            "tmserver": answers(TMServerTranslation, "/tmserver/"),
        }


def weblate(root, key):
    with weblate_without_a_database():
        from django.core.exceptions import ValidationError
        from weblate.machinery.libretranslate import LibreTranslateTranslation

        # Weblate sends its key only when it translates, so the URL carries it too.
        given = {"url": root.replace("://", f"://weblate:{key}@") + "/", "key": key, "source_language": "auto"}
        form = LibreTranslateTranslation.settings_form(LibreTranslateTranslation, given)
        service = LibreTranslateTranslation(given)
        found = service.download_multiple_translations("en", "de", [("File", None), ("One.", None)])
        return {
            "form": form.errors,
            "supported": [service.is_supported("en", tag) for tag in ("de", "fr")],
            "translations": {source: rows[0]["text"] for source, rows in found.items()},
            "wrong key": failure(
                LibreTranslateTranslation({"url": root, "key": "x"}).validate_settings, ValidationError
            ),
        }


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
