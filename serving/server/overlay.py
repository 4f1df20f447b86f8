"""Answers whole texts from the corrections that a version lacks, as its memory would."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from model.search.bounds import ABSENT
from serving.corrections import Correction
from serving.glossary import fault_in
from serving.settings import Languages
from serving.text.python_terms import Terminology

TRANSLATING = ("serving_default", "with_origin", "detailed", "segments", "n_best")

type Outputs = dict[str, np.ndarray]


class Overlay:
    """Of several corrections for one source in one sense, it gives the last."""

    def __init__(self, corrections: Sequence[Correction] = (), languages: Languages | None = None) -> None:
        self._languages = languages
        self._by_sense = {(one.source, one.context, one.plural_form): one for one in corrections}

    def answer(self, signature: str, inputs: Mapping[str, Any], run: Callable[[Mapping[str, Any]], Outputs]) -> Outputs:
        """run: the version's own signature. It gets an empty text for each corrected one, which costs no search."""
        if not self._by_sense or signature not in TRANSLATING:
            return run(inputs)
        texts, nothing = _decoded(inputs["text"]), [b""] * len(inputs["text"])
        senses = (_decoded(inputs.get(name, nothing)) for name in ("context", "plural_form"))
        keys = zip(map(str.strip, texts), *senses, strict=True)
        found = {row: self._by_sense[key] for row, key in enumerate(keys) if key in self._by_sense}
        terms = _decoded(inputs.get("terms", nothing))
        found = {row: correction for row, correction in found.items() if not self._lacks_a_term(correction, terms[row])}
        outputs = run({**inputs, "text": [b"" if row in found else text for row, text in enumerate(inputs["text"])]})
        outputs = {name: array.copy() for name, array in outputs.items()}
        for row, correction in found.items():
            before, _, after = texts[row].partition(correction.source)
            _write_row(outputs, row, correction, f"{before}{correction.target}{after}".encode())
        return outputs

    def _lacks_a_term(self, correction: Correction, terms: str) -> bool:
        """terms: those of the request, as JSON. If they are faulty, the version refuses them."""
        try:
            asked = {
                term: target
                for term, target in json.loads(terms).items()
                if not fault_in(term) and not fault_in(target)
            }
        except (ValueError, AttributeError, RecursionError):
            return False
        assert self._languages is not None
        return bool(Terminology(asked, self._languages).breaches(correction.source, correction.target))


def _decoded(column: Sequence[bytes]) -> list[str]:
    return [text.decode(errors="replace") for text in column]


def _write_row(outputs: Outputs, row: int, correction: Correction, translation: bytes) -> None:
    values = {
        "translation": translation,
        "origin": b"memory",
        "confidence": 1,
        "match_source": correction.source.encode(),
        "match_target": correction.target.encode(),
        "match_score": 1,
    }
    for name in values.keys() & outputs.keys():
        outputs[name][row] = values[name]
    if "translations" in outputs:
        outputs["translations"][row], outputs["scores"][row] = b"", ABSENT
        outputs["translations"][row, 0], outputs["scores"][row, 0] = translation, 0
