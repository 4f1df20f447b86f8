"""What a team could score without training anything."""

from collections.abc import Mapping, Sequence

from rapidfuzz import fuzz, process

_NAMES = {
    "copy": "copying the source",
    "nearest_match": "returning the nearest match among the training pairs",
    "pretrained": "the pretrained model",
}


def nearest_matches(sources: Sequence[str], memory: Mapping[str, str]) -> list[str]:
    """Returns, for each source, the translation of the memory's source that takes the fewest edits to reach."""
    known, translations = list(memory), list(memory.values())
    found = (process.extractOne(source, known, scorer=fuzz.ratio) for source in sources)
    return [translations[match[2]] if match else "" for match in found]


def unbeaten(bleu: float, baselines: Mapping[str, float | None]) -> list[str]:
    """Returns a warning for each baseline that a model with this BLEU does not beat."""
    return [
        f"This model scores {bleu:.2f} BLEU, which does not beat {_NAMES[name]} ({score:.2f})."
        for name, score in baselines.items()
        if score is not None and score >= bleu
    ]


def described(baselines: Mapping[str, float | None]) -> str:
    return ", ".join(f"{score:.2f} for {_NAMES[name]}" for name, score in baselines.items() if score is not None)
