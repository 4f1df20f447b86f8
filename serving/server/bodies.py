"""Parses request bodies, with the limits checked before the costly step."""

import io
import itertools
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import multipart

from serving.server.errors import ApiError

MAX_NESTING = 32
MAX_JSON_TOKENS = 200_000  # Strings, commas and opening brackets. The most rows of `n_best` have 80,000.
MAX_FORM_FIELDS = 1_000
_TOKEN = re.compile(rb'(?s)"(?:[^"\\]++|\\.)*+"?|[,\[{]')
_TOO_DEEP = f"JSON Parse error: The document is nested too deeply (the limit is {MAX_NESTING})"

type Fields = dict[str, Any]


class Upload(NamedTuple):
    name: str
    content: bytes


def parsed_json(body: bytes) -> Any:
    """Like TF Serving, it ignores whatever follows the first value."""
    if not body.strip():
        raise ApiError("JSON Parse error: The document is empty")
    if next(itertools.islice(_TOKEN.finditer(body), MAX_JSON_TOKENS, None), None):
        raise ApiError(f"JSON Parse error: The document has too many values (the limit is {MAX_JSON_TOKENS})")
    try:
        document, _ = json.JSONDecoder().raw_decode(body.lstrip().decode(errors="replace"))
    except json.JSONDecodeError as error:
        raise ApiError(f"JSON Parse error: {error.msg} at offset: {error.pos}") from error
    except (RecursionError, ValueError) as error:
        raise ApiError(f"{_TOO_DEEP}, or a number is too long") from error
    if _is_too_deep(document):
        raise ApiError(_TOO_DEEP)
    return document


def _is_too_deep(document: Any) -> bool:
    level = [document]
    for _ in range(MAX_NESTING):
        nested = (node.values() if isinstance(node, dict) else node for node in level if isinstance(node, dict | list))
        level = list(itertools.chain.from_iterable(nested))
    return any(isinstance(node, dict | list) for node in level)


def parsed_fields(body: bytes, content_type: str, query: Mapping[str, str]) -> Fields:
    """Returns the fields of a JSON object or a form, over those of the query. A repeated field becomes a list."""
    kind, options = multipart.parse_options_header(content_type)
    if body and (kind == "application/json" or kind.endswith("+json")):
        if not isinstance(document := parsed_json(body), dict):
            raise ApiError("Invalid JSON format")
        return _grouped(query.items()) | document
    try:
        if kind == "multipart/form-data":
            return _grouped(query.items()) | _grouped(_parts(body, options.get("boundary", "")))
        pairs = parse_qsl(body.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FORM_FIELDS)
    except ValueError:
        raise ApiError(f"The form cannot be read. It must be UTF-8, with up to {MAX_FORM_FIELDS} fields.") from None
    return _grouped(query.items()) | _grouped(pairs)


def _parts(body: bytes, boundary: str) -> Iterable[tuple[str, str | Upload]]:
    in_memory = {"spool_limit": len(body), "memory_limit": len(body)}
    for part in multipart.MultipartParser(io.BytesIO(body), boundary, part_limit=MAX_FORM_FIELDS, **in_memory):
        yield part.name, part.raw.decode() if part.filename is None else Upload(part.filename, part.raw)


def _grouped(pairs: Iterable[tuple[str, Any]]) -> Fields:
    values: dict[str, list] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: given if given[1:] else given[0] for name, given in values.items()}


def text_in(fields: Fields, name: str) -> str:
    """Returns a field that holds one text, or "" if it is missing."""
    if isinstance(value := fields.get(name), list):
        raise ApiError(f"Invalid request: {name} parameter must be one text")
    return texts_in("" if value is None else value, name)[0]


def texts_in(value: Any, name: str) -> list[str]:
    """Returns a field that holds a text or a list of them, as a list. Half a character becomes U+FFFD."""
    texts = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise ApiError(f"Invalid request: {name} parameter must be text")
    return [re.sub("[\ud800-\udfff]", "\ufffd", text) for text in texts]
