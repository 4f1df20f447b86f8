"""Encodes pairs for a pretrained model, with the stand-ins that it will be shown when it is served."""

import pyarrow as pa

from components.corpus.masking import numbered, shared_spans
from components.steps.tokenize.words import IDS
from components.tables import strings
from model.data.stream import SIDES
from model.tokenizer import Tokenizer
from serving.text.stand_ins import marks_of, stand_ins_of
from serving.text.unknown import with_unknown_text


def encode_with_stand_ins(text: pa.Table, tokenizer: Tokenizer, pattern: str) -> pa.Table:
    """Returns the ids of each pair. It encodes whole sentences, since a checkpoint's pieces may cross spaces."""
    pattern, stand_ins = with_unknown_text(pattern, tokenizer), stand_ins_of(tokenizer)
    pairs = list(zip(strings(text["source"]), strings(text["target"]), strict=True))
    spans = [shared_spans(*pair, pattern) for pair in pairs]
    masked = [numbered(*pair, shared) for pair, shared in zip(pairs, spans, strict=True)]
    sources, targets = (side.encode([pair[index] for pair in masked]) for index, side in enumerate(tokenizer.sides))
    for row, shared in enumerate(spans):
        if shared:
            marks = marks_of([pairs[row][0][start:end] for (start, end), _ in shared])
            chosen = stand_ins.chosen(sources[row], marks)
            sources[row], targets[row] = (stand_ins.applied(side[row], chosen) for side in (sources, targets))
    return pa.table([pa.array(sources, IDS), pa.array(targets, IDS)], SIDES)
