"""Gives a checkpoint's pieces the ids of `model.tokens`, so that search, packing and masks need not know of it."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from google.protobuf.wrappers_pb2 import BytesValue
from sentencepiece import SentencePieceProcessor

from model.tokenizer import Tokenizer, TokenizerSide
from model.tokens import END, FIRST_BYTE, FIRST_RESERVED, FIRST_TEXT, PAD, RESERVED_PIECES, START, UNKNOWN
from model.weights import BY_PIECE, OUTPUT_BIAS, Weights

# The bias of an id that the checkpoint lacks. Its row is the mean row, so its logit is this far below the mean logit.
NEVER = -30.0
_KIND_FIELD, _CONTROL, _USER_DEFINED = 0x18, 3, 4  # As in sentencepiece_model.proto.


@dataclass(frozen=True)
class Vocabulary:
    """A checkpoint's vocabulary, in its own ids, which are the rows of its embedding table."""

    source: bytes  # SentencePiece models.
    target: bytes
    rows: dict[str, int]  # By piece.
    size: int
    pad: int
    unknown: int
    start: int
    end: int

    def __post_init__(self) -> None:
        if not all(0 <= row < self.size for row in (*self.rows.values(), self.pad, self.start, self.end)):
            raise ValueError(f"it has ids beyond the model's {self.size:,} embeddings")

    @cached_property
    def id_of_row(self) -> np.ndarray:
        """Our id for each of the checkpoint's, int32 [size]."""
        fixed = {self.pad: PAD, self.unknown: UNKNOWN, self.end: END}
        fixed |= {
            self.rows[piece]: FIRST_BYTE + byte for byte in range(256) if (piece := f"<0x{byte:02X}>") in self.rows
        }
        ids = FIRST_TEXT - 1 + np.cumsum(~np.isin(np.arange(self.size), list(fixed)), dtype="int32")
        ids[list(fixed)] = list(fixed.values())
        return ids

    def tokenizer(self, prefix: str) -> Tokenizer:
        """Returns a tokenizer that splits text as the checkpoint's does, and also knows the reserved pieces."""
        named = dict.fromkeys(range(self.size), "") | {row: piece for piece, row in self.rows.items()}
        in_text = {*pieces_of(self.source), *pieces_of(self.target)}
        # Such as `>>deu<<`. As control pieces they have a name and an id, but no text can bring them about.
        controls = {
            piece or f"<unused {row}>": int(self.id_of_row[row])
            for row, piece in named.items()
            if piece not in in_text and self.id_of_row[row] >= FIRST_TEXT
        }
        return Tokenizer(self._side(self.source, controls), self._side(self.target, {}), prefix, stand_ins=True)

    def _side(self, sentencepiece: bytes, controls: dict[str, int]) -> TokenizerSide:
        own = pieces_of(sentencepiece)
        # Marian looks up a run of characters that one side cannot spell among the pieces of both sides.
        alphabet = {piece for piece in own if len(piece) == 1}
        foreign = {
            piece for piece in self.rows.keys() - {"", *own} if alphabet.isdisjoint(piece) and not _is_special(piece)
        }
        borrowed, controls = sorted(foreign), {piece: controls[piece] for piece in controls if piece not in foreign}
        added = [_entry(piece, _USER_DEFINED) for piece in (*RESERVED_PIECES, *borrowed)]
        added += [_entry(piece, _CONTROL) for piece in controls]
        ids = (*self._ids(own), *range(FIRST_RESERVED, FIRST_BYTE), *self._ids(borrowed), *controls.values())
        return TokenizerSide(b"".join([sentencepiece, *added]), ids)

    def _ids(self, pieces: list[str]) -> list[int]:
        return self.id_of_row[[self.rows.get(piece, self.unknown) for piece in pieces]].tolist()


def _is_special(piece: str) -> bool:
    return re.fullmatch("<.+>|>>.+<<", piece) is not None


def _entry(piece: str, kind: int) -> bytes:
    """Returns the bytes that add one piece to the end of a SentencePiece model.

    SentencePiece's own message classes need a newer protobuf than TFX allows. But a piece's text, and a piece in its
    model, are each field 1 of their message, as the value of a `BytesValue` is.
    """
    fields = BytesValue(value=piece.encode()).SerializeToString() + bytes([_KIND_FIELD, kind])
    return BytesValue(value=fields).SerializeToString()


def pieces_of(sentencepiece: bytes) -> list[str]:
    processor = SentencePieceProcessor(model_proto=sentencepiece)
    return processor.id_to_piece(list(range(processor.vocab_size())))


def in_our_order(weights: Weights, vocabulary: Vocabulary) -> Weights:
    """Returns the weights with the rows of each table moved to our ids. They always include an output bias."""
    ids = vocabulary.id_of_row
    moved = {OUTPUT_BIAS: np.zeros(vocabulary.size, "float32")} | weights
    for name in filter(moved.__contains__, BY_PIECE):
        theirs = moved[name]
        ours = np.empty((ids.max() + 1, *theirs.shape[1:]), "float32")
        ours[:] = theirs.mean(axis=0) + (NEVER if name == OUTPUT_BIAS else 0)
        ours[ids] = theirs
        # Both families start a translation with their padding. Its row is wanted as an input, but not as a logit.
        ours[START] = theirs[vocabulary.start] + (NEVER if name == OUTPUT_BIAS else 0)
        moved[name] = ours
    return moved
