"""The words that a sync would translate, by the bands in which translators price a job."""

import re
from collections import Counter

from components.dataset.synced.repository import Repository
from pipeline.sync.approved import Approved
from pipeline.sync.planning import Planner
from pipeline.sync.translator import Translator
from pipeline.sync.words import similarity, words_in
from serving.documents.document import FROM_MEMORY

FUZZY = {"95-99%": 95, "85-94%": 85, "75-84%": 75, "50-74%": 50}
BANDS = ("context", "100%", "repetitions", *FUZZY, "new")


def budget(repository: Repository, model: Translator) -> dict[str, dict[str, int]]:
    """Returns each band's texts and words. Without a model, only the files' own translations are matches."""
    known, texts, words, seen = Approved(repository), Counter[str](), Counter[str](), set[str]()
    plans = Planner(repository, known).plans()
    entries = [(plan.survey.wanted[key], old) for plan in plans for key, old in plan.asked.items()]
    entries = [(entry, old) for entry, old in entries if not entry.is_frame and re.search(r"[^\W\d_]", entry.text)]
    sources = [entry.text for entry, _ in entries]
    matches = model.matches(sources) if sources and model.version() else [0] * len(sources)
    exact = [entry for (entry, _), match in zip(entries, matches, strict=True) if match == 100]
    origins = dict(zip(exact, model.origins(exact), strict=True))
    for (entry, old), match in zip(entries, matches, strict=True):
        answer, origin = known.answer_for(entry.text, entry.sense), origins.get(entry)
        if answer or origin in ("memory", "draft"):
            band = "context" if (answer.outcome == FROM_MEMORY if answer else origin == "memory") else "100%"
        elif entry.text in seen:
            band = "repetitions"
        else:
            match = max(match, similarity(old.source, entry.text) if old else 0)
            band = next((name for name, least in FUZZY.items() if match >= least), "new")
        seen.add(entry.text)
        texts[band] += 1
        words[band] += words_in(entry.text)
    return {band: {"texts": texts[band], "words": words[band]} for band in BANDS}
