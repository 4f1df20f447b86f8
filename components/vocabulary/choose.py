"""The vocabulary of a run."""

from components.corpus.parts import read_rows
from components.ingest.select import folders_of
from components.ingest.selection import Selection
from components.plan.planning import Plan
from components.vocabulary.learn import learn_vocabulary

SAMPLED_PAIRS = 500_000


def choose_vocabulary(plan: Plan, selection: Selection) -> bytes:
    if plan.served and not plan.fresh:
        return plan.served.vocabulary.read_bytes()
    rows = selection.train["row"].to_numpy()[:SAMPLED_PAIRS]  # In order of hash, so this is a fair sample.
    text = read_rows(folders_of(plan, plan.inputs.train), ["source", "target"], rows)
    return learn_vocabulary(text["source"].to_pylist() + text["target"].to_pylist(), plan.job.vocabulary_ceiling)
