"""What `transloom terms` finds in a project's pairs. It needs no model and no earlier run."""

import logging
from typing import Any

from components.corpus.glossaries.reading import read_glossary
from components.corpus.readers import Pair
from components.corpus.terms.proposals import Term, find_terms
from components.dataset.approved_pairs import Placed, approved_pairs
from components.workspace.folders import Workspace
from components.workspace.kept_breaches import KeptBreaches
from serving.files import printable
from serving.text.python_terms import Terminology

log = logging.getLogger("transloom")

MOST_PAIRS = 50_000


def terms_of(workspace: Workspace, top: int) -> dict[str, Any]:
    """Returns the fields of the command's JSON. top: the most items of each list."""
    job = workspace.job
    glossary = read_glossary(job.decoding.glossary, job.languages)
    terminology, kept = Terminology(glossary, job.languages), KeptBreaches.read(workspace)
    approved = approved_pairs(workspace, MOST_PAIRS)
    by_texts = {Pair(*one.pair[:2]): one for one in approved.pairs}
    log.info("Finding the terms of %s pairs", f"{len(by_texts):,}", extra={"starts_step": True})
    placed, findings = list(by_texts.values()), find_terms(list(by_texts), job.languages, terminology)
    breaking = [
        _described(one) | {"terms": [breach._asdict() for breach in breaches]}
        for one in approved.pairs
        if (breaches := kept.others(one.pair, terminology.breaches(*one.pair[:2])))
    ]
    lists = {
        "proposed": list(map(_proposal, findings.proposed)),
        "inconsistent": [_inconsistency(term, placed) for term in findings.inconsistent],
        "breaches": breaking,
    }
    return {
        "pairs": len(placed),
        "passed_over": approved.passed_over,
        "glossary_terms": len(glossary),
        **{name: items[:top] for name, items in lists.items()},
        "totals": {name: len(items) for name, items in lists.items()},
        "warnings": approved.warnings,
    }


def _proposal(term: Term) -> dict[str, Any]:
    usual, *others = term.usages
    return {
        "term": term.text,
        "translation": usual.text,
        "pairs": term.pairs,
        "agreeing": usual.pairs,
        "others": {usage.text: usage.pairs for usage in others},
    }


def _inconsistency(term: Term, placed: list[Placed]) -> dict[str, Any]:
    translations = [
        {"translation": usage.text, "pairs": usage.pairs, "example": _described(placed[usage.example])}
        for usage in term.usages
    ]
    return {"term": term.text, "pairs": term.pairs, "translations": translations}


def _described(one: Placed) -> dict[str, Any]:
    return one.pair._asdict() | {"file": printable(one.file), "line": one.line}
