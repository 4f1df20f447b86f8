"""BLEU and chrF, by sacreBLEU."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from serving.settings import primary_language

# sacreBLEU knows the first three. The others are written without spaces too, and 13a would see one word per phrase.
_TOKENIZERS = {"zh": "zh", "ja": "ja-mecab", "ko": "ko-mecab", "yue": "zh"} | dict.fromkeys(
    ("th", "lo", "km", "my"), "char"
)


@dataclass(frozen=True)
class Scores:
    bleu: float
    chrf: float
    signature: str


def bleu_tokenizer(language: str) -> str:
    return _TOKENIZERS.get(primary_language(language), "13a")


def _bleu(language: str, effective_order: bool = False) -> BLEU:
    return BLEU(tokenize=bleu_tokenizer(language), force=True, effective_order=effective_order)


def score(hypotheses: Sequence[str], references: Sequence[Sequence[str]], language: str) -> Scores:
    """Returns corpus BLEU and chrF. `references` holds one or more lists, each as long as the hypotheses."""
    bleu = _bleu(language)
    bleu_score = bleu.corpus_score(hypotheses, references).score
    return Scores(bleu_score, CHRF().corpus_score(hypotheses, references).score, str(bleu.get_signature()))


def sentence_statistics(hypotheses: Sequence[str], references: Sequence[Sequence[str]], language: str) -> np.ndarray:
    """Returns [sentences, 10]: both lengths, then the matched and the total n-grams of each order."""
    bleu = _bleu(language, effective_order=True)  # The counts are the same, and sacreBLEU does not warn.
    scores = (bleu.sentence_score(hypothesis, rest) for hypothesis, *rest in zip(hypotheses, *references, strict=True))
    return np.array(
        [[sentence.sys_len, sentence.ref_len, *sentence.counts, *sentence.totals] for sentence in scores], "float64"
    )


def bleu_from(totals: np.ndarray) -> np.ndarray:
    """Returns sacreBLEU's score for sums of sentence statistics, [..., 10]. A test of significance needs thousands."""
    length, reference_length, matched, written = totals[..., 0], totals[..., 1], totals[..., 2:6], totals[..., 6:]
    smoothed = np.where(matched > 0, matched, 0.5 ** np.cumsum(matched == 0, -1))
    brevity = np.minimum(0, 1 - reference_length / np.maximum(length, 1))
    bleu = 100 * np.exp(brevity + np.log(smoothed / np.maximum(written, 1)).mean(-1))
    return np.where(matched.any(-1) & written.all(-1), bleu, 0)


def sentence_chrf(hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
    """Returns each sentence's own chrF, [sentences]."""
    metric, rows = CHRF(), zip(hypotheses, *references, strict=True)
    return np.array([metric.sentence_score(hypothesis, rest).score for hypothesis, *rest in rows], "float64")
