"""The segments that `translate --segments` and the Python API take."""

import pytest

from model.errors import InputError
from pipeline.segments import segments_in
from serving.segments import Segment


def test_each_line_is_a_segment_and_optional_fields_may_be_null_or_empty():
    lines = [
        '{"text": "Open", "context": "verb"}',
        "",
        '{"text": "%d", "context": null, "plural_form": "few", "terms": {}}',
    ]

    assert list(segments_in(lines, "in")) == [Segment("Open", "verb"), Segment(""), Segment("%d", "", "few")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Open", "this is not JSON"),
        ("[" * 100_000, "this is not JSON"),
        ('"Open"', "a segment is an object with a `text`"),
        ('{"source": "Open"}', "a segment is an object with a `text`"),
        ('{"text": "Open", "msgctxt": "verb"}', "'msgctxt' is no field"),
        ('{"text": "Open", "context": 3}', "its context is not a string"),
        ('{"text": "Open", "plural_form": "plural"}', "its plural_form is 'plural'. Give one of zero"),
        ('{"text": "\\ud800"}', "its text has half a character"),
        (f'{{"text": "Open", "context": "{"x" * 5_000}"}}', "its context is over 4,096 bytes"),
        ('{"text": "Open", "terms": ["Open"]}', "its terms are not an object of strings"),
        ('{"text": "Open", "terms": {"Open": " "}}', "the translation of 'Open' cannot be used, since it is empty"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_line_is_named(line, cause):
    with pytest.raises(InputError, match=f"^in:2: {cause}"):
        list(segments_in(['{"text": "Fine"}', line], "in"))
