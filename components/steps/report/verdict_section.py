"""The top of a run's page. It is the only part that later events change, so it is rendered on its own."""

import re

from markupsafe import Markup

from components.steps.report.outcome import Present, outcome_of
from components.workspace.records import Record
from serving.pages.render import render

_SECTION = re.compile(r'(?s)<section id="verdict".*?</section>')  # Text is escaped, so none can look like this.


def verdict_section(name: str, record: Record, present: Present) -> Markup:
    outcome, is_latest = outcome_of(record, present), not present.later
    return Markup(
        render("components.steps.report", "verdict", name=name, record=record, outcome=outcome, is_latest=is_latest)
    )


def with_verdict(page: str, name: str, record: Record, present: Present) -> str:
    return _SECTION.sub(lambda _: verdict_section(name, record, present), page, count=1)
