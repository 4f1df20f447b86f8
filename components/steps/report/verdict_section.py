"""The top of a run's page. It is the only part that later events change, so it is rendered on its own."""

import re
from typing import Any

from markupsafe import Markup

from components.steps.report.outcome import Present, outcome_of
from components.workspace.records import Record
from serving.pages.render import render

_SECTION = re.compile(r'(?s)<section id="verdict".*?</section>')  # Text is escaped, so none can look like this.


def verdict_section(name: str, record: Record, present: Present) -> Markup:
    values: dict[str, Any] = {"outcome": outcome_of(record, present), "is_latest": not present.later}
    page = render(
        "components.steps.report", "verdict", name=name, record=record, current_report=present.current_report, **values
    )
    return Markup(page.strip())


def with_verdict(page: str, name: str, record: Record, present: Present) -> str:
    return _SECTION.sub(lambda _: verdict_section(name, record, present), page, count=1)
