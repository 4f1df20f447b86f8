import pytest

from pipeline.sync.guiding import merged, with_same_change


@pytest.mark.parametrize(
    ("old", "new", "translation", "expected"),
    [
        ("Up to 5 of %(all)s", "Up to 20 of %(total)s", "Von %(all)s bis zu 5", "Von %(total)s bis zu 20"),
        ("Not found", "Not found.", "Nicht gefunden", "Nicht gefunden."),
        ("Not found", "Not found.", "Nicht gefunden.", "Nicht gefunden."),
        ("Not found.", "Not found", "Nicht gefunden", "Nicht gefunden"),
        ("Not found.", "Not found", "見つかりません。", "見つかりません"),
        ("Not found", "Not found.", "見つかりません", None),
        ("Up to 5", "Up to 20", "Bis zu fünf", None),
        ("5 of 5", "5 of 6", "5 von 5", None),
        ("Delete it", "Delete it?", "Löschen", None),
        ("Lock it", "Unlock it", "Sperren", None),
    ],
)
def test_a_change_without_words_is_made_in_the_old_translation(old, new, translation, expected):
    assert with_same_change(old, new, translation) == expected


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("Die Seite jetzt sichern", "Die Datei jetzt speichern", "Die Datei jetzt sichern"),
        ("Die Seite jetzt speichern.", "Die Seite jetzt speichern.", "Die Seite jetzt speichern."),
        ("Die Seite jetzt sichern", "Die Seite jetzt löschen", None),
    ],
)
def test_the_models_change_is_merged_unless_the_person_changed_the_same_words(ours, theirs, expected):
    assert merged("Die Seite jetzt speichern", ours, theirs) == expected
