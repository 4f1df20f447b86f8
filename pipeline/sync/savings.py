"""What became of the drafts that people have reviewed."""

import datetime
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics import TER

from components.dataset.synced import lock
from components.dataset.synced.lock import Line
from components.dataset.synced.repository import Repository
from components.dataset.synced.standing import approved
from pipeline.sync.approved import Approved
from pipeline.sync.words import words_in


class Review(NamedTuple):
    """A draft beside the text that a person made of it."""

    week: str
    locale: str
    origin: str
    words: int  # Of the source.
    is_accepted: bool
    characters_edited: int
    characters: int  # Of the longer of the two.
    edits: float  # As TER counts them.
    final_words: float


def savings(repositories: Iterable[Repository]) -> dict[str, Any]:
    """An exact match is no draft, and nobody has to review it, so those are counted apart."""
    reviews, waiting, exact = list[Review](), list[Line](), list[Line]()
    for repository in repositories:
        known, is_spaceless = Approved(repository), not repository.job.languages.target_separator
        ter = TER(normalized=is_spaceless, asian_support=is_spaceless)
        current = repository.lines()
        seen = {_identity(line) for line in current if "draft" in line.notes}
        earlier = {_identity(line): line for line in repository.history if _identity(line) not in seen}
        unreviewed = {id(line) for survey in repository.surveys.values() for line in survey.waiting()}
        for line in (*current, *earlier.values()):
            if (
                id(line) in unreviewed
                and line.state == lock.DRAFT
                and (text := known.correction_of(line.source, line.sense))
            ):
                line = approved(line, text)
            if line.notes.get("origin") == "exact":
                exact.append(line)
            elif line.state in lock.LEARNT and "draft" in line.notes:
                reviews.append(_review(line, ter))
            elif id(line) in unreviewed and "origin" in line.notes:
                waiting.append(line)
    return {
        **_figures(reviews),
        **{f"by_{name}": _grouped(reviews, name) for name in ("week", "locale", "origin")},
        "waiting": _sizes(waiting),
        "exact_matches": _sizes(exact) | {"edited": sum(line.state == lock.EDITED for line in exact)},
    }


def _identity(line: Line) -> tuple[str, ...]:
    return line.file, line.key, line.source, line.notes.get("draft", ""), line.notes.get("reviewed", "")


def _review(line: Line, ter: TER) -> Review:
    draft, week = line.notes["draft"], "unknown"
    with suppress(ValueError):
        week = f"{datetime.date.fromisoformat(line.notes.get('reviewed', '')):%G-W%V}"
    score, distance = ter.sentence_score(draft, [line.target]), Levenshtein.distance(draft, line.target)
    lengths = distance, max(len(draft), len(line.target)), score.num_edits, score.ref_length
    return Review(week, line.locale, line.notes.get("origin", "model"), words_in(line.source), not distance, *lengths)


def _grouped(reviews: list[Review], field: str) -> dict[str, dict[str, Any]]:
    groups = defaultdict[str, list[Review]](list)
    for review in reviews:
        groups[getattr(review, field)].append(review)
    return {name: _figures(groups[name]) for name in sorted(groups)}


def _figures(reviews: list[Review]) -> dict[str, Any]:
    def total(name: str) -> float:
        return sum(getattr(review, name) for review in reviews)

    def ratio(part: float, whole: float) -> float | None:
        return round(part / whole, 4) if whole else None

    return {
        "reviewed": len(reviews),
        "accepted": total("is_accepted"),
        "accepted_share": ratio(total("is_accepted"), len(reviews)),
        "words": total("words"),
        "accepted_words": sum(review.words for review in reviews if review.is_accepted),
        "edit_distance": total("characters_edited"),
        "edited_share": ratio(total("characters_edited"), total("characters")),
        "ter": ratio(100 * total("edits"), total("final_words")),
    }


def _sizes(lines: list[Line]) -> dict[str, int]:
    return {"texts": len(lines), "words": sum(words_in(line.source) for line in lines)}
