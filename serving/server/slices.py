"""Cuts a large request into slices of whole rows, and joins their outputs."""

import math
from collections.abc import Iterator

import numpy as np

from model.search.bounds import ABSENT
from serving.server.errors import ApiError

# Work is counted in bytes of text under an ordinary beam.
QUICK_WORK = 2_048
SLICE_WORK = 8_192
MAX_REPLY_VALUES = 10_000_000
_WORK_OF_A_ROW, _ORDINARY_BEAM = 8, 4


def is_quick(signature: str, inputs: dict[str, list]) -> bool:
    """Attention is never quick, since its outputs grow with the square of the length."""
    return signature != "attention" and sum(_work(inputs)) <= QUICK_WORK


def sliced(signature: str, inputs: dict[str, list]) -> Iterator[dict[str, list]]:
    starts, total = [0], 0.0
    for row, work in enumerate(works := _work(inputs)):
        if row and (total + work > SLICE_WORK or signature == "attention"):
            starts.append(row)
            total = 0
        total += work
    for start, end in zip(starts, [*starts[1:], len(works)], strict=True):
        yield {name: column[start:end] for name, column in inputs.items()}


def _work(inputs: dict[str, list]) -> list[float]:
    def of_row(*values: bytes | int) -> float:
        beam = max((value for value in values if isinstance(value, int)), default=0)
        size = sum(len(value) for value in values if isinstance(value, bytes))
        return (_WORK_OF_A_ROW + size) * max(beam / _ORDINARY_BEAM, 1)

    return list(map(of_row, *inputs.values()))


class Answers:
    """The outputs of a request's slices so far."""

    def __init__(self) -> None:
        self._parts: dict[str, list[np.ndarray]] = {}
        self._shapes: dict[str, tuple[int, ...]] = {}

    def add(self, outputs: dict[str, np.ndarray]) -> None:
        """Raises `ApiError` as soon as the joined outputs would be too large."""
        for name, array in outputs.items():
            self._parts.setdefault(name, []).append(array)
            rows, *widths = self._shapes.get(name, (0,) * array.ndim) or (0,)
            self._shapes[name] = (rows + len(array), *map(max, widths, array.shape[1:])) if array.ndim else ()
        if (values := sum(map(math.prod, self._shapes.values()))) > MAX_REPLY_VALUES:
            raise ApiError(
                f"The reply would hold {values} values, and the limit is {MAX_REPLY_VALUES}. Send less text."
            )

    def joined(self) -> dict[str, np.ndarray]:
        """Returns what the graph would have given for all the rows at once, with its own padding."""
        return {name: self._padded(name, parts) if parts[1:] else parts[0] for name, parts in self._parts.items()}

    def _padded(self, name: str, parts: list[np.ndarray]) -> np.ndarray:
        padding = b"" if parts[0].dtype == object else ABSENT if name == "scores" else 0
        whole, start = np.empty(self._shapes[name], parts[0].dtype), 0
        whole.fill(padding)
        for part in parts:
            whole[slice(start, start + len(part)), *map(slice, part.shape[1:])] = part
            start += len(part)
        return whole
