"""The evidence that needs no model: a translation has about its source's length, its ending, and some of its words."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from components.corpus.cleaning.alignment import SMOOTHING
from components.steps.ingest.checking.chain import OFFSETS

# A target's fit with one source is judged against its fit with all of these, so rows that are alike give no evidence.
_NEARBY = np.array([*OFFSETS, -4, -3, 3, 4])
USUAL_MISMATCH = 0.15  # The mean difference between the log lengths of a text and its translation.
LIKE_SPREADS = 0.6  # Lengths count in full where one side's vary at least this much, as a share of the other's.
OTHER_ENDING, SHARED_WORD = -2.0, 1.5  # In nats.
FREE_TRANSLATIONS = 0.12  # The share whose form says nothing. It bounds what one row can prove.

_DENSE = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")  # One of these says as much as three letters.
_STEM = re.compile(r"\d+|%\w|(?<![a-zà-ɏЀ-ӿ])[a-zà-ɏЀ-ӿ]{3,4}")  # Latin and Cyrillic letters.
_ENDINGS = {mark: kind for kind, marks in enumerate((".。।!！", "?？؟", ":：", "…"), 1) for mark in marks}


class _Forms(NamedTuple):
    lengths: np.ndarray
    endings: np.ndarray
    stems: list[set[str]]  # Numbers, placeholders and the beginnings of words.


def evidence_of_form(sources: Sequence[str], targets: Sequence[str], rows: np.ndarray) -> np.ndarray:
    """Returns [rows, offsets]: the log-likelihood ratio that each of these rows' targets translates that source."""
    nearby = rows[:, None] + _NEARBY
    exists = (nearby >= 0) & (nearby < len(sources))
    needed, places = np.unique(np.where(exists, nearby, rows[:, None]), return_inverse=True)
    places = places.reshape(nearby.shape)
    source, target = (_forms([side[row] for row in needed]) for side in (sources, targets))
    own = places[:, 0]

    ratio = np.exp(np.mean(np.log((target.lengths[own] + 1) / (source.lengths[own] + 1))))
    lengths = np.log(np.array([source.lengths[places], target.lengths[places] / ratio]) + SMOOTHING)
    # Where one side's lengths hardly vary, as in a file that is sorted by them, they say nothing.
    less, more = np.sort(lengths.std(axis=2), axis=0)
    weights = (less / (LIKE_SPREADS * more + 1e-9)).clip(max=1)[:, None] ** 2
    shared = [[len(target.stems[near[0]] & source.stems[place]) for place in near] for near in places.tolist()]
    fit = SHARED_WORD * np.array(shared) - weights * np.abs(lengths[0] - lengths[1, :, :1]) / USUAL_MISMATCH
    fit += OTHER_ENDING * (source.endings[places] != target.endings[own, None])
    odds = np.exp(fit - fit.max(axis=1, keepdims=True)) * exists
    odds *= exists.sum(axis=1, keepdims=True) / odds.sum(axis=1, keepdims=True)
    evidence = np.log(FREE_TRANSLATIONS + (1 - FREE_TRANSLATIONS) * odds)
    return np.where(exists, evidence, 0)[:, : len(OFFSETS)]


def _forms(texts: list[str]) -> _Forms:
    lengths = [len(text) if text.isascii() else 3 * len(text) - 2 * len(_DENSE.sub("", text)) for text in texts]
    endings = [_ENDINGS.get("…" if text.endswith("...") else text[-1:], 0) for text in texts]
    stems = [set(_STEM.findall(text.lower())) for text in texts]
    return _Forms(np.array(lengths), np.array(endings), stems)
