"""A configuration whose `languages.target` is a list, and which so stands for one name per target."""

from typing import Any

import langcodes

from model.errors import InputError
from serving.client import model_url
from serving.settings import primary_language
from serving.urls import is_url

MOST_TARGETS = 200
PLACEHOLDER = "{target}"


class SeveralTargetsError(InputError):
    """One job was asked of a configuration that stands for several. names: by target."""

    def __init__(self, names: dict[str, str]) -> None:
        super().__init__(names)
        self.names = names

    def __str__(self) -> str:
        example = selecting(next(iter(self.names)))
        return f"This configuration has the targets {', '.join(self.names)}. Choose one with the override {example}."


def selecting(target: str) -> str:
    """Returns the override that chooses one of a configuration's targets."""
    return f"languages.target={target}"


def listed_targets(document: dict) -> list[str] | None:
    """Returns the targets if they are a list. Raises `ValueError` for a wrong one."""
    languages = document.get("languages")
    if not isinstance(languages, dict) or not isinstance(targets := languages.get("target"), list):
        return None
    if not 0 < len(targets) <= MOST_TARGETS or not all(isinstance(tag, str) for tag in targets):
        raise ValueError(f"languages.target takes a tag, or a list of 1 to {MOST_TARGETS} tags such as [de, fr]")
    if len({str(langcodes.Language.get(tag)) for tag in targets if primary_language(tag)}) < len(targets):
        raise ValueError("languages.target lists a language twice; list each once")
    return targets


def for_one_target(document: dict, listed: list[str]) -> dict:
    """Returns the document of the target that an override has chosen. Raises `ValueError` if that is not listed."""
    languages, base = document.get("languages"), document.get("name")
    if not isinstance(languages, dict) or not isinstance(base, str):
        return document  # Validation names the fault.
    target = listed[0] if languages.get("target") == listed[:1] else languages.get("target")
    if isinstance(target, list):
        raise SeveralTargetsError({tag: f"{base}-{tag}" for tag in listed})
    if target not in listed:
        raise ValueError(f"{target} is not among the configuration's targets, which are {', '.join(listed)}")
    name, own = f"{base}-{target}", _filled(document, target)
    for section, key in (("publish", "to"), ("training", "job_folder"), ("publish", "verify_url")):
        given = document[section].get(key) if isinstance(document.get(section), dict) else None
        if isinstance(given, str) and PLACEHOLDER not in given:  # Two names must never share one of these.
            is_a_model = key == "verify_url" and is_url(given)
            own[section][key] = model_url(given, f"-{target}") if is_a_model else f"{given.rstrip('/')}/{name}"
    if isinstance(own.setdefault("data", {}), dict):
        own["data"].setdefault("other_targets", [tag for tag in listed if tag != target])
    return own | {"name": name, "languages": languages | {"target": target}}


def _filled(value: Any, target: str, depth: int = 4) -> Any:
    """No setting lies deeper, and an alias of YAML could make the value endless."""
    if isinstance(value, dict) and depth:
        return {key: _filled(member, target, depth - 1) for key, member in value.items()}
    if isinstance(value, list) and depth:
        return [_filled(member, target, depth - 1) for member in value]
    return value.replace(PLACEHOLDER, target) if isinstance(value, str) else value
