"""Translators whose output a test can foresee."""

import re

from serving.documents.document import Document
from serving.documents.formats import BY_SUFFIX
from serving.settings import Languages

_KEPT = r"(<[^<>]*>|\{+[^{}]*\}+|%(?:\(\w+\)|\d\$)?\w)"


class Rewriting:
    """Answers as the `detailed` signature does. It remembers what it was asked.

    others: give the further hypotheses of `n_best`.
    """

    def __init__(self, rewrite, memory=(), confidences=(), others=()):
        self._confidences, self._others = dict(confidences), others
        self.asked, self._rewrite, self._memory = [], rewrite, dict(memory)

    def predict(self, signature, inputs):
        self.asked += (texts := inputs["text"])
        if signature == "n_best":
            rows = [[rewrite(text) for rewrite in (self._rewrite, *self._others)] for text in texts]
            return {"translations": rows, "scores": [[0] * len(row) for row in rows]}
        origins = [
            "memory" if text in self._memory else "model" if re.search(r"[^\W\d]", text) else "copy" for text in texts
        ]
        others = dict.fromkeys(["digest", "match_source", "match_target"], [0] * len(texts))
        others["match_score"] = [float(text in self._memory) for text in texts]
        return {
            "translation": [self._memory.get(text) or self._rewrite(text) for text in texts],
            "origin": origins,
            "confidence": [self._confidences.get(text, 0.9) for text in texts],
            **others,
        }


def shouting(memory=()):
    return Rewriting(
        lambda text: "".join(part if index % 2 else part.upper() for index, part in enumerate(re.split(_KEPT, text))),
        memory,
    )


def careless(language):
    """Writes every letter in the language's script, with quotation marks, and keeps only the names of codes."""
    first = {"ru": "а", "ar": "ء", "ja": "ぁ"}[language]

    def rewritten(found):
        letters = "".join(chr(ord(first) + ord(letter.lower()) - ord("a")) for letter in found[1] or "")
        return {"the": "л'", "not": f'"{letters}"'}.get(found[1], letters) or found[0]

    return Rewriting(lambda text: re.sub(r'\{%?c\d+%?\}|</?[gx]\d+/?>|<br id="\d+"/>|([A-Za-z]+)', rewritten, text))


def document_of(name, content, model=None, target="de", **fields):
    content = content.encode() if isinstance(content, str) else content
    return Document(name, content, model or shouting(), Languages("en", target), **fields)


def written(document):
    return BY_SUFFIX[document.name[document.name.rindex(".") :]](document)


def translated(name, content, model=None, target="de"):
    """Returns the translated file, as text if it was given as text, and the counts."""
    result = written(document := document_of(name, content, model, target))
    return result.decode() if isinstance(content, str) else result, dict(+document.counts)
