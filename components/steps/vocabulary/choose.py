"""The vocabulary of a run."""

from components.corpus.parts import parts_of, read_rows, rows_by_hash
from components.dataset.selection import Selection
from components.models.pretrained import StoredPretrained
from components.release.plan import Plan, folders_of
from components.steps.vocabulary.learn import learn_vocabulary
from model.data.stream import SIDES
from model.tokenizer import Tokenizer
from serving.files import Place

SAMPLED_PAIRS = 500_000


def choose_tokenizer(plan: Plan, selection: Selection, synthetic: Place | None = None) -> Tokenizer:
    """Returns the served version's tokenizer or, on a fresh start, the pretrained one or a newly learned one.

    synthetic: the folder of the synthetic pairs, which fill up the sample of real ones.
    """
    if plan.served and not plan.fresh:
        return plan.served.tokenizer()
    if plan.pretrained:
        return Tokenizer.read(StoredPretrained(plan.workspace, plan.pretrained).folder)
    rows = selection.train["row"].to_numpy()[:SAMPLED_PAIRS]  # In order of hash, so this is a fair sample.
    samples = [read_rows(folders_of(plan, plan.inputs.trainable), SIDES, rows)] if len(rows) else []
    if synthetic and parts_of(synthetic) and (room := SAMPLED_PAIRS - len(rows)):
        samples.append(read_rows([synthetic], SIDES, rows_by_hash(synthetic)[:room]))
    sentences = [text for sample in samples for side in SIDES for text in sample[side].to_pylist()]
    return Tokenizer.joint(learn_vocabulary(sentences, plan.job.vocabulary_ceiling))
