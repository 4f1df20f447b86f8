"""Reads a configuration file, applies `--set`, and validates the result."""

import dataclasses
import difflib
import os
import typing
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pydantic
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.error import MarkedYAMLError

from components.settings import Job
from model.errors import InputError

MAX_BYTES = 2**20
_ENTRY_LISTS = ("train", "dev", "test", "exclude")


def load_job(path: Path, overrides: Sequence[str] = ()) -> Job:
    """overrides: each KEY=VALUE, with a dotted key and a YAML value."""
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. `transloom init DIR` writes a starter configuration.") from error
    if len(text) > MAX_BYTES:
        raise InputError(f"{path}: over {MAX_BYTES:,} bytes, so this is not a configuration. Give the YAML file.")
    document = _parse(text, str(path))
    if not isinstance(document, dict):
        raise InputError(f"{path}: expected the keys name, languages and data. `transloom init DIR` writes an example.")
    return job_from(document, path.absolute().parent, overrides, lambda location: _line_of(location, path, text))


def job_from(
    document: dict, folder: Path, overrides: Sequence[str] = (), origin: Callable[[tuple], str] = lambda location: ""
) -> Job:
    """folder: where relative paths start. origin: says where the value at a location came from."""
    document = _anchored({"workspace": "workspace", **_without_nulls(document)}, folder)
    for override in overrides:
        _apply(override, document)
    document = _without_nulls(document)
    if isinstance(model := document.setdefault("model", {}), dict):
        model.setdefault("choose_preset", "preset" not in model)
    try:
        return pydantic.TypeAdapter(Job).validate_python(document, extra="forbid")
    except pydantic.ValidationError as error:
        # A misspelt key also makes the right one missing, and only the first of those helps.
        problem = min(error.errors(), key=lambda each: each["type"] != "unexpected_keyword_argument")
        where = _override_of(problem["loc"], overrides) or origin(problem["loc"])
        raise InputError(f"{where}: {_explain(problem)}".removeprefix(": ")) from None


def _parse(text: bytes | str, name: str) -> Any:
    try:
        return YAML(typ="safe", pure=True).load(text)  # YAML 1.2: `no` is Norwegian, and a repeated key is an error.
    except MarkedYAMLError as error:
        raise InputError(f"{name}:{error.problem_mark.line + 1}: this is not valid YAML: {error.problem}.") from None
    except (YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{name}: this is not valid YAML in UTF-8: {str(error).splitlines()[0]}.") from None


def _without_nulls(document: dict) -> dict:
    """A key without a value counts as left out, at the top and within a section."""
    return {
        key: {k: v for k, v in value.items() if v is not None} if isinstance(value, dict) else value
        for key, value in document.items()
        if value is not None
    }


def _anchored(document: dict, folder: Path) -> dict:
    """With every data entry as a mapping in a list, and every path absolute."""

    def absolute(location: Any) -> Any:
        if not isinstance(location, str) or not location or "://" in location:
            return location
        return os.path.normpath(folder / os.path.expanduser(location))

    def entry(given: Any) -> Any:
        given = {"path": given} if isinstance(given, str) else given
        if not isinstance(given, dict):
            return given
        return {key: absolute(value) if key in ("path", "source", "target") else value for key, value in given.items()}

    if "workspace" in document:
        document["workspace"] = absolute(document["workspace"])
    for name, key in (("publish", "to"), ("decoding", "glossary"), ("training", "job_folder"), ("embeddings", "file")):
        if isinstance(section := document.get(name), dict) and key in section:
            section[key] = absolute(section[key])
    if isinstance(section := document.get("embeddings"), dict) and (texts := section.get("monolingual")):
        section["monolingual"] = list(map(absolute, texts if isinstance(texts, list) else [texts]))
    if isinstance(data := document.get("data"), dict):
        for key in _ENTRY_LISTS:
            if data.get(key) is not None:
                data[key] = [entry(each) for each in (data[key] if isinstance(data[key], list) else [data[key]])]
    return document


def _apply(override: str, document: dict) -> None:
    dotted, equals, text = override.partition("=")
    if not equals or not dotted:
        raise InputError(f"--set {override}: expected KEY=VALUE, such as training.steps=2000.")
    keys = dotted.split(".")
    value = _parse(text, f"--set {dotted}")
    for key in reversed(keys):
        value = {key: value}
    value = _anchored(value, Path.cwd())
    for key in keys[:-1]:
        document, value = document.setdefault(key, {}), value[key]
        if not isinstance(document, dict):
            raise InputError(f"--set {dotted}: {key} has no keys of its own. Set the whole of it.")
    document[keys[-1]] = value[keys[-1]]


def _override_of(location: tuple, overrides: Sequence[str]) -> str | None:
    for dotted in reversed([override.partition("=")[0] for override in overrides]):
        if all(key == part for key, part in zip(dotted.split("."), location, strict=False)):
            return f"--set {dotted}"
    return None


def _line_of(location: tuple, path: Path, text: bytes) -> str:
    node, line = YAML().load(text), None
    for part in location:
        if isinstance(node, dict) and part in node:
            line, node = node.lc.data.get(part, [line])[0], node[part]  # type: ignore[attr-defined]
        elif isinstance(node, list) and isinstance(part, int):
            line, node = node.lc.item(part)[0], node[part]  # type: ignore[attr-defined]
    return str(path) if line is None else f"{path}:{line + 1}"


def keys_of(kind: Any, prefix: str = "") -> list[str]:
    kind = (*typing.get_args(kind), kind)[0]  # Of a list of entries, or of an optional section.
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return [key for each in fields for key in (prefix + each.name, *keys_of(each.type, f"{prefix}{each.name}."))]


def _explain(problem: Any) -> str:
    key = ".".join(part for part in problem["loc"] if isinstance(part, str))
    match problem["type"]:
        case "unexpected_keyword_argument":
            section, _, name = key.rpartition(".")
            known = keys_of(Job)
            siblings = {each.rpartition(".")[2]: each for each in known if each.rpartition(".")[0] == section}
            nearest = [siblings[each] for each in difflib.get_close_matches(name.lower(), siblings, 1)]
            nearest += [each for each in known if each.endswith(f".{name}")]
            advice = f"Did you mean {nearest[0]}?" if nearest else f"The keys here are {', '.join(siblings)}."
            return f"{key} is not a setting. {advice}"
        case "missing":
            return f"{key} is missing or incomplete. docs/configuration.md shows its form."
        case "dataclass_type":
            return f"{key} takes a mapping of keys and values. docs/configuration.md shows its form."
        case "string_pattern_mismatch":
            return f"{key} may hold up to 63 letters, digits, dots, dashes and underscores, since it is part of a URL."
    return f"{key}: {problem['msg'].removeprefix('Value error, ')}.".removeprefix(": ")
