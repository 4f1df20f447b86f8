"""Translators whose output a test can foresee."""

import re

from serving.documents.document import Document
from serving.documents.formats import BY_SUFFIX
from serving.settings import Languages

_KEPT = r"(<[^<>]*>|\{+[^{}]*\}+|%(?:\(\w+\)|\d\$)?\w)"


class Rewriting:
    """Answers as the `detailed` signature does. It remembers what it was asked."""

    def __init__(self, rewrite, memory=(), confidences=()):
        self._confidences = dict(confidences)
        self.asked, self._rewrite, self._memory = [], rewrite, dict(memory)

    def predict(self, signature, inputs):
        self.asked += (texts := inputs["text"])
        origins = [
            "memory" if text in self._memory else "model" if re.search(r"[^\W\d]", text) else "copy" for text in texts
        ]
        others = dict.fromkeys(["match_source", "match_target", "match_score"], [0] * len(texts))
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


def translated(name, content, model=None, target="de"):
    """Returns the translated file, as text if it was given as text, and the counts."""
    is_text = isinstance(content, str)
    document = Document(name, content.encode() if is_text else content, model or shouting(), Languages("en", target))
    result = BY_SUFFIX[name[name.rindex(".") :]](document)
    return result.decode() if is_text else result, dict(+document.counts)
