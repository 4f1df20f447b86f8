"""TF Serving's JSON: requests to tensors and tensors to replies, in the row and the columnar format."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from serving.engines.session import plain
from serving.server.bodies import parsed_json
from serving.server.errors import ApiError
from serving.settings import MAX_BEAM_SIZE, MAX_TEXT_BYTES

MAX_ROWS = 10_000
MAX_ATTENTION_ROWS = 4
MAX_ALTERNATIVES_BYTES = 16 * 2**20
_JSON_TYPES = {
    str: "String",
    int: "Number",
    float: "Number",
    bool: "Boolean",
    list: "Array",
    dict: "Object",
    type(None): "Null",
}


class PredictRequest:
    """The parsed body of a predict request, which also formats the reply to match."""

    def __init__(self, body: bytes) -> None:
        self._document = parsed_json(body)
        if not isinstance(self._document, dict):
            raise ApiError("JSON Value Is not object")
        name = self._document.get("signature_name", "")
        if not isinstance(name, str):
            raise ApiError("'signature_name' key must be a string value.")
        self.signature, self._is_by_row = name or "serving_default", "instances" in self._document

    def inputs(self, is_text: Mapping[str, bool]) -> dict[str, list]:
        """Returns the checked values of each input.

        is_text: for each input of the signature, whether it takes strings rather than int32.
        """
        names = sorted(is_text)
        match "instances" in self._document, "inputs" in self._document:
            case True, True:
                raise ApiError("Not formatted correctly expecting only one of 'inputs' or 'instances' keys to exist")
            case True, False:
                columns = _from_rows(self._document["instances"], names)
            case False, True:
                columns = _from_columns(self._document["inputs"], names)
            case _:
                raise ApiError("Missing 'inputs' or 'instances' key")
        if len({len(column) for column in columns.values()}) > 1:
            raise ApiError("All inputs must have the same batch size")
        most = MAX_ATTENTION_ROWS if self.signature == "attention" else MAX_ROWS
        if (rows := len(columns[names[0]])) > most:
            raise ApiError(f"The request has {rows} rows, and the limit is {most}. Send several requests.")
        inputs: dict[str, list] = {
            name: [(_text if is_text[name] else _integer)(value, index) for index, value in enumerate(column)]
            for name, column in columns.items()
        }
        for name in ("beam_size", "n_best"):
            if (largest := max(inputs.get(name) or [0])) > MAX_BEAM_SIZE:
                raise ApiError(f"{name} is {largest}, and the limit is {MAX_BEAM_SIZE}.")
        copies = (
            len(text) * max(count, 1)
            for text, count in zip(inputs.get("text", ()), inputs.get("n_best", ()), strict=False)
        )
        if (size := sum(copies)) > MAX_ALTERNATIVES_BYTES:
            raise ApiError(f"The rows times their n_best are {size} bytes, and the limit is {MAX_ALTERNATIVES_BYTES}.")
        return inputs

    def forget_inputs(self) -> None:
        """Frees the parsed body, which may be large, and which the reply does not need."""
        self._document = {}

    def encoded_reply(self, outputs: Mapping[str, np.ndarray]) -> bytes:
        """Returns the reply as JSON. Large arrays of numbers are written without a Python object for each."""
        columns = {
            name: plain(array) if array.dtype == object or array.ndim < 2 else np.ascontiguousarray(array)
            for name, array in outputs.items()
        }
        return orjson.dumps(self._laid_out(columns), option=orjson.OPT_SERIALIZE_NUMPY)

    def _laid_out(self, columns: Mapping[str, Any]) -> dict[str, Any]:
        key = "predictions" if self._is_by_row else "outputs"
        if len(columns) == 1:
            return {key: next(iter(columns.values()))}
        if key == "outputs":
            return {key: columns}
        return {key: [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]}


def _is_named(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() != {"b64"}


def _from_rows(rows: Any, names: list[str]) -> dict[str, list]:
    if not isinstance(rows, list):
        raise ApiError("Expecting 'instances' to be an list/array")
    if not rows:
        raise ApiError("No values in 'instances' array")
    named = _is_named(rows[0])
    if not named and len(names) > 1:
        raise ApiError("instances is a plain list, but expecting list of objects as multiple input tensors required")
    for index, row in enumerate(rows):
        if _is_named(row) != named:
            expected, got = ("object", "value/list") if named else ("value/list", "object")
            raise ApiError(f"Expecting {expected} but got {got} at item {index} of input list")
        if named and (unknown := row.keys() - names):
            raise ApiError(f"Failed to process element: {index}. Signature does not have named input: {min(unknown)}")
        if named and len(row) != len(names):
            raise ApiError(f"Failed to process element: {index}. JSON object: keys must be equal to: {','.join(names)}")
    return {name: [row[name] for row in rows] for name in names} if named else {names[0]: rows}


def _from_columns(columns: Any, names: list[str]) -> dict[str, list]:
    if not _is_named(columns):
        if len(names) > 1:
            raise ApiError("inputs is a plain value/list, but expecting an object as multiple input tensors required")
        columns = {names[0]: columns}
    for name in names:
        if name not in columns:
            raise ApiError(f"Missing named input: {name} in 'inputs' object.")
        if not isinstance(columns[name], list):
            raise ApiError(f"Input {name} must be a list, with one value per row.")
    return {name: columns[name] for name in names}


def _wrong_type(value: Any, index: int, expected: str) -> ApiError:
    found = _JSON_TYPES[type(value)]
    return ApiError(f"Failed to process element: {index}. Type: {found} is not of expected type: {expected}")


def _text(value: Any, index: int) -> bytes:
    match value:
        case str():
            text = value.encode(errors="surrogatepass")  # The graph turns what is not UTF-8 into U+FFFD.
        case {"b64": str(encoded)}:
            try:
                text = base64.b64decode(encoded, validate=True)
            except ValueError as error:
                raise ApiError(f"Failed to process element: {index}. Unable to base64 decode") from error
        case _:
            raise _wrong_type(value, index, "string")
    if len(text) > MAX_TEXT_BYTES:
        raise ApiError(f"Element {index} has {len(text)} bytes, and the limit is {MAX_TEXT_BYTES}. Split it into rows.")
    return text


def _integer(value: Any, index: int) -> int:
    if type(value) is not int or not -(2**31) <= value < 2**31:
        raise _wrong_type(value, index, "int32")
    return value
