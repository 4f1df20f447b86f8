"""One text's attention weights with their labels, from the `attention` signature, and their interactive page."""

import base64
import codecs
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np

from model.errors import InputError
from serving.client import Predictor
from serving.pages.render import render
from serving.settings import MAX_ATTENTION_TOKENS

type Kind = Literal["encoder", "decoder", "cross"]

KINDS: dict[Kind, str] = {
    "encoder": "Encoder self-attention",
    "decoder": "Decoder self-attention, masked",
    "cross": "Cross-attention",
}
_BYTE = re.compile("<0x([0-9A-F]{2})>")


@dataclass(frozen=True)
class View:
    """The attention weights to show. Layers and heads count from 1.

    A kind of None shows all kinds, and a layer or head of None shows their mean.
    """

    kind: Kind | None = None
    layer: int | None = None
    head: int | None = None


@dataclass(frozen=True)
class Map:
    """The weights of one kind of attention, with the pieces along both axes."""

    queries: list[str]  # Pieces.
    keys: list[str]
    weights: np.ndarray  # float32 [layers, heads, queries, keys]

    def seen_as(self, view: View) -> np.ndarray:
        """Returns the weights [queries, keys] of the view's layer and head."""
        weights = self.weights
        for name, chosen in (("layer", view.layer), ("head", view.head)):
            if chosen and chosen > len(weights):
                raise InputError(
                    f"--{name} {chosen}: the model has {len(weights)}. Give one from 1, or none for the mean."
                )
            weights = weights[chosen - 1] if chosen else weights.mean(axis=0)
        return weights


@dataclass(frozen=True)
class Attended:
    """A text with its translation and its attention maps."""

    text: str
    translation: str
    maps: dict[Kind, Map]


def attend(model: Predictor, text: str) -> Attended:
    """Translates the text through the `attention` signature, and returns its attention maps."""
    found = {name: rows[0] for name, rows in model.predict("attention", {"text": [text]}).items()}
    if found["sentences_left_out"]:
        raise InputError(f"The text or its translation is over {MAX_ATTENTION_TOKENS} pieces. Give less of it.")
    if not found["source_length"]:
        raise InputError(f"{text!r} has nothing to translate, so the model looks at nothing. Give a sentence.")
    source, target = found["source_tokens"], found["target_tokens"]
    read = ["<s>" if piece == "</s>" else piece for piece in ["</s>", *target[:-1]]]  # What each step was given.
    sides = zip(KINDS, [(source, source), (target, read), (target, source)], strict=True)
    maps = {kind: Map(*pieces, np.array(found[f"{kind}_attention"], "float32")) for kind, pieces in sides}
    return Attended(text, found["translation"], maps)


def labels(pieces: Sequence[str]) -> list[str]:
    """Returns a label for each piece. The bytes of one character each show that character, with their number."""
    shown, waiting, decoder = list[str](), 0, codecs.getincrementaldecoder("utf-8")("replace")
    for piece in pieces:
        if not (byte := _BYTE.fullmatch(piece)):
            decoder.reset()
            shown, waiting = [*shown, *"�" * waiting, piece.removeprefix("▁") or "␣"], 0
        elif text := decoder.decode(bytes.fromhex(byte[1])):
            shown, waiting = [*shown, *([text + number for number in "₁₂₃₄"[: waiting + 1]] if waiting else [text])], 0
        else:
            waiting += 1
    return [*shown, *"�" * waiting]


def attention_page(texts: Sequence[Attended], view: View) -> str:
    """Returns the HTML of the interactive attention page."""

    def described(attention: Map) -> dict:
        sides = {
            side: {"pieces": getattr(attention, side), "labels": labels(getattr(attention, side))}
            for side in ("queries", "keys")
        }
        return {
            **sides,
            "shape": attention.weights.shape,
            "weights": base64.b64encode(attention.weights.astype("<f4")).decode(),
        }

    texts[0].maps[view.kind or "cross"].seen_as(view)  # Refuses a layer or a head that the model lacks.
    sentences = [
        {
            "text": attended.text,
            "translation": attended.translation,
            "maps": {k: described(v) for k, v in attended.maps.items()},
        }
        for attended in texts
    ]
    return render("serving.pages", "attention", kinds=KINDS, data={"sentences": sentences, "view": asdict(view)})
