"""The target pieces that the search considers for a sentence. Most of the output layer is then never computed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from model.tokens import FIRST_BYTE
from serving.files import Place, replacing


@dataclass(frozen=True)
class Shortlist:
    """A vocabulary shortlist.

    A sentence may use the specials, the common pieces, its own pieces, and the shortlist candidates of each of its own
    pieces.
    """

    common: np.ndarray  # int32 [count]
    candidates: np.ndarray  # int32 [vocabulary, count], by source piece, padded

    @property
    def always(self) -> np.ndarray:
        """The pieces that every sentence may use: the specials and the common ones."""
        return np.union1d(np.arange(FIRST_BYTE), self.common).astype("int32")

    @property
    def on_any_list(self) -> np.ndarray:
        """The pieces that every sentence may use, and those that are a candidate of some other piece."""
        return np.union1d(self.always, self.candidates)

    @property
    def by_source_piece(self) -> np.ndarray:
        """Each source piece with its candidates, int32 [vocabulary, count + 1].

        A piece is its own candidate, because names are copied.
        """
        return np.column_stack([np.arange(len(self.candidates)), self.candidates]).astype("int32")

    @classmethod
    def read(cls, path: Place) -> Self | None:
        if not path.exists():
            return None
        with path.open("rb") as file, np.load(file) as arrays:
            return cls(arrays["common"], arrays["companions"])

    def write(self, path: Place) -> None:
        with replacing(path) as file:
            # Stored files call the candidates `companions`.
            np.savez_compressed(file, common=self.common, companions=self.candidates)
