"""Renders a page's template. Everything that goes into one is escaped."""

import base64
import hashlib
import re
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup, escape


def render(package: str, name: str, /, connects: bool = False, **values: Any) -> str:
    """Renders the package's NAME.html, with NAME.js, and before it each NAME_PART.js, if there is one.

    connects: whether the page may call its own server, for which it gets server.js and needs a field `key`.
    """
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(owner, "") for owner in (package, "serving.pages")])
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["with_code"] = _with_code
    policy, script = "default-src 'none'; img-src data:; style-src 'unsafe-inline'", ""
    if (own := files(package) / f"{name}.js").is_file():
        parts = sorted(
            (file for file in files(package).iterdir() if re.fullmatch(rf"{name}_\w+\.js", file.name)), key=str
        )
        common = [files("serving.pages") / file for file in ("shared.js", *["server.js"] * connects)]
        script = "".join(file.read_text("utf-8") for file in (*common, *parts, own))
        policy += f"; script-src 'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
    policy += "; connect-src 'self'" * connects
    return environment.get_template(f"{name}.html").render(policy=policy, script=Markup(script), **values)


def _with_code(message: object) -> Markup:
    """Shows what a message has between backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(message))))
