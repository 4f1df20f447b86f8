"""Whether a model keeps what translators keep: python benchmarks/kept_tokens.py FOLDER [--model MODEL] [--strings N]

FOLDER holds gettext catalogues, as */LANG/LC_MESSAGES/*.mo. A string counts if it has a translation in a language of
each of four families. A token that all four have unchanged must be kept, and a word that none has must not be.
Without a model, it tells only what the rules protect.
"""

import argparse
import json
import random
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import polib

from pipeline.models import open_model
from serving.client import translate
from serving.settings import DecodingSettings, Languages
from serving.text.python_masking import cut

FAMILIES = (("fr", "es", "pt_BR", "it"), ("ru", "uk", "pl"), ("zh_CN", "ja", "ko"), ("tr", "fi", "hu", "vi", "id"))
LONGEST = 300
_AROUND = "\"'`‘’“”«»()[]<>{},;:.!?…"
_WORD = re.compile(r"[A-Z]?[a-z]+(?:['-][a-z]+)*")
_SHORT_FORM = re.compile(r"[A-Z]+s?")


class Labelled(NamedTuple):
    text: str
    kept: list[str]
    changed: list[str]
    german: str

    @property
    def code(self) -> list[str]:
        """The kept tokens that are not written as a word or an abbreviation is."""
        return [token for token in self.kept if not (_WORD.fullmatch(token) or _SHORT_FORM.fullmatch(token))]


def has(text: str, token: str) -> bool:
    edges = [r"(?<![A-Za-z])" * token[0].isalpha(), r"(?![A-Za-z])" * token[-1].isalpha()]
    return token in text and bool(re.search(re.escape(token).join(edges), text))


def labelled(folder: Path) -> list[Labelled]:
    by_text = defaultdict[str, dict[str, str]](dict)
    for language in ("de", *(language for family in FAMILIES for language in family)):
        for file in sorted(folder.glob(f"**/{language}/LC_MESSAGES/*.mo")):
            for entry in polib.mofile(str(file)) if file.exists() else ():
                if entry.msgstr and len(entry.msgid) <= LONGEST:
                    by_text[entry.msgid][language] = entry.msgstr
    found = []
    for text, by_language in by_text.items():
        four = [next(filter(None, map(by_language.get, family)), "") for family in FAMILIES]
        tokens = [token for part in dict.fromkeys(text.split()) if re.search("[A-Za-z]", token := part.strip(_AROUND))]
        if all(four):
            kept = [token for token in tokens if all(has(theirs, token) for theirs in four)]
            words = filter(_WORD.fullmatch, tokens)
            changed = [word for word in words if not any(has(theirs.lower(), word.lower()) for theirs in four)]
            found.append(Labelled(text, kept, changed, by_language.get("de", "")))
    return found


def share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / max(whole, 1):.2%})"


def of_the_rules(strings: list[Labelled]) -> dict[str, str]:
    cuts = cut([string.text for string in strings], DecodingSettings().hidden_pattern(Languages("en", "de")))
    read = [(string, "\0".join(parts[::2])) for string, parts in zip(strings, cuts, strict=True)]
    hidden = sum(not has(text, word) for string, text in read for word in string.changed)
    return {"changed words that a rule protects": share(hidden, sum(len(string.changed) for string in strings))}


def of_a_model(model: str, strings: list[Labelled], count: int, file: Path | None) -> dict[str, str]:
    chosen = random.Random(0).sample(strings, min(count, len(strings)))
    rows = list(zip(chosen, translate(open_model(model, ()), (string.text for string in chosen)), strict=True))
    results = {}
    for name, field in (("options, names or formats", "code"), ("any token", "kept")):
        whole = [all(has(ours, one) for one in tokens) for string, ours in rows if (tokens := getattr(string, field))]
        results[f"strings that keep {name}"] = share(sum(whole), len(whole))
    # German shares many words with English, so these are the words that its translator changed too.
    words = [
        (word, ours) for one, ours in rows for word in one.changed if word.lower() not in (one.german or word).lower()
    ]
    results["changed words in the translation"] = share(sum(has(ours, word) for word, ours in words), len(words))
    if file:
        file.write_text("".join(json.dumps(string._asdict() | {"ours": ours}) + "\n" for string, ours in rows))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", help="A configuration, a SavedModel or a URL.")
    parser.add_argument("--strings", type=int, default=3_000, help="How many the model translates.")
    parser.add_argument("--rows", type=Path, help="Where to write those strings with their labels and translations.")
    parser.add_argument("--unlike", type=Path, nargs="*", default=[], help="Folders whose strings are left out.")
    given = parser.parse_args()
    seen = {string.text for folder in given.unlike for string in labelled(folder)}
    strings = [string for string in labelled(given.folder) if string.text not in seen]
    results = {"strings": len(strings), **of_the_rules(strings)}
    print(json.dumps(results | (of_a_model(given.model, strings, given.strings, given.rows) if given.model else {})))


if __name__ == "__main__":
    main()
