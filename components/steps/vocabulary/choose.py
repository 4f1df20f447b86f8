"""The vocabulary of a run."""

from components.corpus.parts import read_rows
from components.steps.vocabulary.learn import learn_vocabulary
from components.store.plan import Plan, folders_of
from components.store.pretrained import StoredPretrained
from components.store.selection import Selection
from model.tokenizer import Tokenizer

SAMPLED_PAIRS = 500_000


def choose_tokenizer(plan: Plan, selection: Selection) -> Tokenizer:
    """Returns the served version's tokenizer or, on a fresh start, the pretrained one or a newly learned one."""
    if plan.served and not plan.fresh:
        return plan.served.tokenizer()
    if plan.pretrained:
        return Tokenizer.read(StoredPretrained(plan.workspace, plan.pretrained).folder)
    rows = selection.train["row"].to_numpy()[:SAMPLED_PAIRS]  # In order of hash, so this is a fair sample.
    text = read_rows(folders_of(plan, plan.inputs.trainable), ["source", "target"], rows)
    sentences = text["source"].to_pylist() + text["target"].to_pylist()
    return Tokenizer.joint(learn_vocabulary(sentences, plan.job.vocabulary_ceiling))
