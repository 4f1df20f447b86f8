"""PO and MO files are read as gettext reads them."""

import gettext
import io
import random
import shutil
import subprocess

import polib
import pytest

from model.errors import InputError
from serving.documents.po_syntax import Parser
from tests.components.reading import PAIRS, kept

HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n{}"\n\n'
ACCEPTED = {
    '#no space\n#!\n#~# old\nmsgid "a"\nmsgstr "b"': "b",
    'msgid"a"msgstr"b" "c" # after': "bc",
    'msgid "a"\nmsgstr "Gr\\303\\274n \\x41\\t\\"x\\" \\\\n"': 'Grün A\t"x" \\n',
    'msgid\n""\n  "a"\nmsgstr "b\\\nc"': "bc",
    '#| msgid "z"\nmsgid "a"\nmsgstr "b"\n#~ msgid "c"\n#~ msgstr "d"': "b",
    'domain "x"\nmsgid "a"\r\nmsgstr "b\u2028c"': "b\u2028c",
}
REFUSED = {
    'msgid "a"\nmsgstr "b': "5: .*no closing quotation mark",
    'msgid "a"\nmsgstr "say "hi""': "5: ",
    'msgid "a"\nmsgstr "C:\\dir"': "5: .*unknown escape",
    'msgid "a"\n\nmsgid "b"\nmsgstr "c"': "6: .*msgstr was expected",
    'msgid "a"\nmsgstr "b"\nmsgid "a"\nmsgstr "c"': "6: .*already at line 4",
    'msgid "a"\nmsgid_plural "b"\nmsgstr[1] "c"': "6: ",
    'msgid "a"\n#~ msgstr "b"': "5: .*only some lines",
    'msgid "a\\n"\nmsgstr "b"': "4: .*begin and end",
    'msgid "a"\nmsgstr "b"\n<<<<<<< HEAD': "6: .*out of place",
}


def messages(body):
    return list(Parser("a.po", HEADER.format("") + body + "\n", "utf-8").messages())


@pytest.mark.parametrize("body", ACCEPTED)
def test_what_msgfmt_accepts_gives_its_strings(body):
    assert [(message.msgid, message.translations) for message in messages(body)][1] == ("a", [ACCEPTED[body]])


@pytest.mark.parametrize("body", REFUSED)
def test_what_msgfmt_refuses_is_refused_at_its_line(body):
    with pytest.raises(InputError, match=f"a.po:{REFUSED[body]}"):
        messages(body)


def mutated(rng):
    parts = ["#, fuzzy\n", "# c\n", 'msgctxt "k"\n', 'msgid "a"\n', 'msgstr "b"\n', 'msgid "c"\n', '"d"\n']
    parts += ['msgid_plural "e"\n', 'msgstr[0] "f"\n', 'msgstr[1] "g"\n', '#~ msgid "h"\n', '#~ msgstr "i"\n']
    others = ['"', "\\", "\\n", "\\101", " ", "\n", "#", "#~ ", "#| ", "[", "x", "", *parts]
    text = "".join(parts)
    for _ in range(rng.randint(1, 2)):
        start = rng.choice([rng.randrange(len(text)), text.rfind("\n", 0, rng.randrange(len(text))) + 1])
        text = text[:start] + rng.choice(others) + text[start + rng.choice([0, 0, 1]) :]
    return text


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="It needs GNU gettext.")
def test_msgfmt_itself_agrees_on_damaged_files():
    rng, outcomes = random.Random(0), set()
    for body in [*ACCEPTED, *REFUSED, *(mutated(rng) for _ in range(400))]:
        done = subprocess.run(
            ["msgfmt", "-", "-o-"], input=f"{HEADER.format('')}{body}\n".encode(), capture_output=True
        )
        theirs = None if done.returncode else {*gettext.GNUTranslations(io.BytesIO(done.stdout))._catalog.values()}
        try:
            used = [m for m in messages(body) if m.translations[0] and not (m.is_fuzzy or m.is_obsolete)]
            ours = {text for message in used for text in message.translations}
        except InputError:
            ours = None
        assert ours == theirs, body
        outcomes.add(ours is None)
    assert outcomes == {True, False}


def plural(rule, *forms):
    translations = "".join(f'msgstr[{form}] "{text}"\n' for form, text in enumerate(forms))
    return HEADER.format(f"Plural-Forms: {rule};\\n") + f'msgid "One file"\nmsgid_plural "%d files"\n{translations}'


@pytest.mark.parametrize(
    ("language", "content", "pairs"),
    [
        ("ja", plural("nplurals=1; plural=0", "%d 個"), [("%d files", "%d 個")]),
        (
            "fr",
            plural("nplurals=2; plural=n>1", "Un fichier", "%d fichiers"),
            [("One file", "Un fichier"), ("%d files", "%d fichiers")],
        ),
        (
            "sl",
            plural("nplurals=3; plural=n==1 ? 1 : n==2 ? 2 : 0", "%d datotek", "Ena datoteka", "Dve datoteki"),
            [("%d files", "%d datotek"), ("One file", "Ena datoteka")],
        ),
    ],
)
def test_plural_forms_pair_by_the_files_own_rule(inspected, language, content, pairs):
    found = inspected({"a.po": content}, ("en", language))

    assert kept(found) == pairs
    assert sum(found.findings().left_out.values()) == content.count("msgstr[") - len(pairs)


def catalogue(header="", pairs=PAIRS):
    return HEADER.format(header) + "".join(f'msgid "{source}"\nmsgstr "{target}"\n\n' for source, target in pairs)


@pytest.mark.parametrize("tag", ["de_DE_formal", "de_CH.UTF-8", "de@euro", "DE-01", "German", ""])
def test_a_header_may_name_its_languages_as_tools_do(inspected, tag):
    assert kept(inspected({"a.po": catalogue(f"Language: {tag}\\nX-Source-Language: C\\n")})) == PAIRS


def test_a_script_in_a_locale_counts(inspected):
    files = {"a.po": catalogue("Language: sr_RS@latin\\n", [("Open", "Otvori")])}

    assert kept(inspected(files, ("en", "sr-Latn"))) == kept(inspected(files, ("en", "sr"))) == [("Open", "Otvori")]
    with pytest.raises(InputError, match="Its languages are sr_RS@latin"):
        inspected(files, ("en", "sr-Cyrl"))


def test_a_compiled_catalogue_reads_like_its_source_and_is_skipped_beside_it(inspected):
    content = catalogue("Language: de\\n")
    compiled = polib.pofile(content).to_binary()

    assert sorted(kept(inspected({"a.mo": compiled}))) == sorted(PAIRS)
    assert inspected({"de/a.mo": compiled, "de/a.po": content}).findings().dropped == {}
    with pytest.raises(InputError, match="no readable MO file"):
        inspected({"a.mo": compiled[:-9]})


def test_fuzzy_entries_are_taken_only_on_request(inspected):
    files = {"a.po": catalogue().replace('msgid "Try', '#, c-format, fuzzy\nmsgid "Try')}

    assert (inspected(files).findings().left_out, kept(inspected(files, unapproved=True))) == ({"fuzzy": 1}, PAIRS)
