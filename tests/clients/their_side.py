"""Runs in the clients' own environment: their_side.py CLIENT ROOT KEY. It prints what the client returned, as JSON."""

import json
import os
import sys
import tempfile
import urllib.error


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


def weblate(root, key):
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"DJANGO_SETTINGS_MODULE": "weblate.settings_test", "CI_BASE_DIR": folder}
        import django

        django.setup()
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
